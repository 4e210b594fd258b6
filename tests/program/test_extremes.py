"""Which operands of a real `max` or `min` can show the order of iterations."""

import pytest

from program.routines import routine
from psybuild.fortran.printer import show
from psybuild.program.expressions.extremes import extreme_updates
from psybuild.program.scopes.names import scoped


@pytest.mark.parametrize(
    ("statement", "operands"),
    [
        ("top = max(top, a(i))", [("a(i)", True, True)]),
        ("top = max(abs(a(i)), max(top, 1.0))", [("abs(a(i))", True, False), ("1.0", True, False)]),
        ("top = max(top, a2=a(i))", [("a(i)", True, True)]),
        ("if (a(i) > top) top = a(i)", [("a(i)", False, True)]),
        ("if (abs(a(i)) > top) top = abs(a(i))", [("abs(a(i))", False, False)]),
        ("other = max(other, a(i))", []),
    ],
)
def test_each_operand_says_whether_a_nan_or_the_sign_of_a_zero_shows(statement, operands):
    scope = routine(f"real :: a(9), top, other\n{statement}")
    updates = extreme_updates(scoped(scope.unit.body, scope), {"top"})
    found = [operand for update in updates for operand in update.operands()]
    assert [(show(value), nan_shows, sign_shows) for value, nan_shows, sign_shows in found] == operands
