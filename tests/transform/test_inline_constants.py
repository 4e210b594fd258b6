"""Inlining may let a compiler know a size or a length. Only harmless uses may see it."""

import pytest

from transform.inlining import inlined, program_of

MODULE = (
    "integer :: m1; real, parameter :: pi = acos(-1.), table(2) = [.1, .2]; interface; "
    "subroutine five(c); character(5) :: c; end subroutine; subroutine four(z); real :: z(4); end subroutine; "
    "elemental subroutine both(p, q); intent(in) :: p, q; end subroutine; end interface"
)
CALLEE = (
    "subroutine s(x, y, z, c, n, o); real, target :: x(:), y(:, :), z(n); character(*) :: c; optional :: o; "
    "real, pointer :: p(:); real, pointer, contiguous :: q(:); real, allocatable :: v(:); integer(1) :: b"
)
FIXED = "real, target :: a(3), e(2, 2000), f(3); character(3) :: d; call s(a, e, f, d, 3)"
ALLOCATED = "real, target, allocatable :: a(:), e(:, :), f(:); character(m1) :: d; call s(a, e, f, d, k)"

HARMLESS = [
    "do i = size(x), 1, -1; x(i) = x(size(x) - i + 1); end do",
    "do i = 1, size(x) / 2, max(1, size(x) - 2); x(i) = 0; end do",
    "do i = lbound(x, 1), ubound(x, 1) - 1; x(i) = sin(2 * pi / size(x) * i); end do",
    "k = size(y, 1) * size(y, 2) + mod(size(x), 2) + mod(k, size(x))",
    "r = sum(x**2) / sqrt(real(size(x))) + 1. / (size(x) - 1) + dot_product(x, z)",
    "x = merge(exp(z), cshift(x, 1), x > maxval(z))",
    "where (x > 0) z = x / size(x)",
    "x(2:) = matmul(y, sum(y, dim=1)); y = y * spread(x(:2), 2, size(y, 2))",
    "if (any(shape(x) /= shape(z))) stop 1",
    "allocate (v(0:size(x))); v = epsilon(x)",
    "allocate (v, source=x); p => x",
    "associate (w => y(:, 1)); w = x(:2) * size(w); end associate",
    "print *, trim(c) // c, len(c), ichar(c(1:1)), c(len(c):), (x(i), i = 1, size(x))",
    "read *, (x(i), i = 1, size(x)); call random_number(x); call other(x, size(x), c)",
    "select case (size(x)); case (1); r = r * merge(1., 2., present(o)); end select",
]
# Each would be in a branch that does not run. The second item is part of the reason.
HARMFUL = [
    ("r = tanh(size(x) * .01)", "a value would become a constant in 'tanh'"),
    ("r = gamma(table(size(y, 1)))", "'gamma'"),
    ("r = r**size(x)", "'**'"),
    ("r = dble(size(x))**.3", "'**'"),
    ("k = size(y)**4", "'**'"),
    ("k = huge(k) - 1 + size(x) * 999999999", "'*'"),
    ("r = 1e36 * size(y)", "'*'"),
    ("r = sqrt(1. - size(x))", "'sqrt'"),
    ("r = 1 / (size(x) * .1 - .3)", "'/'"),
    ("k = ibits(k, size(x) - 4, 1)", "'ibits'"),
    ("print *, repeat('a', len(c) - 4)", "'repeat'"),
    ("b = size(y)", "a conversion to the type of 'b'"),
    ("do b = 1, size(y); end do", "a conversion to the type of 'b'"),
    ("print *, size(y, kind=1)", "narrow kind"),
    ("do i = 1, 9, size(x) - 3; end do", "a step"),
    ("print *, x(::size(x) - 3)", "a step"),
    ("print *, (i, i = 1, 9, size(x) - 3)", "a step"),
    ("k = 9 / (ubound(x, 1) - 3)", "a division by zero"),
    ("associate (l => size(x)); r = tanh(l * .1); end associate", "'associate'"),
    ("associate (w => x); r = tanh(size(w) * .1); end associate", "'tanh'"),
    ("print *, reshape(x, [2, 2])", "a shape would become a constant in 'reshape'"),
    ("print *, reshape(z, [2, 2])", "'reshape'"),
    ("print *, pack(x, [.true.])", "'pack'"),
    ("r = sum([x, z] * table)", "an array constructor"),
    ("print *, [(tanh(i * .1), i = 1, size(x))]", "an array constructor"),
    ("print *, matmul(y, y)", "different shapes"),
    ("x = sum(y, 2)", "different shapes"),
    ("r = sum(x, mask=y(:, 1) > 0)", "different shapes"),
    ("call both(x, y(:, 1))", "different shapes"),
    ("associate (w => x); w = table; end associate", "different shapes"),
    ("r = 1 / sum(x(4:))", "an empty array"),
    ("call four(z(2))", "too few elements"),
    ("call random_seed(put=nint(x))", "'random_seed'"),
    ("allocate (v(2), source=x)", "'allocate'"),
    ("p(1:4) => x", "a pointer assignment"),
    ("k = ichar(c)", "a length would become a constant in 'ichar'"),
    ("print *, merge(c, 'ab', r > 0)", "'merge'"),
    ("print *, [c // 'a', 'ab']", "an array constructor"),
    ("print *, c(len(c) - 3:)", "out of bounds"),
    ("call five(c)", "a call of 'five'"),
]


def refusals(statements, caller):
    outcome = inlined(program_of(f"{CALLEE}; {statements}", caller, MODULE), "caller.f90")
    return [] if "s" in outcome.inlined else outcome.refusals


@pytest.mark.parametrize("statements", HARMLESS)
def test_a_harmless_use_is_inlined(statements):
    assert refusals(statements, FIXED) == []


@pytest.mark.parametrize(("statements", "reason"), HARMFUL)
def test_any_other_use_is_refused(statements, reason):
    (refusal,) = refusals(statements, FIXED)
    assert reason in refusal


def test_the_same_uses_are_inlined_while_only_the_run_knows_the_sizes():
    assert refusals("; ".join(statements for statements, _ in HARMFUL), ALLOCATED) == []


@pytest.mark.parametrize(
    ("statements", "reason"),
    [("q => x", "whether 'x' is contiguous"), ("r = tanh(merge(.1, .2, present(o)))", "'tanh'")],
)
def test_contiguity_and_presence_are_known_whatever_the_sizes(statements, reason):
    (refusal,) = refusals(statements, ALLOCATED)
    assert reason in refusal
