"""Stored baselines hold these spellings, or digests of them, so they must never change."""

import pytest

from psybuild.report.scan import names
from psybuild.report.scan.loops import Scan


@pytest.mark.parametrize(
    ("text", "fixed", "codes"),
    [
        ("10 Rows: DO i = 1, n ! why\n!$ x = 1\n!dir$ ivdep", False, ["rows:doi=1,n"]),
        ("print *, 'it''s', \"a &\n &b\"; x = 1", False, ["print*,'''',''", "x=1"]),
        ("call f(a, &\n#if A\n b, &\n#endif\n c)", False, ["callf(a,b,c)"]),
        ("call f(a, &\n &\n b)", False, ["callf(a,", "b)"]),
        ("      CALL F(4HABCD,\nC\n     +X)", True, ["callf(4habcd,x)"]),
    ],
)
def test_statements(text, fixed, codes):
    assert [statement.code for statement in Scan(text.split("\n"), fixed).statements] == codes


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        (
            "!$OMP PARALLEL DO SHARED(b,a), ORDERED &\n!$OMP& IF(n>1)",
            "!$omp parallel do if(n>1) ordered shared(a,b)",
        ),
        ("!$acc loop gang vector reduction(+: t, s)", "!$acc loop gang reduction(+:s,t) vector"),
        ("!$omp do simd simdlen(4)", "!$omp do simd simd len(4)"),
        ("!$omp taskloop mergeable private(b, a)", "!$omp taskloop mergeableprivate(b,a)"),
        ("!$omp do private(a, &\n!$omp & b) &\n!$omp & collapse(2)", "!$omp do private(&b,a)"),
        ("!$omp parallel sections private(b, a)", "!$omp parallel sectionsprivate(b,a)"),
    ],
)
def test_directives(text, spelt):
    (loop,) = Scan([*text.split("\n"), "do i = 1, 2", "end do"]).loops.values()
    assert str(loop.own or loop.regions[0]) == spelt


def test_what_a_statement_writes():
    codes = ["if(a)t(i)%x(:)=1", "where(m)a=0", "p=>q", "doi=1,n"]
    assert [names.base_name(names.assigned(code)) for code in codes] == ["t%x", "wherea", "", ""]
