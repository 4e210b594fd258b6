"""Hints for PSy layers, run on the example's one-rank stand-in for LFRic."""

import re

import pytest

from hints.driving import FLAGS, WORST_ORDER, Built, build
from support import ROOT, need, run, write

pytestmark = pytest.mark.engine

SOURCE = ROOT / "example-app/src"
ORDER = ("constants", "argument", "fs_continuity", "kernel", "mesh", "function_space", "field")
EXCHANGE = "procedure :: halo_exchange => set_clean"
SPLIT_EXCHANGE = "\n".join(EXCHANGE.replace(" =>", f"{part} =>") for part in ("", "_start", "_finish"))
SCALAR = """module scalar_mod
use constants_mod
type scalar_type
  real(r_def) :: value
contains
  procedure :: get_sum
end type
contains
real(r_def) function get_sum(self)
  class(scalar_type) :: self
  get_sum = self%value
end function
end module
"""
ALGORITHM = """module {name}_mod
use constants_mod, only: r_def
use field_mod, only: field_type
use laplacian_kernel_mod, only: laplacian_kernel_type
implicit none
contains
subroutine {name}(f, g, h, total)
  type(field_type), intent(inout) :: f, g, h
  real(r_def), intent(out) :: total
  call invoke(name="Smooth", setval_c(g, 0.0_r_def), inc_a_times_X(2.0_r_def, h), &
              laplacian_kernel_type(g, f), laplacian_kernel_type(h, g))
  call invoke(name="measure", inc_X_plus_Y(f, g), inc_X_plus_Y(h, f), X_innerproduct_X(total, h))
end subroutine
end module
"""
DRIVER = """{uses}
use field_mod
use function_space_mod
use mesh_mod
type(mesh_type), target :: mesh
type(function_space_type), target :: space
type(field_type) :: f, g, h
real(8) :: values(6, 4, 3), total
mesh = periodic_mesh(6, 4, 2)
space = corner_space(mesh)
call f%initialise(space); call g%initialise(space); call h%initialise(space)
{calls}
end
"""
CALL = """values = reshape([(36 * mod(i * i, 17), i = 1, 72)], shape(values))
call f%set_values(values); call h%set_values(values)
call {name}(f, g, h, total); call h%get_values(values)
print *, '{name}', total, sum(values * reshape([(i, i = 1, 72)], shape(values)))
"""

PLANS = {
    "plain": "[]",
    "threads": "- {at: invokes, hints: [parallel, colour]}",
    "uncoloured": "- {at: kernels, hints: [parallel]}",
    "sums": "- {at: {invokes: MEASURE}, hints: [parallel, reductions, region]}",
    "same_sums": "- {at: {builtins: x_inner*}, hints: [parallel, {reductions: {reproducible: true}}]}",
    "fused": "- {at: invokes, hints: [fuse]}",
    "overlapped": "- {at: {invokes: smooth}, hints: [asynchronous]}",
    "everything": """
- {at: invokes, hints: [parallel, asynchronous, region, colour, fuse, reductions, inline]}
- {at: {builtins: setval_c}, hints: [{redundant: 1}]}""",
    "acc": "- {at: {kernels: laplacian_kernel_type}, hints: [{offload: acc}, colour]}",
    "omp": "- {at: invokes, hints: [{offload: omp}, colour]}",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("algorithms")
    tree = {f"src/{name}.x90": ALGORITHM.format(name=name) for name in PLANS}
    tree |= {f"site/psykal/{name}.yaml": text for name, text in PLANS.items()}
    tree |= {f"src/{name}_mod.f90": (SOURCE / f"infrastructure/{name}_mod.f90").read_text() for name in ORDER}
    tree["src/idle.x90"] = "module idle\ncontains\nsubroutine rest\nend subroutine\nend module\n"
    tree["site/psykal/global.yaml"] = PLANS["everything"]
    tree["src/laplacian_kernel_mod.F90"] = (SOURCE / "kernel/laplacian_kernel_mod.F90").read_text()
    build(directory, tree | {"site/site.yaml": "psykal: {api: lfric}"}, "--verify", "error")
    return Built(directory / "out")


def test_every_plan_gives_the_answers_of_the_plain_layer(built):
    sources = built.out.parent / "src"
    parts = [(sources / f"{name}_mod.f90").read_text().replace(EXCHANGE, SPLIT_EXCHANGE) for name in ORDER]
    parts += [SCALAR, (sources / "laplacian_kernel_mod.F90").read_text()]
    parts += [built.text(name + suffix) for name in PLANS for suffix in ("_psy", "")]
    uses, calls = ("\n".join(each.format(name=name) for name in PLANS) for each in ("use {name}_mod", CALL))
    write(built.out, {"all.F90": "\n".join([*parts, DRIVER.format(uses=uses, calls=calls)])})
    run(need("gcc"), "-c", WORST_ORDER, cwd=built.out)
    run(need("gfortran"), *FLAGS, "all.F90", "worst_order.o", "-o", "all", cwd=built.out)
    results = {name: values for name, *values in map(str.split, run("./all", cwd=built.out).stdout.splitlines())}
    assert results == dict.fromkeys(PLANS, results["plain"]) and float(results["plain"][0]) > 0


def test_an_algorithm_may_have_no_invoke(built):
    assert "invokes() matches nothing" in built.record("idle")["notes"][0]["text"]


def test_loops_are_coloured_before_they_are_threaded(built):
    assert built.outline("threads_psy").count("colour | parallel private(cell) | do | cell | end parallel") == 2
    assert "!$" not in built.text("uncoloured_psy")
    assert "the hint colour would allow it" in built.refusals("uncoloured")


def test_sums_stay_serial_until_a_hint_allows_them(built):
    assert "the hint reductions would allow" in built.refusals("threads")
    assert built.outline("sums_psy").endswith(
        "cell | parallel private(df) | do | df | do | df | end parallel"
        " | parallel private(df) | do reduction(+: total) | df | end parallel"
    )
    assert "reduction(" not in built.text("same_sums_psy")
    assert built.outline("same_sums_psy").endswith("do | df | end parallel | th_idx")


def test_only_loops_on_one_space_are_fused(built):
    assert built.outline("fused_psy").startswith("df | df | ") and built.outline("fused_psy").endswith("cell | df")
    assert "no field in common" in built.refusals("fused")


def test_an_exchange_starts_once_its_field_is_ready(built):
    assert built.outline("overlapped_psy").startswith(
        "f_proxy%halo_exchange_start | df | g_proxy%halo_exchange_start | df | h_proxy%halo_exchange_start | "
        "g_proxy%halo_exchange_finish | f_proxy%halo_exchange_finish | cell"
    )


def test_hints_are_applied_in_the_order_that_psyclone_needs(built):
    names = list(dict.fromkeys(each["name"] for each in built.entries("everything", "applied")))
    assert names == ["redundant", "fuse", "inline", "colour", "asynchronous", "parallel", "region"]
    assert built.outline("everything_psy").count("g_proxy%halo_exchange_start") == 1, "redundant saves the other"
    assert "parallel private(cell,colour) | colour | do | cell | end parallel" in built.outline("everything_psy")


def test_a_kernel_goes_to_the_device_with_its_data(built):
    arrays = "cmap,f_data,last_halo_cell_all_colours,map_w0"
    assert f"exchange | data copyin({arrays}) copy(g_data) | colour | parallel present(" in built.outline("acc_psy")
    assert re.search(r"exchange \| target data map\(to: cmap.* \| colour \| target \| teams", built.outline("omp_psy"))
    assert built.outline("acc_psy").endswith("routine seq | corner | k")
    assert built.outline("omp_psy").endswith("declare target | corner | k")
