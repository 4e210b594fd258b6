"""The site's `psyad:` section."""

import difflib

import pytest

from project import kernel
from support import BIN, run

pytestmark = pytest.mark.engine

LINEAR = """\
module tl_scale_mod
  implicit none
contains
  subroutine tl_scale(n, base, x, y)
    integer, intent(in) :: n
    real, intent(in) :: base(n), x(n)
    real, intent(inout) :: y(n)
    integer :: i
    do i = 1, n
      y(i) = y(i) + FACTOR * base(i) * x(i)
    end do
  end subroutine tl_scale
end module tl_scale_mod
"""


def patch(text, old, new):
    """As LFRic's are: with no header."""
    return "".join(list(difflib.unified_diff(text.splitlines(True), text.replace(old, new).splitlines(True)))[2:])


@pytest.fixture
def linear(project):
    settings = "psyad:\n  tl_scale_mod: {active: [x, y]}\nflags: -DFACTOR=2.0\n"
    return project.write({"src/tl_scale_mod.F90": LINEAR, "site/site.yaml": settings})


@pytest.mark.fresh
def test_the_adjoint_is_psyads_and_passes_its_inner_product_test(linear):
    linear.build()
    run(
        BIN / "psyad",
        "-a",
        "x",
        "y",
        "-oad",
        "ad.f90",
        "-otest",
        "test.f90",
        "out/atl_scale_mod.xu90",
        cwd=linear.root,
        env={"PYTHONHASHSEED": "0"},
    )
    assert linear.text("atl_scale_mod.f90") == (linear / "ad.f90").read_text()
    assert linear.text("atlt_scale_mod.f90") == (linear / "test.f90").read_text()
    run(
        "gfortran",
        "-DFACTOR=2.0",
        "src/tl_scale_mod.F90",
        "out/atl_scale_mod.f90",
        "out/atlt_scale_mod.f90",
        cwd=linear.root,
    )
    assert "PASSED" in run(linear / "a.out").stdout
    linear.build(out="second")
    assert linear.having("cached", "second") == {"tl_scale_mod"} and linear.products("second") == linear.products()


def test_patches_before_and_after_are_tracked_and_a_stale_one_names_its_hunk(linear):
    linear.write({"site/psyad/tl_scale_mod.patch": patch(LINEAR, "FACTOR", "7.0 * FACTOR")}).build()
    adjoint = linear.text("atl_scale_mod.f90")
    assert "7.0" in adjoint or "14.0" in adjoint
    after = patch(adjoint, "implicit none", "implicit none ! patched").replace("\n", "\r\n")
    assert linear.write({"site/psyad/atl_scale_mod.patch": after}).rebuilt() == {"tl_scale_mod"}
    assert "! patched" in linear.text("atl_scale_mod.f90") and "the adjoint's patch changed" in linear.why(
        "tl_scale_mod"
    )
    said = linear.write({"src/tl_scale_mod.F90": LINEAR.replace("FACTOR * base(i)", "base(i)")}).build(status=1).stderr
    assert said.startswith("site/psyad/tl_scale_mod.patch:1: error: hunk 1 no longer applies to tl_scale_mod.F90")
    assert not (linear / "out/atl_scale_mod.f90").exists()


def test_an_lfric_kernel_gets_an_adjoint_and_a_harness_with_its_psy_layer(project):
    text = kernel("tl_double").replace("field(map(1)) + 1.0_r_def", "2.0_r_def * field(map(1))")
    project.write(
        {
            "src/kernel/tl_double_kernel_mod.F90": text,
            "site/site.yaml": "psyad: {tl_double_kernel_mod: {active: field}}",
        }
    )
    project.build()
    assert "call adj_double_code" in project.text("algorithm/atlt_double_alg_mod_psy.f90")
    assert "module adj_double_kernel_mod" in project.text("kernel/atl_double_kernel_mod.f90")


def test_an_active_variable_that_does_not_exist(linear):
    said = (
        linear.write({"site/site.yaml": "psyad: {tl_scale_mod: {active: [x, why]}}\nflags: -DFACTOR=2.0"})
        .build(status=1)
        .stderr
    )
    assert said.startswith("src/tl_scale_mod.F90") and "why" in said and len(said.splitlines()) == 1


def test_a_literal_that_loses_its_kind_is_pointed_out(linear):
    linear.write({"src/tl_scale_mod.F90": LINEAR.replace("FACTOR * base(i) * x(i)", "0.1_8 * (base(i) * x(i) + x(i))")})
    assert "warning: PSyAD wrote 0.1 with no kind, so in single precision" in linear.build().stderr
    assert not linear.write({"src/tl_scale_mod.F90": LINEAR.replace("FACTOR", "0.1")}).build().stderr
