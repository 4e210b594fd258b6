"""An LFRic kernel's adjoint, and its test algorithm in a driver of the project's own."""

import pytest

from fronts.driving import Build, edit, example
from support import snippets, write

KERNEL = """\
module tl_shift_kernel_mod
  use argument_mod, only: arg_type, CELL_COLUMN, GH_FIELD, GH_INC, GH_READ, GH_REAL
  use constants_mod, only: i_def, r_def
  use fs_continuity_mod, only: W0
  use kernel_mod, only: kernel_type
  implicit none
  type, public, extends(kernel_type) :: tl_shift_kernel_type
    type(arg_type) :: meta_args(2) = (/ arg_type(GH_FIELD, GH_REAL, GH_INC, W0), &
                                        arg_type(GH_FIELD, GH_REAL, GH_READ, W0) /)
    integer :: operates_on = CELL_COLUMN
  contains
    procedure, nopass :: tl_shift_code
  end type tl_shift_kernel_type
contains
  subroutine tl_shift_code(nlayers, shift, field, ndf, undf, map)
    integer(kind=i_def), intent(in) :: nlayers, ndf, undf
    real(kind=r_def), dimension(undf), intent(inout) :: shift
    real(kind=r_def), dimension(undf), intent(in) :: field
    integer(kind=i_def), dimension(ndf), intent(in) :: map
    shift(map(1)) = shift(map(1)) + field(map(2))
  end subroutine tl_shift_code
end module tl_shift_kernel_mod
"""
# What PSyAD's test algorithms use of LFRic, beyond the example's library.
LFRIC = {
    "finite_element_config_mod": "integer :: element_order_h = 0, element_order_v = 0",
    "setop_random_kernel_mod": "type setop_random_kernel_type\nend type",
    "log_mod": """\
integer :: log_level_error = 2, log_level_info = 1
character(200) :: log_scratch_space
contains
subroutine log_event(text, level)
  character(*) :: text
  print *, text
end subroutine""",
    "scalar_mod": """\
type scalar_type
  double precision :: value
contains
  procedure :: get_sum
end type
contains
double precision function get_sum(self)
  class(scalar_type) :: self
  get_sum = self%value
end function""",
    "function_space_collection_mod": """\
use function_space_mod
use mesh_mod
type collection_type
contains
  procedure, nopass :: get_fs
end type
type(collection_type) :: function_space_collection
contains
function get_fs(mesh, horizontal, vertical, which)
  type(mesh_type), pointer :: mesh
  integer :: horizontal, vertical, which
  type(function_space_type), pointer :: get_fs
  allocate(get_fs, source=corner_space(mesh))
end function""",
}
DRIVER = """\
use atlt_shift_alg_mod
use mesh_mod
type(mesh_type), pointer :: mesh
allocate(mesh, source=periodic_mesh(4, 4, 2))
call atlt_shift_alg(mesh)
end
"""


@pytest.mark.parametrize("front", ["makefiles", "meson", "make"])
def test_the_harness_runs_in_the_projects_own_driver(front, tmp_path):
    source = example(tmp_path / "app")
    added = {f"src/{name}.f90": f"module {name}\n{body}\nend module\n" for name, body in LFRIC.items()}
    added["src/kernel/tl_shift_kernel_mod.F90"] = KERNEL
    write(source, added | {"src/driver/drizzle.f90": DRIVER})
    field = source / "src/infrastructure/field_mod.f90"
    edit(field, "(self, vector_space)", "(self, vector_space, name)\n    character(*), optional :: name")
    settings = source / "optimisation/workstation/site.yaml"
    edit(settings, "tl_mix_mod: {active: [tracer, mixing, flux]}", "tl_shift_kernel_mod: {active: [shift, field]}")
    edit(settings, "-O3", "-O0")
    edit(
        source / "CMakeLists.txt",
        "ADJOINT_TESTS)",
        f"HARNESS_TARGET drizzle)\ntarget_sources(model PRIVATE {' '.join(added)})",
    )
    edit(source / "meson.build", "sources = [", f"sources = [{str(list(added))[1:-1]},")
    edit(source / "meson.build", "test('drizzle'", snippets("meson.md", "meson")[3] + "test('drizzle'")
    edit(source / "meson.build", "drizzle.f90', link", "drizzle.f90', harnesses, link_args: '-fopenmp', link")
    edit(
        source / "Makefile",
        "/drizzle: $(PSYBUILD_OBJECTS)",
        "/drizzle: $(PSYBUILD_OBJECTS) $(PSYBUILD_HARNESS_OBJECTS)",
    )
    build = Build(front, source)
    build.configure()
    build.make()
    assert "PASSED tl_shift_kernel_type" in build.output("drizzle")
    assert "!$omp" in build.generated("atlt_shift_alg_mod_psy.f90")
