"""The verifier in a build: warnings, errors, waivers and the cache."""

import re

import pytest

from project import THREAD
from support import ROOT

FORCE = THREAD.replace("apply(loop)", 'apply(loop, options={"force": True})')
SOURCE = """\
#define PREVIOUS i - 1
module smooth_mod
  use filter_mod, only: filter
contains
  subroutine smooth(a, n)
    integer, intent(in) :: n
    real, intent(inout) :: a(0:n)
    integer :: i
    ! A comment, which PSyclone drops.
    do i = 1, n
      a(i) = &
        filter(a(PREVIOUS))
    end do
  end subroutine
end module
"""
FILTER = """\
module filter_mod
contains
  real function filter(x)
    real, intent(in) :: x
    real :: half
    half = x / 2
    filter = half
  end function
end module
"""
LIST = "transmute: {include: [smooth_mod]}\n"


@pytest.fixture
def model(project):
    sources = {"src/smooth_mod.F90": SOURCE, "src/filter_mod.f90": FILTER}
    return project.write({**sources, "site/transmute/global.py": FORCE, "site/site.yaml": LIST})


def said(done):
    return done.stdout + done.stderr


def findings(model):
    return model.record("smooth_mod")["findings"]


def test_a_violation_warns_on_the_users_line_and_reaches_the_report_and_the_gate(model):
    model.build("--verify", "off", out="before")
    assert re.search(r"smooth_mod.F90:11: warning: race on 'a'.*\[carried-dependence\]", said(model.build()))
    assert [(each["check"], each["verdict"]) for each in findings(model)] == [("carried-dependence", "violation")]
    assert "race on 'a'" in model.run("report", "out").stdout
    model.write({"src/smooth_mod.F90": SOURCE.replace("i - 1", "i")}).build(out="before")
    assert "race on 'a'" in model.run("diff", "before", "out", status=1).stdout


def test_error_stops_the_build_until_the_finding_is_waived(model):
    model.write({"site/site.yaml": f"{LIST}verify: error\n"})
    for _ in range(2):
        assert "smooth_mod.F90:11: error: race on 'a'" in said(model.build(status=1))
        assert not (model / "out/smooth_mod.f90").exists()
    waivers = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / "verify.md").read_text())[1]
    model.write({"site/site.yaml": LIST + waivers.replace("variable: a", "variable: b")})
    model.build(status=1)
    model.write({"site/site.yaml": LIST + waivers})
    assert "warning" not in said(model.build())
    assert findings(model)[0]["waived"].startswith("only")
    model.write({"src/smooth_mod.F90": SOURCE.replace("i - 1", "i")})
    for _ in range(2):
        assert re.search(r"site.yaml:\d: warning: this waiver matches no finding", said(model.build()))


def test_verification_is_cached_until_a_callee_changes(model, tmp_path):
    model.write({"src/smooth_mod.F90": SOURCE.replace("i - 1", "i")}).build()
    assert not model.record("smooth_mod").get("findings")
    imports = said(model.build(out="elsewhere", env={"PYTHONPROFILEIMPORTTIME": "1"}))
    assert "psybuild.build.flow" in imports and "fparser" not in imports
    assert model.products("elsewhere") == model.products()
    model.write({"src/filter_mod.f90": FILTER.replace("real ::", "real, save ::")})
    assert "[callee-state]" in said(model.build())
    model.assert_equals_a_clean_build()


def test_what_psyclone_drops_with_no_script_is_found(project):
    text = "subroutine count(k)\n  integer :: k\n  k = 1\n\n  !$ k = 2\nend subroutine\n"
    project.write({"src/count.f90": text, "site/site.yaml": "transmute: {no_script: [count], include: [count]}\n"})
    assert "count.f90:5: warning: this '!$' statement is dropped" in said(project.build())


def test_the_declarations_that_psyclone_drops_after_an_assumed_size_array_are_found(project):
    text = """\
module sums
  real(8) :: total
contains
  subroutine add(x, y)
    real(8) :: x(2), y(*), third, total, unused
    third = 1d0 / 3
    total = third * y(1)
    x(1) = total
  end subroutine
end module
"""
    project.write({"src/sums.f90": text, "site/site.yaml": "transmute: {no_script: [sums], include: [sums]}\n"})
    found = re.findall(r"sums.f90:5: warning: the declaration of '(\w+)' is dropped", said(project.build()))
    assert sorted(found) == ["third", "total", "y"]
