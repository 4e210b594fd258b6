"""The linear form, over expressions and over the verifier's atoms."""

import pickle
import random

import pytest

from program.scopes import expression
from psybuild.fortran.printer import show
from psybuild.program.integers.linear import Linear, atom, linear_of
from psybuild.verify.symbolic.terms import Term, apply

EXPRESSIONS = [atom(expression(text)) for text in ("n", "a(i)", "n/2", "i*j")]
FUNCTIONS = [apply(name) for name in "wxyz"]


@pytest.mark.parametrize(("form", "atoms"), [(Linear, EXPRESSIONS), (Term, FUNCTIONS)])
def test_a_sum_is_the_same_in_any_order_and_has_the_right_factors(form, atoms):
    generator = random.Random(21)
    for _ in range(200):
        multiples = [(generator.choice(atoms), generator.randint(-2, 2)) for _ in range(6)]
        forwards = backwards = form(3)
        for each, times in multiples:
            forwards = forwards.plus(each, times)
        for each, times in reversed(multiples):
            backwards = backwards - each.scaled(-times)
        assert forwards == backwards
        assert hash(forwards) == hash(backwards)
        assert forwards + -backwards == form(0)
        assert (forwards + 2).above(backwards) == 2
        for each in atoms:
            ((own, _),) = each.terms
            factor = sum(times for other, times in multiples if other == each)
            assert forwards.factor_of(own) == factor
            assert forwards.without(own) == forwards.plus(each, -factor)


def test_it_is_written_with_positive_terms_first_and_read_back():
    n, element, half, _ = EXPRESSIONS
    value = n.scaled(2) - element + half - 1
    assert show(value.expr) == "2*n+n/2-a(i)-1"
    assert linear_of(value.expr) == value
    assert [show(each.expr) for each in (Linear(), -n, Linear(-2))] == ["0", "-n", "-2"]


def test_a_pickle_does_not_depend_on_this_processs_hashes():
    value = EXPRESSIONS[0] + 1
    before = pickle.dumps(value)
    assert pickle.loads(before) in {value}
    assert pickle.dumps(value) == before
