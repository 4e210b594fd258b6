"""Gives the threads the main thread's floating-point modes, such as rounding and flush-to-zero, before each fork.

Each thread has modes of its own, and gfortran's threads keep those that they were created with. A helper at the end of
the file compares the modes with those that the threads were last given, so the usual cost is one call of `fegetenv`.
"""

import os
from dataclasses import dataclass

from psybuild.cache.digests import digest_of
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.tree import Node
from psybuild.threads.safeguards.code import SafeguardCode, openmp_only
from psybuild.transform.copies import Copier
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source

_BINDS_TO_C = 2003
_DISLIKES_COMMON = 2018

_DECLARATIONS = """\
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  interface
    integer(c_int) function fegetenv(psy_modes) bind(c)
      import :: c_int
      integer(c_int), intent(inout) :: psy_modes(*)
    end function fegetenv
    integer(c_int) function fesetenv(psy_modes) bind(c)
      import :: c_int
      integer(c_int), intent(in) :: psy_modes(*)
    end function fesetenv
  end interface
  integer(c_int) :: psy_modes(32), status"""
# All the files of a program share this record of what the threads have.
_RECORD = """\
  integer(c_int) :: psy_given(32)
  common /psy_thread_modes/ psy_given
!$omp threadprivate(/psy_thread_modes/)"""
_READ = "  psy_modes = 0\n  status = fegetenv(psy_modes)"
_SKIP_IF_GIVEN = "  if (all(psy_modes == psy_given)) return\n  psy_given = psy_modes"
_SHARE = "!$omp parallel default(shared) private(status)\n  status = fesetenv(psy_modes)\n!$omp end parallel"


@dataclass(frozen=True)
class SharedModes:
    loop: Loop

    def code(self, source: Source, copier: Copier) -> SafeguardCode:
        if source.compilation.standard < _BINDS_TO_C or not source.place_to_declare(self.loop.routine):
            raise Unwritable
        name = _name(source)
        interface = f"interface\n  subroutine {name}()\n  end subroutine\nend interface"
        return SafeguardCode([interface], before_fork=openmp_only(source, self.loop.first, [f"call {name}()"]))


def _name(source: Source) -> str:
    """A name that no other file of the program has."""
    return f"psy_share_modes_{digest_of([os.path.basename(source.file), source.units[0].name])[:8]}"


def helper(source: Source) -> list[Node]:
    """The routine that `SharedModes` calls."""
    compilation = source.compilation
    name = _name(source)
    if compilation.standard >= _DISLIKES_COMMON and not compilation.extensions:
        parts = [_DECLARATIONS, _READ, _SHARE]
    else:
        parts = [_DECLARATIONS, _RECORD, _READ, _SKIP_IF_GIVEN, _SHARE]
    text = "\n".join([f"subroutine {name}()", *parts, f"end subroutine {name}"])
    return openmp_only(source, source.units[-1].end_line, text.split("\n"))
