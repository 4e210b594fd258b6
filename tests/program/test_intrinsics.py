"""The table of intrinsics against gfortran, and the queries on it."""

import re

import pytest

from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program import intrinsics
from psybuild.program.intrinsic_table import INTRINSICS
from support import need, run

HEADING = """
subroutine calls(a, t)
use ieee_arithmetic
use iso_c_binding
type box; integer n; end type
interface; subroutine wants_box(b); import; type(box) b; end; end interface
real, optional :: a
real, target :: r, rs(2), rss(2, 2)
double precision :: d
complex :: z
complex(8) :: zz
integer :: i, is(2)
logical :: l, ls(2)
character :: c
real, pointer :: p
real, allocatable :: q
type(c_ptr) :: cp
class(box) :: t
"""
# What is passed for an argument, by its name. Any other gets each of DATA in turn.
PASSED = {"dim": "1", "kind": "4", "shape": "[2]", "order": "[1]", "class": "ieee_quiet_nan", "name": "'ascii'"}
PASSED |= dict.fromkeys(("i", "j", "pos", "len", "shift", "size", "ncopies", "r", "radix"), "i")
PASSED |= dict.fromkeys(("back", "round"), "l")
PASSED |= dict.fromkeys(("value", "boundary"), "r")
DATA = {"r": "real", "rs": "real", "rss": "real", "a": "real", "p": "real", "q": "real", "d": "real", "i": "integer"}
DATA |= {"is": "integer", "z": "complex", "zz": "complex", "l": "logical", "ls": "logical", "c": "character"}
DATA |= {"cp": "type", "t": "class"}
UNCHECKED = {"out_of_range", "null"}  # gfortran 12 lacks the first, and only a pointer can take the second


def candidates(name):
    """Calls of which one must be valid, each with the type of its first argument. They name every argument."""
    row = INTRINSICS[name]
    keywords = [each for each in row.arguments if each != "kind" or row.generic == name]
    for data, type_ in DATA.items():
        if not keywords:
            yield from ((f"{name}({args})", type_) for args in (data, f"{data}, {data}", f"i, {data}"))
            continue
        for mask in ("l", "ls", "i") if "mask" in keywords else ("",):
            values = [mask if each == "mask" else PASSED.get(each, data) for each in keywords]
            args = ", ".join(f"{keyword}={value}" for keyword, value in zip(keywords, values, strict=True))
            yield f"{name}({args})", DATA.get(values[0])


def test_gfortran_takes_every_rows_keywords_and_agrees_on_its_result(tmp_path):
    need("gfortran")
    calls = [(name, *each) for name in sorted(INTRINSICS.keys() - UNCHECKED) for each in candidates(name)]
    body = "".join(f"call wants_box({call})\n" for _, call, _ in calls)
    (tmp_path / "calls.f90").write_text(f"{HEADING}{body}end\n")
    flags = ("-fsyntax-only", "-fmax-errors=0", "-fdiagnostics-plain-output", "-fimplicit-none", "-w")
    errors = run("gfortran", *flags, "calls.f90", cwd=tmp_path, status=1).stderr
    # The only fault of a valid call is that its result is no box, and the message gives its type.
    valid = set()
    for line, type_ in re.findall(r":(\d+):\d+: Error: Type mismatch in argument .b. .* passed (\w+)", errors):
        name, call, first = calls[int(line) - HEADING.count("\n") - 1]
        if errors.count(f".f90:{line}:") > 1:
            continue
        valid.add(name)
        result = INTRINSICS[name].result
        if result in ("same", "first", "product"):
            result = "real" if (name, first) == ("abs", "complex") else first
        assert result in ("unknown", type_.lower()), call
    assert valid == INTRINSICS.keys() - UNCHECKED


def test_whatever_gfortran_sends_to_a_vector_library_is_marked(tmp_path):
    need("gfortran")
    loops = []
    for name in sorted(intrinsics.ELEMENTAL):
        row = INTRINSICS[name]
        if row.result == "same" and row.generic == name and set(row.arguments) - {"z"}:
            args = ", ".join(["b(i)", "c(i)"][: len(row.arguments)])
            loops.append(f"subroutine of_{name}(a, b, c); real(8) a(64), b(64), c(64)")
            loops.append(f"do i = 1, 64; a(i) = {name}({args}); end do; end")
    (tmp_path / "loops.f90").write_text("\n".join(loops) + "\n")
    assembly = run("gfortran", "-O3", "-S", "-o", "-", "loops.f90", cwd=tmp_path).stdout
    routines = re.findall(r"(?ms)^of_(\w+)_:$(.*?)\.cfi_endproc", assembly)
    vectorised = {name for name, code in routines if "_ZGV" in code}
    if not vectorised:
        pytest.skip("this C library has no vector functions")
    assert vectorised <= intrinsics.MATHS_LIBRARY


@pytest.mark.parametrize(
    ("call", "ordered"),
    [
        ("mod(p=2, a=n)", "mod(n, 2)"),
        ("real(i, kind=8)", "real(i, 8)"),
        ("merge(mask=m, fsource=b, tsource=a)", "merge(a, b, m)"),
        ("sum(a, mask=m)", "sum(a, m)"),
        ("sum(mask=m, dim=1, array=a)", "sum(a, 1, m)"),
        ("count(m, kind=8)", "count(m, kind=8)"),
        ("size(kind=8, dim=1, array=a)", "size(a, 1, kind=8)"),
        # With no keyword, each of these would be another call.
        ("cmplx(x, kind=8)", "cmplx(x, kind=8)"),
        ("eoshift(a, dim=2, shift=1)", "eoshift(a, 1, dim=2)"),
        ("maxloc(a, back=l)", "maxloc(a, back=l)"),
        ("selected_real_kind(r=30)", "selected_real_kind(r=30)"),
        # The table does not name these arguments.
        ("max(a2=x, a1=y)", "max(a2=x, a1=y)"),
        ("size(a, other=1)", "size(a, other=1)"),
        ("atan(y, x=z)", "atan(y, x=z)"),
    ],
)
def test_keywords_go_only_where_the_place_says_the_same(call, ordered):
    call, ordered = (parse_expression(text.replace(" ", "")) for text in (call, ordered))
    assert intrinsics.in_standard_order(call) == ordered


def test_an_inquiry_reads_its_dimension_wherever_that_stands():
    assert intrinsics.role("size", 0, "dim") == "r"
    assert intrinsics.role("size", 1, "array") == "-"
