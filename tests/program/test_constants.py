"""The constant folder: against gfortran on seeded expressions, and on what it must leave unknown."""

import random

import pytest

from program.scopes import expression, scope_with
from psybuild.program.integers.folding import fold
from psybuild.program.scopes.constants import constant, constant_condition
from support import need, run

DECLARATIONS = """
use iso_fortran_env, only: int64, real32
integer(8), parameter :: big = 9007199254740993_8, seven = 7, less = -seven + 4
logical, parameter :: on = .true., off = .not. on, many = seven > 5 .and. on
"""
INTEGERS = [
    *("big / 1", "mod(big, 2_8)", "(-1)**65", "(-1)**(-3)", "2**(-1)", "0**0", "mod(p=4, a=-7)", "iabs(-3)"),
    *("max0(1, 2, -3)", "+seven", "000000000000000000000000000000000000000000012", "int64", "real32"),
    *("kind(1.0)", "kind(1d0)", "kind(1q0)", "kind(1_int64)", "selected_int_kind(9)", "selected_int_kind(10)"),
    *("selected_real_kind(6, 37)", "selected_real_kind(6, 38)", "selected_real_kind(r=300)", "selected_real_kind(33)"),
]


def integer(generator, depth):
    if not depth:
        return generator.choice(["seven", "less", "2_8", "(-5_8)", "11_8"])
    left, right, divisor = integer(generator, depth - 1), integer(generator, depth - 1), integer(generator, 0)
    forms = [f"({left} {op} {right})" for op in "+-*"]
    forms += [f"({left} / {divisor})", f"mod({left}, {divisor})", f"modulo({left}, {divisor})", f"({left}**2)"]
    return generator.choice([*forms, f"min({left}, {right})", f"max({left}, {right})", f"abs({left})"])


def logical(generator, depth):
    if not depth:
        relation = generator.choice(["==", "/=", "<", "<=", ">", ".ge."])
        compared = f"({integer(generator, 1)} {relation} {integer(generator, 1)})"
        return generator.choice([compared, compared, "on", "off", "many", ".false._4"])
    operator = generator.choice([".and.", ".or.", ".eqv.", ".neqv.", ".and. .not."])
    return f"({logical(generator, depth - 1)} {operator} {logical(generator, depth - 1)})"


def test_gfortran_folds_to_the_same_values(tmp_path):
    need("gfortran")
    generator, scope = random.Random(21), scope_with(DECLARATIONS)
    integers = INTEGERS + [integer(generator, 3) for _ in range(150)]
    logicals = [logical(generator, 2) for _ in range(100)]
    prints = "".join(f"print *, {text}\n" for text in integers + logicals)
    (tmp_path / "fold.f90").write_text(f"{DECLARATIONS}{prints}end\n")
    run("gfortran", "-w", "-ffree-line-length-none", "fold.f90", cwd=tmp_path)
    printed = run("./a.out", cwd=tmp_path).stdout.split()

    folded = [str(constant(expression(text), scope)) for text in integers]
    folded += [{True: "T", False: "F"}[constant_condition(expression(text), scope)] for text in logicals]
    assert folded == printed


@pytest.mark.parametrize(
    "text",
    [
        *("1 / 0", "mod(1, 0)", "0**(-1)", "7**999999999", "1.5", "1 + on", "on + on", "1 .and. 1", "n", "max(1, n)"),
        *("off .and. f(1)", "circular", "converted", "abs(1)", "selected_real_kind(6, n)", "kind(n)", "mod(1)"),
    ],
)
def test_what_is_not_a_constant_has_no_value(text):
    scope = scope_with(f"{DECLARATIONS}integer, parameter :: circular = circular + 1, converted = on\ninteger abs(3)")
    assert constant(expression(text), scope) is None
    assert constant_condition(expression(text), scope) is None


def test_an_integer_is_no_condition_and_a_logical_is_no_integer():
    scope = scope_with(DECLARATIONS)
    assert constant(expression("on"), scope) is None
    assert constant_condition(expression("seven"), scope) is None


def test_reals_fold_for_sample_runs():
    assert fold("/", 7.0, -2) == -3.5
    assert fold("mod", -7.5, 2.0) == -1.5
    assert fold("nint", -2.5) == -3
    assert fold("sqrt", -1.0) is None
