"""The example's fields stay on the device across its PSy layer, for as long as that leaves them alone on the host."""

import shutil

import pytest

from offload.devices import DEVICES, Model
from support import ROOT, psybuild

FIELD_BYTES = 32 * 32 * 20 * 8
ALGORITHM, FIELDS = "src/algorithm/diffusion_alg_mod.x90", "src/infrastructure/field_mod.f90"


def example(directory, *edits):
    shutil.copytree(ROOT / "example-app/src", directory / "src", ignore=shutil.ignore_patterns("linear"))
    edit(directory, *edits)
    return Model(directory, {})


def edit(directory, *edits):
    for name, old, new in edits:
        text = (directory / name).read_text()
        assert old in text
        (directory / name).write_text(text.replace(old, new))


def crossings(model, device, size=1000):
    """The copies of each step, after checking the answers against a serial build's."""
    short, long = model.run(device, 3), model.run(device, 4)
    shutil.rmtree(model.directory / "run-serial", ignore_errors=True)
    psybuild("build", "--source", "src", "--site", "passthrough", "--out", "outside", cwd=model.directory)
    assert float(long.answers[-1]) == pytest.approx(float(model.serial(4)[-1]), rel=1e-14)
    return tuple(b - a for a, b in zip(short.large(size), long.large(size), strict=True))


@pytest.mark.parametrize("device", DEVICES)
def test_no_field_crosses(device, tmp_path):
    model = example(tmp_path).build(device)
    said = psybuild("report", device, cwd=tmp_path).stdout
    if device == "omp":  # gfortran's OpenMP cannot reach the maps through the fields' pointers
        assert crossings(model, device, FIELD_BYTES // 2) == (0, 0)
        assert "run_model: 12 kernels, no transfer; not counted: what is under invoke_diffuse\n" in said
    else:
        assert crossings(model, device) == (0, 0)
        assert "one pass of this loop of run_model: 12 kernels, no transfer\n" in said


def test_no_field_crosses_if_the_model_is_a_library(tmp_path):
    """As in the example's CMake and Meson builds, where the program is another target."""
    model = example(tmp_path)
    (tmp_path / "outside").mkdir()
    (tmp_path / "src/driver/drizzle.f90").rename(tmp_path / "outside/drizzle.f90")
    assert crossings(model.build("acc"), "acc", FIELD_BYTES // 2) == (0, 0)
    assert (
        "one pass of this loop of run_model: 12 kernels, no transfer" in psybuild("report", "acc", cwd=tmp_path).stdout
    )


def test_the_plan_follows_an_edit_that_makes_the_layer_use_a_field_on_the_host(tmp_path):
    model = example(tmp_path)
    model.annotate("acc")
    assert "field%data" in model.text("acc", "model_mod")
    assert "17 up to date" in model.annotate("acc").stdout + model.annotate("acc").stderr
    edit(
        tmp_path,
        (
            ALGORITHM,
            "inc_X_plus_bY(",
            "setval_random(laplacian), inc_a_times_X(0.0_r_def, laplacian), &\ninc_X_plus_bY(",
        ),
    )
    assert min(crossings(model.build("acc"), "acc", FIELD_BYTES)) > 0


def test_a_halo_exchange_moves_only_what_it_uses(tmp_path):
    exchange = "    self%clean_depth = depth\n    if (self%data(1) > 0) self%data(2:3) = self%data(3:2:-1)\n"
    model = example(tmp_path, (FIELDS, "    self%clean_depth = depth\n", exchange)).build("acc")
    assert crossings(model, "acc") == (0, 0)
    assert crossings(model, "acc", 8)[1] > 0


def test_a_component_stays_private_if_an_extension_has_its_name(tmp_path):
    other = "  type, extends(field_proxy_type) :: wider\n  contains\n    procedure, nopass :: vspace => initialise\n"
    unrelated = other.replace("field_proxy_type", "base").replace("  type,", "  type base\n  end type\n  type,")
    model = example(tmp_path, (FIELDS, "\ncontains\n", f"\n{unrelated}  end type\ncontains\n"))
    model.annotate("acc")
    text = model.text("acc", "field_mod")
    assert "allocatable, public :: data" in text and "public :: vspace" not in text


@pytest.mark.parametrize("site", ["cpu-openmp", "gpu-openmp"])
def test_random_numbers_are_drawn_in_order(site, tmp_path):
    example(tmp_path, (ALGORITHM, "setval_c(laplacian, 0.0_r_def)", "setval_random(laplacian)"))
    psybuild(
        "build", "--source", "src", "--site", site, "--out", "out", "--foreground", "diffusion_alg_mod", cwd=tmp_path
    )
    before, _, after = (tmp_path / "out/algorithm/diffusion_alg_mod_psy.f90").read_text().partition("RANDOM_NUMBER")
    assert "!$omp" not in before and "!$omp" in after
