"""A user's project for tests of `psybuild build`: sources in src/, a site in site/, and a cache of its own."""

import json
import os
import subprocess
from pathlib import Path

from support import BIN, FRESH, need, psybuild, write

THREAD = """\
from psyclone.psyir.nodes import Loop
from psyclone.psyir.transformations import OMPLoopTrans, TransformationError


def trans(psyir):
    for loop in psyir.walk(Loop):
        try:
            OMPLoopTrans(omp_directive="paralleldo", omp_schedule="static").apply(loop)
        except TransformationError:
            pass
"""


def routine(name, value="1.0", before=""):
    """A module whose one loop is on line 7, if nothing comes before."""
    return f"""\
{before}module {name}_mod
contains
  subroutine {name}(x, n)
    integer, intent(in) :: n
    real, intent(inout) :: x(n)
    integer :: i
    do i = 1, n
      x(i) = {value}
    end do
  end subroutine
end module
"""


def stamp(expression, before=""):
    """A script that writes the value of a Python expression into the Fortran, as a comment."""
    return f"""\
import os
{before}

def trans(psyir):
    psyir.children[0].preceding_comment = "stamp " + str({expression})
"""


def kernel(name, access="GH_READWRITE", space="W3", before=""):
    return f"""\
{before}module {name}_kernel_mod
  use argument_mod
  use constants_mod
  use fs_continuity_mod
  use kernel_mod
  implicit none
  type, public, extends(kernel_type) :: {name}_kernel_type
    type(arg_type) :: meta_args(1) = (/ arg_type(GH_FIELD, GH_REAL, {access}, {space}) /)
    integer :: operates_on = CELL_COLUMN
  contains
    procedure, nopass :: {name}_code
  end type
contains
  subroutine {name}_code(nlayers, field, ndf, undf, map)
    integer(kind=i_def), intent(in) :: nlayers, ndf, undf
    real(kind=r_def), intent(inout) :: field(undf)
    integer(kind=i_def), intent(in) :: map(ndf)
    field(map(1)) = field(map(1)) + 1.0_r_def
  end subroutine
end module
"""


def algorithm(name, kernel):
    return f"""\
module {name}_mod
  use field_mod, only: field_type
  use {kernel}_kernel_mod, only: {kernel}_kernel_type
contains
  subroutine {name}(field)
    type(field_type), intent(inout) :: field
    call invoke(setval_c(field, 0.0_r_def), {kernel}_kernel_type(field))
  end subroutine
end module
"""


class Project:
    def __init__(self, root, cache=None):
        need("gfortran")
        self.root = Path(root)
        self.cache = cache or self.root.parent / "cache"
        for directory in ("src", "site"):
            (self.root / directory).mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.root / name

    def write(self, tree):
        write(self.root, tree)
        return self

    def run(self, *arguments, env=None, **options):
        environment = {"PSYBUILD_CACHE_DIR": str(self.cache), **(env or {})}
        return psybuild(*arguments, cwd=self.root, env=environment, **options)

    def build(self, *more, out="out", **options):
        return self.run(*_arguments(more, out), **options)

    def start(self, *more, out="out", env=None, **options):
        """A build that the test will interfere with, so a process of its own."""
        environment = {**os.environ, "PSYBUILD_CACHE_DIR": str(self.cache), **FRESH, **(env or {})}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        words = [BIN / "psybuild", *_arguments(more, out)]
        return subprocess.Popen(words, cwd=self.root, env=environment, **streams | options)

    def statuses(self, out="out"):
        """By the source's stem."""
        files = json.loads((self / out / "psybuild.json").read_text())["files"]
        return {Path(file["source"]).stem: file["status"] for file in files}

    def having(self, status, out="out"):
        return {stem for stem, each in self.statuses(out).items() if each == status}

    def rebuilt(self, *more, **options):
        """Build, and give the files that were not up to date."""
        self.build(*more, **options)
        return set(self.statuses()) - self.having("up-to-date")

    def text(self, name, out="out"):
        return (self / out / name).read_text()

    def record(self, base, out="out"):
        return json.loads(self.text(f"{base}.opt.json", out))

    def why(self, stem):
        return self.run("explain", stem, "--out", "out").stdout

    def products(self, out="out"):
        """Every file that a build leaves for others, but for its summary."""
        paths = {str(path.relative_to(self / out)): path for path in (self / out).rglob("*") if path.is_file()}
        return {name: path.read_bytes() for name, path in paths.items() if not name.startswith((".psyb", "psybuild."))}

    def assert_equals_a_clean_build(self, *more, out="out", **options):
        clean = f"clean-{len(list(self.root.glob('clean-*')))}"
        self.build(*more, "--no-cache", out=clean, **options)
        assert self.products(out) == self.products(clean)


def _arguments(more, out):
    return ["build", "--source", "src", "--site", "site", "--out", out, *more]
