"""Fortran 77 to 2018 with the common extensions. gfortran vouches for every sample."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fortran.samples import NEW, OLD, TWINS
from psybuild.fortran.lexing import skim
from psybuild.fortran.lexing.free_form import to_free_form
from psybuild.fortran.lexing.source import read_lines
from psybuild.fortran.parsing import lenient
from psybuild.fortran.parsing.global_names import GlobalNames, global_names_of
from psybuild.fortran.parsing.unit_reader import read_units
from psybuild.fortran.printer import show
from psybuild.fortran.statements import Assign, Call, Construct, Do, Jump, walk
from support import need, run, write


@pytest.fixture
def accepted(tmp_path):
    def check(text, suffix):
        write(tmp_path, {f"a{suffix}": text})
        flags = ["-fsyntax-only", "-std=legacy", "-fopenmp", "-fcray-pointer", "-fcoarray=single"]
        run(need("gfortran"), *flags, f"a{suffix}", cwd=tmp_path)
        return text.decode(errors="replace") if isinstance(text, bytes) else text

    return check


def meaning(text, fixed_form=False):
    return [(line.label, line.text, line.conditional, line.directive) for line in read_lines(text, fixed_form)]


def units_of(text, fixed_form=False):
    return {unit.path: unit for top in read_units(read_lines(text, fixed_form)) for unit in top.walk()}


def all_of(kind, unit):
    return [statement for statement in walk(unit.body) if isinstance(statement, kind)]


@pytest.mark.parametrize("name", TWINS)
def test_a_sample_reads_as_its_plain_twin(name, accepted):
    suffix, text, plain = TWINS[name]
    text = accepted(text, suffix)
    assert meaning(text, suffix == ".f") == meaning(accepted(plain, ".f90"))
    for unit in units_of(text, suffix == ".f").values():
        assert unit.declarations and unit.body is not None


# Free form allows no blank inside a token, and needs one in `real*8 h`.
@pytest.mark.parametrize("name", ["cards", "tab format", "a string and a name over two cards", "directives on cards"])
def test_fixed_form_is_rewritten_line_for_line(name, accepted):
    text = TWINS[name][1]
    free = accepted(to_free_form(text.encode()), ".f90")
    assert meaning(free) == meaning(text, True)
    assert [line.number for line in read_lines(free, False)] == [line.number for line in read_lines(text, True)]


def test_old_declarations(accepted):
    start, title = units_of(accepted(OLD, ".f"), True).values()
    assert (start.kind, start.declarations.commons) == ("blockdata", {"/state/": ["x", "n"], "//": ["spare"]})
    assert (title.result, title.prefix, title.entries) == ("title", "character*(*)", {"other": ("k",)})
    symbols = title.declarations.symbols
    assert [(symbols[name].kind, symbols[name].initial) for name in ("name", "pair", "last")] == [
        ("*8", ""),
        ("*2", "1,2"),
        ("*2", "3"),
    ]
    assert (symbols["ip"].type, symbols["work"].shape, symbols["work"].attributes) == ("integer", ("100",), {"cray"})
    assert title.declarations.equivalences == [{"a", "b", "c"}]
    assert title.declarations.implicit["h"] == ("doubleprecision", "")


def test_old_statements(accepted):
    title = units_of(accepted(OLD, ".f"), True)["title"]
    assert [show(call.callee) for call in all_of(Call, title)] == ["release((ip))", "try(a,[])"]
    jumps = [(jump.line, jump.target) for jump in all_of(Jump, title)]
    assert jumps == [(15, "20"), (17, "10"), (17, "20"), (17, "20"), (18, "20"), (18, "30"), (19, "30")]
    outer, inner = all_of(Do, title)
    assert outer.body == (inner,) and show(inner.body[-1].value) == "square(a)*(-2)"


def test_new_declarations(accepted):
    units = units_of(accepted(NEW, ".f90"))
    assert list(units) == ["shapes", "bodies", "bodies.gather", "main", "main.inner", "outer"]
    shapes, symbols = units["shapes"], units["shapes"].declarations.symbols
    assert (list(shapes.types), list(shapes.routines), units["bodies"].parent) == (["grid"], ["gather"], "shapes")
    assert (symbols["red"].initial, symbols["green"].initial, symbols["small"].kind) == ("2", "red+1", "grid(8,3)")
    assert symbols["total"].attributes == {"codimension"}
    assert shapes.routines["gather"].declarations.symbols["a"].shape == ("..",)


def test_new_statements(accepted):
    gather = units_of(accepted(NEW, ".f90"))["bodies.gather"]
    assert [(loop.kind, loop.variable) for loop in all_of(Do, gather)] == [("concurrent", "i"), ("concurrent", "j")]
    assert [each.target.name for each in all_of(Assign, gather)] == ["small", "a", "total", "own", "total"]
    (region,) = all_of(Construct, gather)
    assert [each.target.name for each in walk(region.body) if isinstance(each, Assign)] == ["own"]


def test_a_program_with_no_name_may_begin_with_a_directive():
    (region,) = units_of(TWINS["continued directives"][1])["main"].body
    assert region.directive.items("private", "firstprivate") == ["a", "b", "c"]


def test_an_ampersand_may_stand_alone_as_in_psyclones_examples():
    assert meaning("call invoke(a, &\n  &\n  b)") == meaning("call invoke(a, b)")


def test_outlines():
    assert global_names_of(OLD, True) == GlobalNames(externals=["title", "other"])
    assert global_names_of(NEW, False) == GlobalNames(
        modules=["shapes", "shapes:bodies"],
        externals=["outer", "again"],
        separate=["shapes:gather"],
        uses=["shapes"],
        extends=["shapes"],
    )
    assert global_names_of(TWINS["continuation in free form"][1], False).modules == ["m"]


def test_a_name_in_a_comment_or_a_string_is_not_mentioned():
    text = b"C     META_ARGS\n      PRINT *, 'meta_args', MY_META_ARGS ! meta_args\n"
    assert not skim.mentions(text, "meta_args", fixed_form=True)
    assert skim.mentions(text + b"     &, META_ARGS\n", "meta_args", fixed_form=True)


PIECES = sorted({*OLD.split("\n"), *NEW.split("\n"), "#if A", "!$omp do &", "!$ &", "if (", "if (a) )", "'", "&", "\t"})


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.integers(0, 60))), st.booleans())
def test_what_must_not_fail_takes_any_text(pieces, fixed_form):
    text = "\n".join(line[:length] for line, length in pieces)
    global_names_of(text, fixed_form)
    assert to_free_form(text.encode()).count(b"\n") == len(text.encode().splitlines())
    for _, statement in skim.statements_in(text.encode(), fixed_form):
        for question in (lenient.action, lenient.callee, lenient.used_module, lenient.declared, lenient.opened):
            question(statement)
