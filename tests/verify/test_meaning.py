"""Changes to specification parts, and rewrites that keep every value and still change the meaning."""

import pytest

from support import need, run, write
from verify.mutating import PROGRAM, hunt
from verify.snippets import snippets
from verify.texts import verify_text

CHANGES = [*snippets("specifications"), *snippets("rewrites")]


def found(generated, original, **options):
    findings = verify_text(generated, original=original, **options).findings
    return [(each.verdict, each.check, each.variable) for each in findings if each.verdict != "note"]


@pytest.mark.parametrize("snippet", CHANGES, ids=lambda snippet: snippet.title)
def test_a_change(snippet):
    verification, expected = verify_text(snippet.first, original=snippet.second), snippet.expected
    findings = [(each.verdict, each.check, each.variable)[: len(expected)] for each in verification.findings]
    assert verification.verdict == expected[0], verification.findings
    assert expected == ("safe",) or expected in findings, verification.findings
    itself = found(snippet.second, snippet.second)
    assert not [each for each in itself if each[1].startswith(("changed", "dropped"))]


def test_the_originals_are_fortran(tmp_path):
    texts = (x.second.replace("work_mod", f"m{n}").replace("far", f"far{n}") for n, x in enumerate(CHANGES))
    write(tmp_path, {"all.f90": "".join(texts)})
    run(need("gfortran"), "-fsyntax-only", "-fcray-pointer", "-fcoarray=single", "all.f90", cwd=tmp_path)


def test_block_data_and_programs():
    data = "block data start\ncommon /c/ x\ndata x /1.0/\nend\n"
    assert found(data.replace("1.0", "2.0"), data) == [("violation", "changed-declaration", "x")]
    program = "program p\nimplicit double precision (x)\nx = 1\nend\n"
    assert found("program p\nx = 1\nend\n", program) == [("violation", "changed-declaration", "x")]
    assert found("program p\nimplicit none\nreal(8) x\nx = 1\nend\n", program) == []


@pytest.mark.parametrize(
    "statement", ["print *, {}", "character(99) :: w\n      parameter (w={})", "write(*, 9)\n    9 format({})"]
)
def test_a_continued_string_is_padded_to_the_last_column(statement):
    original = "      " + statement.format("'ab\n     &cd'") + "\n      end\n"
    blanks = " " * (72 - len(next(line for line in original.splitlines() if line.endswith("ab"))))
    short, padded = (f"{statement.format(word)}\nend\n" for word in ("'abcd'", f"'ab{blanks}cd'"))
    assert [each[0] for each in found(short, original, original_fixed_form=True)] == ["violation"]
    assert found(padded, original, original_fixed_form=True) == []


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("use one, only: x", "use two, only: x", "violation"),
        ("use one, only: x", "use passes_on, only: x", None),
        ("use one", "use two", "violation"),
        ("use one, only: x", "use one", None),
        ("use hidden", "use other_hidden", "not-proven"),
        ("use hidden, only: x", "use hidden", None),
        ("use hidden", "use hidden\nreal :: x", "not-proven"),
        ("use one, only: x, assignment(=)", "use one, only: x", "violation"),
    ],
)
def test_where_a_name_comes_from(before, after, verdict):
    modules = {name: f"module {name}\nreal :: x\nend module\n" for name in ("one", "two")}
    modules["passes_on"] = "module passes_on\nuse one\nend module\n"
    original, generated = (f"subroutine s()\n{use}\nx = 1\nend\n" for use in (before, after))
    assert [each[0] for each in found(generated, original, find_module=modules.get)] == [verdict] * bool(verdict)


def test_an_included_file_must_stay_the_same():
    original = "subroutine s()\ninclude 'a.h'\nend\n"
    assert found(original, original) == []
    assert {each[0] for each in found(original.replace("a.h", "b.h"), original)} == {"not-proven"}


def test_a_long_body_that_is_dropped_whole():
    body = "".join(f"a({n}) = {n}\n" for n in range(1, 700))
    original = f"subroutine s(a)\nreal :: a(700)\nassociate (b => a)\n{body}end associate\nend\n"
    assert found("subroutine s(a)\nreal :: a(700)\nend\n", original) == [("violation", "dropped-statement", "a")]


def test_a_new_routine_must_compile():
    module = "module m\nimplicit none\ncontains\n{}end module\n"
    added = "subroutine s(x)\nend subroutine\n"
    assert found(module.format(added), module.format("")) == [("violation", "changed-declaration", "x")]


@pytest.mark.parametrize("name", ["mutated.f90", "mutated_flow.f90"])
def test_a_mutant_that_is_called_safe_prints_the_same(name, tmp_path):
    need("gfortran")
    verdicts, wrong = hunt(range(110), tmp_path, PROGRAM.with_name(name))
    assert wrong == []
    assert verdicts["safe"] and verdicts["violation"]
