"""The type, kind and rank of intrinsics' results, which choose among a generic's specifics."""

import pytest

from program.scopes import expression, scope_with
from psybuild.program.expressions.expression_types import type_of

DECLARATIONS = "integer :: k(3)\nreal(4) :: x, v(3)\nreal(8) :: a(3, 3)\ncomplex(8) :: z\nlogical :: m(3, 3)"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dot_product(k, a(:, 1))", ("real", "8", 0)),
        ("matmul(v, a)", ("real", "8", None)),
        ("dot_product(m(:, 1), m(:, 2))", ("logical", "", 0)),
        ("merge(mask=m, tsource=a, fsource=a)", ("real", "8", 2)),
        ("aint(x, 8)", ("real", "", 0)),
        ("abs(z)", ("real", "8", 0)),
        ("dsqrt(a)", ("real", "8", 2)),
        ("lbound(a, kind=8)", ("integer", "", 1)),
        ("lbound(a, 1)", ("integer", "", 0)),
        ("sum(a, m)", ("real", "8", 0)),
        ("sum(mask=m, array=a)", ("real", "8", 0)),
        ("sum(a, 1)", ("real", "8", None)),
        ("spread(ncopies=2, dim=1, source=v)", ("real", "4", 2)),
        ("reshape(a, shape(v))", ("real", "8", 1)),
        ("selected_char_kind('ascii')", ("integer", "", None)),
    ],
)
def test_the_result_of_an_intrinsic(text, expected):
    assert type_of(expression(text), scope_with(DECLARATIONS))[:3] == expected
