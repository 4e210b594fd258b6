"""Unedited models give their serial answers on devices with their own memory, and no field crosses in a plain step."""

import os
import re
from pathlib import Path

import pytest

from benchmarks.tracer_advection import SOURCE
from offload.devices import Model, in_order
from support import psybuild, run

LIBRARY = "subroutine library_spread(a, n)\nreal(8) :: a(n)\na = a / 2\nend subroutine\n"


def own_model(name, directory):
    sources = {f"src/{path.name}": path.read_text() for path in (Path(__file__).with_name("models") / name).iterdir()}
    return Model(directory, sources | {"outside/library.f90": LIBRARY})


# gfortran's OpenMP cannot map the components of tiles, so there they are only right.
@pytest.mark.parametrize(
    ("name", "device"), [("tiles", "flang"), ("tiles", "acc"), *(("channel", each) for each in ("flang", "acc", "omp"))]
)
def test_fields_stay_on_the_device(name, device, tmp_path):
    model = own_model(name, tmp_path).build(device)
    short, long = model.run(device, 3), model.run(device, 7)
    assert (short.answers, long.answers) == (model.serial(3), model.serial(7))
    assert short.large() == long.large() and min(short.large()) > 0
    assert not [each for record in model.records(device) for each in record["findings"]]


def test_tiles_are_right_where_they_cannot_stay(tmp_path):
    model = own_model("tiles", tmp_path).build("omp")
    assert model.run("omp", 3).answers == model.serial(3)
    said = psybuild("report", "omp", cwd=tmp_path).stdout
    assert "the kernel copies it, as it may be used by what is called, at driver.f90:23" in said


def test_tracer_advection(tmp_path):
    model = Model(tmp_path, {"src/tra_adv.F90": SOURCE.read_text()}).build("flang")
    sizes = {"JPI": "20", "JPJ": "17", "JPK": "9"}
    counts = [model.run("flang", env=sizes | {"IT": steps}).large() for steps in ("1", "3")]
    model.serial(env=sizes | {"IT": "3"})
    serial, ours = ((tmp_path / f"run-{each}/output.dat").read_text().split() for each in ("serial", "flang"))
    assert list(map(float, ours)) == pytest.approx(list(map(float, serial)), rel=1e-15, abs=0)
    assert counts[0] == counts[1] and counts[0][1] == 1, "only the result comes back"
    assert re.search(
        r"teams distribute private.*\n.*jk = .*\n.*zdt  = 1\n.*parallel do collapse\(2\)",
        model.text("flang", "tra_adv"),
    )


def test_a_missing_update_changes_the_answers_and_the_verifier_sees_it(tmp_path):
    model = own_model("channel", tmp_path).build("acc")
    path, sources = tmp_path / "acc/transport.f90", [each.name for each in (tmp_path / "acc").glob("*.f90")]
    assert "stale" not in psybuild("verify", *sources, cwd=tmp_path / "acc").stdout
    path.write_text(re.sub(r"!\$acc update.*psy_speed.*(&\n.*)?", "", path.read_text()))
    model.link("acc")
    assert model.run("acc", 3).answers != model.serial(3)
    assert "[stale-on-host]" in psybuild("verify", *sources, cwd=tmp_path / "acc", status=None).stdout


@pytest.mark.parametrize(("device", "flag"), [("acc", "-fopenacc"), ("omp", "-fopenmp")])
def test_it_compiles_for_nvidia(device, flag, tmp_path):
    """GPU_FC names a gfortran with its flags for the device. Installing one would change every other test's."""
    if not os.environ.get("GPU_FC"):
        pytest.skip("GPU_FC names no offloading compiler")
    for name in ("tiles", "channel"):
        own_model(name, tmp_path / name).annotate(device)
        sources = in_order([*(tmp_path / name / device).glob("*.f90"), tmp_path / name / "outside/library.f90"])
        run(*os.environ["GPU_FC"].split(), flag, "-O2", *sources, cwd=tmp_path / name)
        assert b".entry" in (tmp_path / name / "a.out").read_bytes()
