"""Small projects of other shapes than the example's."""

from support import ROOT, snippets, write

THREAD_ALL = """\
from psyclone.psyir.nodes import Loop
from psyclone.psyir.transformations import OMPLoopTrans

def trans(psyir):
    for loop in psyir.walk(Loop, stop_type=Loop):
        OMPLoopTrans(omp_directive="paralleldo").apply(loop)
"""
OPENMP = "compilers:\n  gnu: {flags: [-fopenmp]}\n  llvm: {flags: [-fopenmp]}\n"


def filler(name, value, uses=""):
    """A module whose subroutine `name` fills an array with `value`."""
    return f"""\
module {name}_mod
  {uses}
  implicit none
contains
  subroutine {name}(a)
    integer, intent(out) :: a(4)
    integer :: i
    do i = 1, 4
      a(i) = {value}
    end do
  end subroutine {name}
end module {name}_mod
"""


def printer(*names):
    """A program that prints what each filler gives."""
    uses = "".join(f"  use {name}_mod\n" for name in names)
    calls = "".join(f"  call {name}(a)\n  print '(i0)', a(4)\n" for name in names)
    return f"program show\n{uses}  integer :: a(4)\n{calls}end program show\n"


def meson_plan(name, root="src"):
    """The shipped lines, changed as they say."""
    lines = (ROOT / "rules/meson/meson.build").read_text()
    return lines.replace("model", name).replace("--source=src", f"--source={root}")


def one_library(directory, sources, site=OPENMP):
    """`sources` are under src/. The program `show` calls the filler `fill`."""
    listed = [f"src/{name}" for name in sources if name.lower().endswith(("90", ".f"))]
    cmake = f"""\
cmake_minimum_required(VERSION 3.20)
project(small LANGUAGES Fortran)
find_package(PsyBuild CONFIG REQUIRED)
add_library(model {" ".join(f"[[{name}]]" for name in listed)})
psybuild_transform(model SOURCE_ROOT src)
add_executable(show src/show.f90)
target_link_libraries(show PRIVATE model)
"""
    quoted = ", ".join(f"'''{name}'''" for name in listed)
    meson = f"""\
project('small', 'fortran')
sources = [{quoted}]
{meson_plan("model")}
model = static_library('model', fortran, fortran_args: plan['flags'].split())
executable('show', 'src/show.f90', link_with: model, link_args: plan['link_flags'].split())
"""
    make = snippets("make.md", "make")[0].replace("heat:", "$(PSYBUILD_BUILD_DIR)/show:")
    write(directory / "src", {"show.f90": printer("fill"), **sources})
    write(directory / "optimisation/my-site", {"site.yaml": site, "transmute/global.py": THREAD_ALL})
    options = snippets("meson.md", "meson")[1]
    write(directory, {"CMakeLists.txt": cmake, "meson.build": meson, "meson.options": options, "Makefile": make})
    return directory
