"""One routine to analyse, with no compiler and no files."""

from psybuild.fortran import statements as s
from psybuild.program.linked.build import Texts

MODULE = """\
module m
type box
  integer :: status
  real, allocatable :: held(:)
end type
{module}
contains
subroutine work(n, a, b, flag)
integer :: n
real :: a(n), b(n)
logical :: flag
integer :: i, j, k
real :: t
{body}
end subroutine
{procedures}
end module
"""


def routine(body, module="", procedures=""):
    """The scope of `work`."""
    build = Texts({"m.f90": (MODULE.format(body=body, module=module, procedures=procedures), False)}).build()
    return build.in_file("m.f90", lambda program: program.routine("m.f90#m.work"))


def marked(scope):
    """The outermost statement on the line that ends with `! here`."""
    text, _ = scope.program.others.files.read("m.f90")
    (number,) = (n for n, line in enumerate(text.splitlines(), 1) if line.endswith("! here"))
    return next(x for x in s.walk(scope.unit.body) if x.line == number and not isinstance(x, s.Label))
