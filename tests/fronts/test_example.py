"""The example through every front, then the edits that go stale elsewhere."""

import json

import pytest

from fronts.driving import Build, edit, example
from support import psybuild, write

SPOILER = """--- a
+++ b
@@ -20,3 +20,3 @@
       flux = flux + tracer(k + 1)
-      flux = flux + (-tracer(k))
+      flux = flux + tracer(k)
       tracer(k) = tracer(k) + base_mixing(k) * flux
"""
STATIC = "from threading_tools import thread_outermost\n\ndef trans(psyir):\n    thread_outermost(psyir, ('j',))\n"


@pytest.mark.parametrize("front", ["ninja", "makefiles@oldest", "meson", "make"])
def test_a_working_day(front, tmp_path, unoptimised):
    source = example(tmp_path / "my módel")
    site = source / "optimisation/workstation"
    edit(site / "site.yaml", "-O3", "-O0")  # quicker; the test of remarks has the site as it stands
    build = Build(front, source)
    build.configure()
    build.make()
    assert "threads   4" in build.output("drizzle", threads=4)
    assert {build.checksum(threads) for threads in (1, 2, 4)} == {unoptimised[0]}
    assert "collapse(2)" in build.generated("condensation_mod.f90")
    assert "cmap(colour,cell)" in build.generated("diffusion_alg_mod_psy.f90")
    assert build.generated("surface_mod.f90") is None
    tested = build.test()
    assert tested.returncode == 0 and "Test of adjoint of 'tl_mix' PASSED" in tested.stdout

    assert "7 up to date" in build.make()
    assert build.compiled == set()

    write(site, {"psyad/atl_mix_mod.patch": SPOILER})
    build.make()
    assert build.compiled - {"atlt_mix_mod"} == {"atl_mix_mod"}
    tested = build.test()
    assert tested.returncode != 0 and "'tl_mix' FAILED" in tested.stdout

    edit(
        source / "src/physics/rain_mod.F90",
        "formed = min(formed, cloud(i, j, k))",
        "formed = min(cloud(i, j, k), formed)",
    )
    build.make()
    assert build.compiled == {"rain_mod"}

    write(site, {"transmute/physics/mix_mod.py": STATIC})
    build.make()
    assert build.compiled == {"mix_mod"} and "schedule(static)" in build.generated("mix_mod.f90")
    (site / "transmute/physics/mix_mod.py").unlink()
    build.make()
    assert build.compiled == {"mix_mod"} and "schedule(dynamic)" in build.generated("mix_mod.f90")

    edit(site / "lib/threading_tools.py", 'schedule="static"', 'schedule="guided"')
    build.make()
    assert build.compiled == {"water_mod", "condensation_mod"} and "guided" in build.generated("water_mod.f90")

    edit(source / "src/physics/saturation.h", "0.0102", "0.0103")
    build.make()
    assert {"condensation_mod", "surface_mod", "model_mod"} <= build.compiled and "mix_mod" not in build.compiled
    assert build.checksum() == unoptimised[1]

    write(site, {"list.mk": "export PSYCLONE_PHYSICS_FILES = rain_mod mix_mod\n"})
    edit(site / "site.yaml", "include: [physics/, diagnostics/]", "file_list: list.mk")
    build.make()
    assert build.generated("water_mod.f90") is None
    assert {"water_mod", "radiation_mod", "condensation_mod"} <= build.compiled and "rain_mod" not in build.compiled
    edit(site / "list.mk", "mix_mod", "mix_mod water_mod")
    build.make()
    assert "water_mod" in build.compiled and "rain_mod" not in build.compiled
    assert "!$omp" in build.generated("water_mod.f90")

    write(site, {"transmute/physics/rain_mod.py": "def trans(psyir):\n    raise ValueError('not today')\n"})
    for _ in range(2):
        assert "rain_mod.py:2: error" in build.make(fails=True)
        assert build.compiled == set() and build.generated("rain_mod.f90") is None

    build.configure("cluster")
    assert "site cluster" in build.make()
    assert build.checksum() == unoptimised[1] and build.generated("atl_mix_mod.f90") is None


# Meson's remarks are tested with its wheels.
@pytest.mark.parametrize(("front", "fc"), [("multi@newest", "flang-22"), ("make", "gfortran")])
def test_remarks_reach_the_report(front, fc, tmp_path, unoptimised):
    build = Build(front, example(tmp_path / "app"), fc)
    build.configure(remarks=True)
    build.make()
    assert build.checksum() == pytest.approx(unoptimised[0], rel=1e-12)
    assert build.test().returncode == 0 and not list(build.directory.rglob("*atlt*opt*"))
    assert ("collapse(2)" in build.generated("condensation_mod.f90")) == (fc == "gfortran")

    def vectorised():
        done = psybuild("report", build.directory)
        assert "incomplete" not in done.stdout + done.stderr
        lines = [line for line in done.stdout.splitlines() if "; vectorised" in line]
        return {name for name in ("radiation_mod.F90", "model_mod.F90") if any(f"{name}:" in line for line in lines)}

    assert vectorised() == {"radiation_mod.F90", "model_mod.F90"}  # one is transformed, and one is not
    edit(build.source / "optimisation/workstation/site.yaml", "[surface_mod]", "[surface_mod, radiation_mod]")
    build.make()
    assert vectorised() == {"radiation_mod.F90", "model_mod.F90"}
    summary = json.loads(next(build.directory.rglob("psybuild.json")).read_text())
    assert summary["flags"].count("-fopenmp") == 1 and "-O3" in summary["flags"]


@pytest.mark.parametrize("front", ["ninja", "meson"])
def test_a_hand_written_psy_layer_and_an_algorithm_with_no_invoke(front, tmp_path, unoptimised):
    source = example(tmp_path / "app")
    names = ["src/algorithm/idle_alg_mod.x90", "src/psy/diffusion_alg_mod_psy.f90"]
    layer = "module diffusion_alg_mod_psy\nuse field_mod\ncontains\nsubroutine invoke_diffuse(a, b, c)\n"
    layer += "type(field_type) :: a, b\ndouble precision :: c\nprint *, 'by hand'\nend subroutine\nend module\n"
    write(source, dict(zip(names, ["module idle_alg_mod\nend module idle_alg_mod\n", layer], strict=True)))
    edit(source / "CMakeLists.txt", "add_library(model", f"add_library(model {' '.join(names)}")
    edit(source / "meson.build", "sources = [", f"sources = [{str(names)[1:-1]},")
    edit(source / "optimisation/workstation/site.yaml", "-O3", "-O0")
    build = Build(front, source)
    build.configure()
    build.make()
    assert "by hand" in build.output("drizzle")

    (source / names[1]).unlink()
    edit(source / "CMakeLists.txt", names[1], "")
    edit(source / "meson.build", f"'{names[1]}',", "")
    build.make()
    assert build.checksum() == unoptimised[0]
