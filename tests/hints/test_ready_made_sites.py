"""Each shipped site gives the unoptimised answers. Offloaded code runs here on the host, and in offload/ on devices."""

import json
import shutil

import pytest

from benchmarks.tracer_advection import SOURCE
from hints.driving import Built
from support import ROOT, need, psybuild, run, write

OPENING = {
    "passthrough": None,
    "cpu-openmp": "!$omp parallel",
    "gpu-openacc": "!$acc parallel",
    "gpu-openmp": "!$omp target",
    "cluster-example": "!$omp parallel",
}
SETTINGS = {"JPI": "20", "JPJ": "17", "JPK": "9", "IT": "3", "OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": "3"}
MODEL = (
    "constants_mod argument_mod fs_continuity_mod kernel_mod mesh_mod function_space_mod field_mod "
    "laplacian_kernel_mod diffusion_alg_mod_psy diffusion_alg_mod condensation_mod mix_mod radiation_mod rain_mod "
    "surface_mod water_mod model_mod drizzle"
)


def build_and_run(directory, site):
    """What the example and the tracer-advection benchmark compute."""
    shutil.copytree(ROOT / "example-app/src", directory / "src")
    shutil.copy(SOURCE, directory / "src")
    options = ["--site", site, "--fc", need("gfortran"), "--out", "out", "--verify", "error", "-j", 1]
    psybuild("build", "--source", "src", *options, cwd=directory)
    flags = json.loads((directory / "out/psybuild.json").read_text())["flags"]
    files = {path.stem: path for root in ("src", "out") for path in (directory / root).rglob("*.[fF]90")}
    compile_ = [need("gfortran"), *flags, "-O0", "-ffree-line-length-none"]
    run(*compile_, *(files[stem] for stem in MODEL.split()), "-o", "drizzle", cwd=directory)
    run(*compile_, files["tra_adv"], "-o", "tra_adv", cwd=directory)
    run("./tra_adv", cwd=directory, env=SETTINGS)
    forecast = run("./drizzle", 12, cwd=directory, env=SETTINGS).stdout.partition("rainfall")[2]
    return forecast, (directory / "output.dat").read_text()


@pytest.fixture(scope="module")
def unoptimised(tmp_path_factory):
    directory = tmp_path_factory.mktemp("unoptimised")
    write(directory, {"none/site.yaml": "psykal: {api: lfric}"})
    return build_and_run(directory, "none")


def test_every_shipped_site_is_tested():
    assert {path.name for path in (ROOT / "site-configs").iterdir()} == set(OPENING)


@pytest.mark.parametrize("site", OPENING)
def test_a_site_optimises_both_modes_and_keeps_the_answers(site, tmp_path, unoptimised):
    assert build_and_run(tmp_path, site) == unoptimised and "checksum" in unoptimised[0]
    built = Built(tmp_path / "out")
    optimised = ("tra_adv", "physics/mix_mod", "physics/rain_mod", "algorithm/diffusion_alg_mod_psy")
    for name in optimised:
        assert OPENING[site] in built.text(name) if OPENING[site] else "!$" not in built.text(name)
    verdicts = psybuild("verify", *(f"out/{name}.f90" for name in optimised), cwd=tmp_path)
    assert "0 violations" in verdicts.stdout + verdicts.stderr

    surface = built.text("physics/surface_mod")
    is_kept = "!$omp parallel do private(i, gain)" in surface and surface.count("!$") == 1
    assert is_kept != site.startswith("gpu"), "its own directive is kept, unless the loop becomes a kernel"
    assert "!$" not in built.text("kernel/laplacian_kernel_mod")
