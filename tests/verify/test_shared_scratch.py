"""A host's scalar may be private in an internal procedure's loop only if no routine passes a value in it."""

import pytest

from verify.texts import verify_text

PROGRAM = """program p
real :: a(99), tmp
integer :: i
{}
contains
subroutine halve()
!$omp parallel do private(tmp)
do i = 1, 99
if (a(i) < 0) cycle
tmp = a(i) / 2
a(i) = tmp
end do
end subroutine
subroutine other()
{}
end subroutine
end program
"""


@pytest.mark.parametrize(
    ("main", "other", "is_lost"),
    [
        ("call halve(); tmp = 1; print *, tmp", "tmp = a(1); if (tmp > 0) a(2) = tmp", False),
        ("call halve()", "if (a(1) > 0) then; tmp = 1; else; tmp = 2; end if; a(2) = tmp", False),
        ("call halve(); print *, tmp", "", True),
        ("tmp = 1; call halve(); print *, tmp", "", True),
        ("call halve(); call other()", "a(2) = tmp", True),
        ("call halve()", "if (a(1) > 0) tmp = 1; a(2) = tmp", True),
        ("tmp = 1; do while (tmp > 0); call halve(); end do", "", True),
        ("tmp = 1; 10 a(1) = tmp; call halve(); if (a(1) > 0) goto 10", "", True),
        ("tmp = 1; associate (q => tmp); call halve(); print *, q; end associate", "", True),
        ("call halve()", "namelist /n/ tmp; write (*, n)", True),
    ],
)
def test_whether_the_value_is_lost(main, other, is_lost):
    findings = verify_text(PROGRAM.format(main, other).replace("; ", "\n")).findings
    assert [each.check for each in findings] == ["lost-value"] * is_lost


@pytest.mark.parametrize(("use", "is_lost"), [("w(1) = 2; a(1) = w(1)", False), ("a(1) = w(1)", True)])
def test_a_copy_to_the_device_needs_a_value_only_if_the_kernel_does(use, is_lost):
    first = "!$acc parallel loop private(w) copy(a); do i = 1, 9; w(1) = a(i); a(i) = 2 * w(1); end do"
    text = f"subroutine s(a); real :: a(9), w(2); w = 0; {first}; !$acc serial copy(a, w); {use}; !$acc end serial; end"
    assert ("lost-value" in [each.check for each in verify_text(text.replace("; ", "\n")).findings]) == is_lost
