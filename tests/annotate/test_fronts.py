"""cpu-openmp under each build system, on fixed and free form together."""

import pytest

from fronts.driving import Build, edit
from support import ROOT, write

SOURCES = {
    "src/main.f90": "real, save :: a(500, 500)\ncall sweep(500, a)\nprint '(f9.1)', a(500, 3)\nend\n",
    "src/sweep.F": """#define FIRST 1
      SUBROUTINE SWEEP(N, A)                                            SWE00010
      REAL A(N, N)
      DO 10 J = FIRST, N
      CALL COLUMN(N,
     &   A(1, J), J)
   10 CONTINUE
      END
""",
    "src/column.f": """      SUBROUTINE COLUMN(N, X, J)
C     A comment that a preprocessor wouldn't like /*
      REAL X(N)
      COMMON /CALLS/ K
      DO 10 I = 1, N
      X(I) = I * J
   10 CONTINUE
      END
""",
}
LISTED = " ".join(SOURCES)
BUILDS = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p Fortran)\n"
    "find_package(PsyBuild CONFIG REQUIRED)\n"
    f"add_executable(model {LISTED})\npsybuild_transform(model SITE cpu-openmp SOURCE_ROOT src)\n",
    "meson.build": f"project('p', 'fortran')\nsources = {list(SOURCES)}\n"
    f"{(ROOT / 'rules/meson/meson.build').read_text()}"
    "executable('model', fortran, fortran_args: plan['flags'].split(), link_args: plan['link_flags'].split())\n",
    "meson.options": (ROOT / "rules/meson/meson.options").read_text().replace("workstation", "cpu-openmp"),
    "Makefile": "PSYBUILD_SITE := cpu-openmp\nPSYBUILD_SOURCE_ROOT := src\ninclude $(shell psybuild rules make)\n"
    "build/model: $(PSYBUILD_OBJECTS)\n\t$(FC) $(PSYBUILD_LINK_FLAGS) -o $@ $^\n",
}


@pytest.mark.parametrize(
    ("front", "fc"),
    [
        ("ninja", "gfortran"),
        ("makefiles", "gfortran"),
        ("meson", "gfortran"),
        ("make", "gfortran"),
        ("ninja", "flang-22"),
        ("make", "flang-22"),
    ],
)
def test_a_callee_decides_what_its_caller_gets(front, fc, tmp_path):
    write(tmp_path, SOURCES | BUILDS)
    build = Build(front, tmp_path, fc)
    build.configure()
    assert "warning" not in build.make().lower()
    assert build.output("model").split() == ["1500.0"] and "!$omp" in build.generated("sweep.f*")
    edit(tmp_path / "src/column.f", "      END", "      K = K + 1\n      END")
    build.make()
    assert build.output("model").split() == ["1500.0"] and "!$omp" not in build.generated("sweep.f*")
