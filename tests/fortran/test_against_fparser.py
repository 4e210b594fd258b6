"""The reader agrees with fparser2, with which it shares no code."""

import random
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from fparser.two import Fortran2003
from fparser.two.utils import FortranSyntaxError, NoMatchError

from fortran.second_opinion import by_fparser, by_the_reader, tree, unbracketed
from psybuild.fortran.lexing.text import squeeze
from psybuild.fortran.parsing.expression_parser import parse_expression

INSTALLED = Path(sys.prefix, "share/psyclone")
LINES = 5000  # fparser would take half a minute over all that is installed


def examples():
    """A seeded choice of the files that need no preprocessing."""
    paths = sorted(path for path in INSTALLED.rglob("*") if path.suffix.lower() in (".f90", ".x90"))
    random.Random(1).shuffle(paths)
    left = LINES
    for path in paths:
        lines = path.read_text().splitlines()
        if 0 < len(lines) <= min(left, 800) and not any(line.lstrip().startswith("#") for line in lines):
            left -= len(lines)
            yield path


def test_psyclones_examples():
    compared = 0
    for path in examples():
        ours = by_the_reader(path.read_text())
        with suppress(FortranSyntaxError):  # it refuses extensions such as `a + -1.0`
            assert ours == by_fparser(path.read_text()), path
            compared += 1
    assert compared > 25


# From the loosest binding to the tightest: the operators between operands, and those before the first.
LEVELS = [
    ([".dot."], []),
    ([".eqv.", ".NEQV."], []),
    ([".or."], []),
    ([".and."], []),
    ([], [".not."]),
    (["==", "/=", "<", "<=", ">", ">=", ".eq.", ".NE.", ".lt.", ".ge."], []),
    (["//"], []),
    (["+", "-"], ["+", "-"]),
    (["*", "/"], []),
    (["**"], []),
]
LITERALS = ["1", "20_ik", "1.5", "2.", ".5e-3", "1d0", "3.0_wp", ".true.", "'a,b'", '"it\'s (x"', "(1.0, -2.0)"]


def expression(rng, depth, level=0):
    if level == len(LEVELS):
        return primary(rng, depth)
    between, before = LEVELS[level]
    most = 2 if "==" in between else 3  # comparisons do not chain
    count = rng.randint(2, most) if between and rng.random() < 0.07 * (depth + 1) else 1
    text = rng.choice(before) if before and rng.random() < 0.15 else ""
    for position in range(count):
        text += f" {rng.choice(between)} " if position else ""
        text += expression(rng, depth - (count > 1), level + 1)
    return text


def primary(rng, depth):
    simple = [rng.choice(LITERALS), rng.choice(["a", "B", "e1", "d0", "t%u"])]
    if depth <= 0:
        return rng.choice(simple)
    form = rng.choice([*simple, "({})", "f({}, {})", "f(key={})", "a({}:{}, :)", "t(::{})%u({})", "[{}, {}]", "(/{}/)"])
    return form.format(*(expression(rng, depth - 1, 7) for _ in range(form.count("{}"))))


@pytest.mark.parametrize("seed", range(3))
def test_generated_expressions(seed):
    rng, compared = random.Random(seed), 0
    for text in (expression(rng, 2) for _ in range(120)):
        ours = unbracketed(parse_expression(squeeze(text)))
        try:
            theirs = Fortran2003.Expr(text)
        except NoMatchError:
            continue  # it refuses some valid ones, such as `a .dot. b .and. c`
        assert ours == tree(theirs), text
        compared += 1
    assert compared > 60
