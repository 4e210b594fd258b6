"""One comparison serves psybuild's own edits: structure first, and the proof only for what that leaves."""

import pytest

from psybuild.errors import UsageError
from psybuild.fortran.expressions import named
from psybuild.fortran.tree import read_tree
from psybuild.transform.storage import Expanded
from psybuild.verify.api import Options, Proposal, verify
from psybuild.verify.meaning.prover import Prover
from verify.texts import verify_text

HEAD = "subroutine s(a, b, n, x)\ninteger :: n, i\nreal :: a(n), b(n), x, t\n"
LOOP = "do i = 1, n; a(i) = b(i); end do"
SUM = "r = 0; do p = 1, n; r = r + a(p); end do"
RESULT = "integer(selected_int_kind(18)) :: p; real(kind(a)) :: r"


def text(body):
    return f"{HEAD}{body}\nend\n".replace("; ", "\n")


def said(old, new, **options):
    findings = verify_text(text(new), original=text(old), ignores_directives=True, **options).findings
    return " ".join(each.message for each in findings)


def proposed(old, new):
    """What the verifier says of a proposal, whose added lines are those with a sentinel."""
    rows = text(new).splitlines()
    added = frozenset(number for number, row in enumerate(rows, 1) if row.startswith("!$"))
    options = Options(routines={"s"}, proposal=Proposal(added, {"s": ()}, lambda _: False))
    findings = verify(read_tree(text(new), False), read_tree(text(old), False), options=options).findings
    return " ".join(each.message for each in findings)


def behind_sentinel(statements):
    return "; ".join(f"!$ {each}" for each in statements.split("; "))


def versions(condition="n < 9", copy=LOOP):
    return f"{behind_sentinel(f'if ({condition}) then; {copy}; else')}; !$omp parallel do; {LOOP}; !$ end if"


@pytest.fixture
def proofs(monkeypatch):
    calls, check = [], Prover.check
    monkeypatch.setattr(Prover, "check", lambda *args: calls.append(args) or check(*args))
    return calls


def test_what_matches_by_structure_needs_no_proof(proofs):
    associated = f"associate (c => b); !$acc parallel loop; {LOOP.replace('b(', 'c(')}; end associate"
    assert said(LOOP, f"if (n > 9) then; {associated}; else; {LOOP}; end if") == ""
    assert said("x = sum(a)", f"{RESULT}; {SUM}; x = r") == ""
    assert proposed(LOOP, versions()) == ""
    assert proofs == []


def test_the_proof_is_given_what_is_left(proofs):
    old = "x = sum(a); do i = 1, n; t = a(i); a(i) = 0; b(i) = t; end do"
    distributed = "do i = 1, n; t1(i) = a(i); a(i) = 0; end do; do i = 1, n; b(i) = t1(i); end do"
    new = f"{RESULT}; real :: t1(n); {SUM}; x = r; if (n > 9) then; {distributed}; else; {distributed}; end if"
    storage = (Expanded("s", "t", "t1", (named("i"),)),)
    assert said(old, new, storage=storage) == ""
    assert len(proofs) == 1
    assert "no longer computes" in said(old, new.replace("= t1(i)", "= a(i)"), storage=storage)
    assert said(old, new.replace("r + a(p)", "r + b(p)"), storage=storage)


def test_an_added_variable_that_is_used_is_no_helper():
    new = "integer :: k; k = n - 1; a(k) = x"
    assert said("a(n - 1) = x", new) == ""
    assert "no longer computes" in said("a(n) = x", new)


def test_the_loops_for_an_assignment_may_not_count_with_a_variable_that_is_needed():
    assert said("i = 0; a = b; x = i", f"i = 0; {LOOP}; x = i")


@pytest.mark.parametrize("declaration", ["real(8) :: y", "integer, parameter :: k = 1", "save :: t"])
def test_harmless_declarations(declaration):
    assert said(LOOP, f"{declaration}; {LOOP}") == ""


@pytest.mark.parametrize("declaration", ["common /c/ t", "real :: y; equivalence (y, t)", "intent(out) :: b"])
def test_declarations_that_change_the_original(declaration):
    assert said(LOOP, f"{declaration}; {LOOP}")


def test_the_text_of_another_tool_is_not_matched_by_structure():
    new = "integer :: k; k = 1 / n; a = b"
    assert verify_text(text(new), original=text("a = b")).verdict != "safe"


def test_a_copy_must_be_one_and_its_condition_may_call_nothing():
    assert proposed(LOOP, versions(copy=LOOP.replace("1, n", "2, n")))
    assert proposed(LOOP, versions(condition="f(n) < 9")) == "an added condition calls a function"


def test_a_proposal_may_give_an_assignment_a_version_with_loops():
    def version(loop):
        counter = "!$ integer(selected_int_kind(18)) :: p; !$ if (n > 9) then; !$omp parallel do"
        return f"{counter}; {behind_sentinel(f'do p = 1, n; {loop}; end do; else')}; a = b; !$ end if"

    assert proposed("a = b", version("a(p) = b(p)")) == ""
    assert "as loops" in proposed("a = b", version("a(p) = b(1)"))


def test_a_proposal_keeps_every_line_of_the_original():
    with pytest.raises(UsageError, match="is not the original"):
        proposed(LOOP, versions().replace("; a(i) = b(i)", "; a(i) = 0"))
