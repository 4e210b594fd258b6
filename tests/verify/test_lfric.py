"""PSy layers: colouring, halos and exchanges, against the kernel's metadata."""

import pytest

from verify.texts import verify_text

KERNEL = """\
module step_kernel_mod
  type, extends(kernel_type) :: step_kernel_type
    type(arg_type) :: meta_args(2) = (/ arg_type(GH_FIELD, GH_REAL, {}), arg_type(GH_FIELD, GH_REAL, GH_READ, W3{}) /)
  contains
    procedure, nopass :: step_code
  end type
contains
  subroutine step_code(nlayers, x, y, sizes, map)
  end subroutine
end module
"""
LAYER = """\
subroutine invoke(x, y)
  use step_kernel_mod, only: step_code
  type(field_type), intent(in) :: x, y
  type(field_proxy_type) :: x_proxy, y_proxy
  type(mesh_type), pointer :: mesh
  type(stencil_dofmap_type), pointer :: stencil
  integer, pointer :: map(:,:), cmap(:,:), sizes(:)
  integer, allocatable :: last(:,:)
  x_proxy = x%get_proxy()
  y_proxy = y%get_proxy()
  mesh => x_proxy%vspace%get_mesh()
  map => x_proxy%vspace%get_whole_dofmap()
  cmap => mesh%get_colour_map()
  last = mesh%get_last_halo_cell_all_colours()
  stencil => y_proxy%vspace%get_stencil_dofmap(STENCIL_CROSS, 2)
  sizes => stencil%get_stencil_sizes()
  {}
  call x_proxy%set_dirty()
end
"""


def cells(last, cell="cell", first=1):
    call = f"call step_code(nlayers, x_proxy%data, y_proxy%data, sizes({cell}), map(:,{cell}))"
    return f"do cell = {first}, {last}\n{call}\nend do\n"


def exchange(depth):
    return f"if (y_proxy%is_dirty(depth={depth})) call y_proxy%halo_exchange(depth={depth})\n"


OMP, COLOURS = "!$omp parallel do\n", "do colour = 1, mesh%get_ncolours()\n"
OWNED, HALO = cells("mesh%get_last_edge_cell()"), cells("mesh%get_last_halo_cell(1)")
COLOURED = cells("last(colour,1)", "cmap(colour,cell)") + "end do\n"
START, FINISH = (f"call y_proxy%halo_exchange_{step}(depth=1)\n" for step in ("start", "finish"))
ZERO = "do df = 1, x_proxy%vspace%get_last_dof_{}()\nx_proxy%data(df) = 0\nend do\ncall x_proxy%set_dirty()\n"
INC, PLAIN, STENCIL = ("GH_INC, W2", ""), ("GH_READWRITE, W3", ""), ("GH_WRITE, W3", ", STENCIL(CROSS)")
CASES = {
    "an increment with no colours": (INC, exchange(1) + OMP + HALO, "violation missing-colouring"),
    "an increment by colours": (INC, exchange(1) + COLOURS + OMP + COLOURED, ""),
    "the colours in parallel": (INC, exchange(1) + OMP + COLOURS + COLOURED, "violation missing-colouring"),
    "no barrier between colours": (
        INC,
        f"!$omp parallel\n{COLOURS}!$omp do\n{COLOURED[:-7]}!$omp end do nowait\nend do\n!$omp end parallel",
        "violation missing-barrier",
    ),
    "a discontinuous field": (PLAIN, OMP + OWNED, ""),
    "a stencil with no exchange": (STENCIL, OWNED, "violation dirty-halo"),
    "a stencil deeper than the exchange": (STENCIL, exchange(1) + OWNED, "violation dirty-halo"),
    "a stencil with its exchange": (STENCIL, exchange(2) + OWNED, ""),
    "made dirty again": (STENCIL, exchange(2) + "call y_proxy%set_dirty()\n" + OWNED, "violation dirty-halo"),
    "owned cells during an exchange": (PLAIN, START + OWNED + FINISH, ""),
    "halo cells during an exchange": (INC, START + HALO + FINISH, "violation missing-wait"),
    "an exchange never finished": (PLAIN, START + OWNED, "violation missing-wait"),
    "stale annexed values": (INC, ZERO.format("owned") + exchange(1) + HALO, "violation dirty-halo"),
    "annexed values that are set": (INC, ZERO.format("annexed") + exchange(1) + HALO, ""),
    "the halo alone": (
        INC,
        cells("mesh%get_last_halo_cell(1)", first="mesh%get_last_edge_cell() + 1"),
        "not-proven dirty-halo",
    ),
    "a depth that is chosen by hand": (
        INC,
        "depth = 1\nif (y_proxy%is_dirty(depth=1)) depth = 0\n" + cells("mesh%get_last_halo_cell(depth)"),
        "not-proven dirty-halo",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_psy_layer(name):
    metadata, body, expected = CASES[name]
    verification = verify_text(LAYER.format(body), find_module={"step_kernel_mod": KERNEL.format(*metadata)}.get)
    assert verification.checked
    assert verification.verdict == (expected.partition(" ")[0] or "safe"), verification.findings
    assert not expected or expected in [f"{each.verdict} {each.check}" for each in verification.findings]


def test_with_no_metadata_nothing_is_called_safe():
    assert verify_text(LAYER.format(OMP + OWNED)).count("safe") == 0
