"""What only the Meson front has to cope with."""

import re

from hypothesis import given
from hypothesis import strategies as st

from fronts.driving import Build, edit
from fronts.projects import filler, one_library
from psybuild.fronts.flat import flat_name
from support import write

NAMES = st.text("ab-_/. é", min_size=1, max_size=6).map(lambda name: f"{name}x.f90")


@given(st.tuples(st.sampled_from(["a", "a-b", "a_b"]), NAMES), st.tuples(st.sampled_from(["a", "a-b", "a_b"]), NAMES))
def test_flat_names_never_collide(one, other):
    assert (flat_name(*one) == flat_name(*other)) == (one == other)


def test_project_arguments_flags_with_blanks_and_files_left_alone(tmp_path):
    old = "      subroutine old\nC$OMP PARALLEL\n      call missing(\nC$OMP END PARALLEL\n      end\n"
    site = "transmute: {include: [fill]}\ncompilers:\n  gnu: {flags: [-fopenmp, '-DSITE=1 + 2']}\n"
    sources = {"fill.F90": filler("fill", "SITE + USER"), "old.f": old, "two.f90": filler("p", 1) + filler("q", 1)}
    build = Build("meson", one_library(tmp_path, sources, site))
    build.configure("my-site", "-Dfortran_args=-DUSER=10")
    said = build.make(fails=True)
    assert "src/old.f:3:" in said  # the compiler's error names the original
    assert "two.f90: warning: Meson tracks only the last module of a file (q_mod)" in said
    edit(tmp_path / "src/old.f", "call missing(", "continue")
    build.make()
    assert build.output("show") == "13\n"
    build.configure("my-site", "-Dfortran_args=-DUSER=20")
    build.make()
    assert build.output("show") == "23\n"


def test_a_first_site_yaml_takes_effect_and_an_old_meson_is_warned_of(tmp_path):
    source = one_library(tmp_path, {"fill.F90": "#ifndef V\n#define V 1\n#endif\n" + filler("fill", "V")})
    settings = source / "optimisation/my-site/site.yaml"
    settings.unlink()
    build = Build("meson", source)
    build.configure()
    build.make()
    settings.write_text("compilers:\n  gnu: {flags: [-DV=2]}\n")
    assert "run the build again" in build.make(fails=True)
    build.make()
    assert build.output("show") == "2\n"

    information = build.directory / "meson-info/meson-info.json"
    information.write_text(re.sub(r'"minor": \d+', '"minor": 7', information.read_text()))
    assert "leaves objects stale" in build.make()


def test_mistakes_are_named(tmp_path):
    build = Build("meson", one_library(tmp_path, {"fill.F90": filler("fill", 1)}))
    assert "did you mean 'my-site'" in build.configure("my-sight", status=1)
    assert "unrecognized arguments: --remark" in build.configure("my-site", "-Dpsybuild=--remark", status=1)
    write(tmp_path, {"src/io.c": ""})
    edit(tmp_path / "meson.build", "sources = [", "sources = ['src/io.c', ")
    assert "io.c: error: is not a Fortran source" in build.configure("my-site", status=1)
