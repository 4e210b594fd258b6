"""Under each build system, the site's flag wakes nothing and overflows no stack."""

import pytest

from annotate.test_fronts import BUILDS, SOURCES
from fronts.driving import Build, edit
from support import write

MAIN = """program p
  real, save :: x(10)
  k = 1
  !$ k = k + 10
  call legacy(k)
  x = 0
  call show(x + k)
contains
  subroutine show(a)
    real :: a(*)
    print '(i0)', nint(a(10))
  end subroutine
end program
"""
LEGACY = "      subroutine legacy(k)\nc$    k = k + 100\n#ifdef _OPENMP\n      k = k + 1000\n#endif\n      end\n"


@pytest.mark.parametrize("front", ["ninja", "makefiles", "meson", "make"])
def test_an_excluded_file_stays_asleep_and_a_large_temporary_gets_its_flag(front, tmp_path):
    builds = {name: text.replace("cpu-openmp", "mine") for name, text in BUILDS.items()}
    sources = dict(zip(SOURCES, (MAIN, LEGACY, "      subroutine unused\n      end\n"), strict=True))
    site = {"optimisation/mine/site.yaml": "extends: cpu-openmp\ntransmute: {exclude: [sweep]}\n"}
    write(tmp_path, sources | builds | site)
    build = Build(front, tmp_path)
    build.configure()
    assert "max-stack-var-size" not in build.make()
    assert build.output("model") == "1\n"

    edit(tmp_path / "src/main.f90", "x(10)", "x(4000000)")
    assert "max-stack-var-size" in build.make()
    assert build.output("model") == "1\n"
    build.make()
    assert not build.compiled
