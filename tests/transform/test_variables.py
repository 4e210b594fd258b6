"""Each transformation that relocates a variable: before and after, and what the verifier makes of it."""

import pytest

from psybuild.fortran.tree import print_tree, read_back
from psybuild.transform.loops.fuse import fuse
from psybuild.transform.refusal import Refusal
from psybuild.transform.variables.close_induction import close_induction
from psybuild.transform.variables.contract_array import contract_array
from psybuild.transform.variables.expand_array import expand_array
from psybuild.transform.variables.expand_scalar import expand_scalar
from psybuild.verify.api import Options, verify
from transform.driving import DECLARATIONS, body, lines, loops, routine, source_of

LOCALS = f"{DECLARATIONS}\nreal(8) :: t\nreal :: p(0:m), q(m, n), r(n)"


def made(transformation, text, name, loop=0):
    source = routine(text, LOCALS)
    return transformation(source, loops(source)[loop], name)


def doubts(*results):
    """What the verifier says of the last result against the first one's original, by both of its routes."""
    storage = tuple(claim for result in results for claim in result.storage)
    trees = read_back(results[-1].tree), results[0].original.tree
    strict, own = (verify(*trees, storage, Options(ignores_directives=each)).findings for each in (False, True))
    assert bool(strict) == bool(own), (strict, own)
    return " ".join(finding.message for finding in strict)


def test_scalar_expansion():
    text = """
        do i = 2, n - 1
          T = v(i) + 1
          w(i) = t*T ! goes
          v(i) = 0 ! stays
        end do
    """
    edit = made(expand_scalar, text, "t")
    assert body(edit) == lines("""
        real(8), allocatable :: t_i(:)
        allocate (t_i(2:n - 1))
        do i = 2, n - 1
          t_i(i) = v(i) + 1
          w(i) = t_i(i)*t_i(i)
          v(i) = 0 ! stays
        end do
        deallocate (t_i)
    """)
    assert doubts(edit.apply()) == ""


@pytest.mark.parametrize(
    ("control", "copy"),
    [
        ("1, size(w)", "if (size(w) >= 1) t = t_i(size(w))"),
        ("n, m, -1", "if (m <= n) t = t_i(m)"),
        ("m + 1, n, 3", "if (n >= m + 1) t = t_i(m + 1 + (n - (m + 1))/3*3)"),
        ("n, 1, -2", "if (1 <= n) t = t_i(n + (1 - n)/2*2)"),
    ],
)
def test_a_scalar_that_is_read_afterwards_is_copied_from_the_last_iteration(control, copy):
    edit = made(expand_scalar, f"t = x; do i = {control}; t = v(i); w(i) = t; end do; x = t", "t")
    assert f"end do\n{copy}\ndeallocate (t_i)\n" in body(edit)
    assert doubts(edit.apply()) == ""


def test_array_expansion():
    text = """
        do j = 1, n
          p = 0
          do k = lbound(p, 1) + 1, m
            p(k) = p(k - 1) + a(j, k)
          end do
          v(j) = sum(p(1:)) / size(p)
        end do
    """
    edit = made(expand_array, text, "p")
    assert body(edit) == lines("""
        real, allocatable :: p_j(:,:)
        allocate (p_j(lbound(p, 1):ubound(p, 1), 1:n))
        do j = 1, n
          p_j(:,j) = 0
          do k = lbound(p, 1) + 1, m
            p_j(k,j) = p_j(k - 1,j) + a(j, k)
          end do
          v(j) = sum(p_j(1:,j)) / size(p)
        end do
        deallocate (p_j)
    """)
    assert doubts(edit.apply()) == ""


def test_contraction_after_fusion():
    source = routine("do i = 1, n\n  r(i) = v(i) + 1\nend do\ndo j = 1, n\n  w(j) = r(j) * r(j)\nend do", LOCALS)
    fused = fuse(source, *loops(source)).apply()
    edit = contract_array(after := fused.source(), loops(after)[0], "r")
    assert body(edit) == lines("""
        real :: r_one
        do i = 1, n
          r_one = v(i) + 1
          w(i) = r_one * r_one
        end do
    """)
    assert doubts(fused, edit.apply()) == ""


@pytest.mark.parametrize(("loop", "declared", "use"), [(0, "q_one(m)", "q_one(k)"), (1, "q_one", "q_one")])
def test_contraction_keeps_the_dimensions_of_inner_loops(loop, declared, use):
    text = "do j = 1, n; do k = 1, m; q(k, j) = a(j, k); b(j, k) = q(k, j); end do; end do"
    edit = made(contract_array, text, "q", loop)
    assert body(edit).startswith(f"real :: {declared}\n") and f"b(j, k) = {use}\n" in body(edit)
    assert doubts(edit.apply()) == ""


def test_a_closed_form():
    text = """
        do i = 1, n
          v(k) = w(i)
          k = k + 2
        end do
    """
    edit = made(close_induction, text, "k")
    assert body(edit) == lines("""
        integer(selected_int_kind(18)) :: k_start
        k_start = k
        do i = 1, n
          k = k_start + (int(i,kind(k_start)) - 1)*2
          v(k) = w(i)
          k = k + 2
        end do
    """)
    assert doubts(edit.apply()) == ""


@pytest.mark.parametrize("outer", ["1, n", "n - 1, -3, -1", "m, size(v), 3", "n, 1, -2"])
@pytest.mark.parametrize("inner", ["1, m", "2, m + 1, 2", "m, 0, -3"])
def test_closed_forms_of_a_nest(outer, inner):
    text = f"k = 0; do i = {outer}; k = 2 * m + k; do j = {inner}; k = k - n + 1; v(k) = 0; end do; end do; x = k"
    assert doubts(made(close_induction, text, "k").apply()) == ""


def test_closing_both_loops_of_a_nest_lets_it_be_threaded():
    text = "k = 0\ndo i = 1, n\ndo j = 1, m\nk = k + 1\nv(k) = a(i, j)\nend do\nend do"
    outer = made(close_induction, text, "k").apply()
    inner = close_induction(after := outer.source(), loops(after)[1], "k").apply()
    directive = "!$omp parallel do private(k, k_start_1)\ndo i"
    threaded = source_of(print_tree(inner.tree).replace("do i", directive)).tree
    assert verify(threaded, outer.original.tree, (*outer.storage, *inner.storage)).findings == ()


@pytest.mark.parametrize("transformation", [expand_scalar, close_induction])
def test_fixed_form_with_implicit_types_and_a_labelled_end(transformation):
    text = "      SUBROUTINE S(A,N)\n      IMPLICIT REAL*8 (A-H)\n      DIMENSION A(*)\n      K=0\n      DO 10 I=1,N\n"
    source = source_of(text + "      K=K+3\n      F=A(K)\n   10 A(K)=F*F\n      END\n", fixed_form=True)
    edit = transformation(source, loops(source)[0], "f" if transformation is expand_scalar else "k")
    assert doubts(edit.apply()) == ""


@pytest.mark.parametrize(
    ("transformation", "text", "name", "reason"),
    [
        (expand_scalar, "do i = 1, n; x = v(i); end do", "x", "not a local variable"),
        (expand_scalar, "do i = 1, n; v(i) = 0; end do", "t", "uses no variable t"),
        (expand_scalar, "do i = 1, n; r(i) = 0; end do", "r", "not a scalar"),
        (expand_scalar, "do i = 1, n, m; t = 0; end do", "t", "step is a literal"),
        (expand_scalar, "do i = 1, n; do j = 1, m; t = j; end do; end do", "j", "variable of a loop"),
        (expand_array, "do i = 1, n; t = 0; end do", "t", "not an array"),
        (contract_array, "do i = 2, n; r(i) = r(i - 1); end do", "r", "no dimension"),
        (contract_array, "do i = 2, n; r(i) = sum(r); end do", "r", "no dimension"),
        (contract_array, "do i = 2, n; t = 0; end do", "t", "no dimension"),
        (close_induction, "do i = 1, n; if (v(i) > 0) k = k + 1; end do", "k", "not stepped in every"),
        (close_induction, "do i = 1, n; k = 1 - k; end do", "k", "something other than"),
        (close_induction, "do i = 1, n; t = t + 1; end do", "t", "not an integer"),
    ],
)
def test_what_is_refused(transformation, text, name, reason):
    with pytest.raises(Refusal, match=reason):
        made(transformation, text, name)


@pytest.mark.parametrize(
    ("transformation", "text", "name", "reason"),
    [
        (expand_scalar, "t = 0; do i = 1, n; t = t + v(i); w(i) = t; end do", "t", "it has not set"),
        (expand_scalar, "do i = 1, n; if (v(i) > 0) t = v(i); end do; x = t", "t", "which iteration sets it last"),
        (expand_array, "do i = 1, n; p(1) = v(i); end do; x = p(1)", "p", "read after the loop"),
        (contract_array, "do i = 1, n; r(i) = v(i); end do; x = r(1)", "r", "no longer sets it"),
        (close_induction, "do i = 1, n; v(k) = 0; k = k + i; end do", "k", "same in every iteration"),
    ],
)
def test_what_is_made_and_then_not_proven(transformation, text, name, reason):
    assert reason in doubts(made(transformation, text, name).apply())
