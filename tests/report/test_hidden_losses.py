"""Losses that leave a loop's directive where it was: a dropped flag, no verification, and a split."""

import json

import pytest

from psybuild.toolchain.families import family_named
from psybuild.toolchain.flags import understand
from report.driving import MODEL, PHYSICS, THREAD, build, changed, line_of, loops, report
from report.test_gate import STORED, UPDATE
from support import need, psybuild, run, write

FIRST, SECOND, END = "a(i) = b(i)\n", "c(i) = 2 * b(i)\n", "end do\n"
SERIAL, PARALLEL = "do i = 1, n\n", "!$omp parallel do\ndo i = 1, n\n"
BOTH = PARALLEL + FIRST + SECOND + END
BY_HAND = {"site/site.yaml": "transmute: {exclude: [s]}\n"}


def source(body):
    return {"src/s.f90": f"subroutine s(a, b, c, d, n)\ninteger :: i, n\nreal :: a(n), b(n), c(n), d(n)\n{body}end\n"}


def saved(out):
    path = out.parent / "baseline.json"
    path.write_text(json.dumps(report(out)))
    return path


@pytest.mark.parametrize(
    ("family", "flags", "enabled"),
    [
        ("gnu", "-O2 -fopenmp-simd -foffload=disable", ""),
        ("gnu", "-fopenmp -fno-openmp -fopenacc", "acc"),
        ("intel", "-qno-openmp -qopenmp", "omp"),
        ("cce", "-h omp,acc", "omp acc"),
        ("cce", "-hnoomp -hacc", "acc"),
        ("nvhpc", "-mp=gpu -acc=gpu", "omp acc"),
    ],
)
def test_the_flags_of_each_compiler(family, flags, enabled):
    assert understand(tuple(flags.split()), family_named(family)).directives == tuple(enabled.split())


def test_make_drops_the_flag_with_no_remarks(tmp_path):
    rules = "PSYBUILD_SITE=./site\nPSYBUILD_SOURCE_ROOT=src\n"
    rules += "include $(shell psybuild rules make)\nall: $(PSYBUILD_OBJECTS)\n"
    write(tmp_path, source(BOTH) | BY_HAND | {"Makefile": rules})
    write(tmp_path, {"wrapper": f'#!/bin/sh\nexec {need("gfortran")} -fopenmp "$@"\n'})
    (tmp_path / "wrapper").chmod(0o755)

    def make(*settings):
        run(need("make"), f"FC={need('gfortran')}", *settings, cwd=tmp_path)
        return loops(report(tmp_path / "build"))[0]["parallel"]["state"]

    assert make(f"FC={tmp_path}/wrapper") == make("FFLAGS=-fopenmp") == "threaded"
    baseline = saved(tmp_path / "build")
    assert make() == "ignored"
    said = psybuild("diff", baseline, tmp_path / "build", status=1).stdout
    assert "do i in s lost threading" in said and "no flag for OpenMP" in said


def test_a_build_that_psybuild_does_not_compile_loses_its_sites_flag(tmp_path):
    settings = BY_HAND["site/site.yaml"]
    baseline = saved(build(tmp_path, source(BOTH) | {"site/site.yaml": settings + "flags: [-fopenmp]"}, flags=""))
    out = build(tmp_path, BY_HAND, flags="")
    assert "no longer has a flag that turns OpenMP on" in psybuild("diff", baseline, out, status=1).stdout
    assert "flag-not-seen" in [each["id"] for each in report(out)["notices"]]


def test_an_unverified_build_is_not_called_unchanged(tmp_path):
    out = build(tmp_path, MODEL, "--verify=off", flags="")
    said = psybuild("diff", STORED, out, "--markdown", tmp_path / "summary.md").stdout
    assert "cannot be checked for verifier violations" in said and said.endswith("psybuild: 1 not checked\n")
    assert (tmp_path / "summary.md").read_text().startswith("## No loss was found, but not all was checked")
    psybuild("diff", STORED, out, "--strict", status=1)


OTHER = SERIAL + "d(i) = 0\n"
SPLITS = {
    "to a new loop": (PARALLEL + FIRST + END + SERIAL + SECOND + END + OTHER + END, 1),
    "and edited": (PARALLEL + FIRST + END + SERIAL + "c(i) = 3 * b(i)\n" + END + OTHER + END, 1),
    "to an array statement": (PARALLEL + FIRST + END + "c = 2 * b\n" + OTHER + END, 1),
    "to a loop that was there": (PARALLEL + FIRST + END + OTHER + SECOND + END, 1),
    "to a parallel loop": (PARALLEL + FIRST + END + PARALLEL + SECOND + END + OTHER + END, 0),
    "deleted": (PARALLEL + FIRST + END + OTHER + END, 0),
    "left, with a new loop on its array": (BOTH + SERIAL + "c(i) = 0\n" + END + OTHER + END, 0),
}


@pytest.fixture(scope="module")
def unsplit(tmp_path_factory):
    return saved(build(tmp_path_factory.mktemp("unsplit"), source(BOTH + OTHER + END) | BY_HAND, flags=""))


@pytest.mark.parametrize("case", SPLITS)
def test_half_of_a_threaded_loop_is_moved(case, unsplit, tmp_path):
    body, status = SPLITS[case]
    said = psybuild("diff", unsplit, build(tmp_path, source(body) | BY_HAND, flags=""), status=status).stdout
    assert said.count("runs serially work on c that was in a parallel loop") == status


def test_a_split_is_seen_against_the_first_releases_baseline(tmp_path):
    text = changed(PHYSICS, UPDATE, UPDATE.replace("t(i, j) =", "q(i, j) ="))
    text = changed(text, "  end subroutine warm", "    t = t + q\n  end subroutine warm")
    said = psybuild("diff", STORED, build(tmp_path, MODEL | {"src/physics.F90": text}, flags=""), status=1).stdout
    assert f":{line_of(text, 't = t + q')}: error: array statement in warm runs serially work on t" in said


def test_a_script_splits_a_loop_and_threads_half(tmp_path):
    tree = source(SERIAL + FIRST + SECOND + END) | {"site/transmute/global.py": THREAD}
    baseline = saved(build(tmp_path, tree, flags=""))
    split = """\
            rest = loop.copy()
            rest.loop_body[0].detach()
            loop.loop_body[1].detach()
            loop.parent.addchild(rest, loop.position + 1)
            try:
"""
    out = build(tmp_path, {"site/transmute/global.py": changed(THREAD, "            try:\n", split)}, flags="")
    assert "lost threading in part: the script split off line 6" in psybuild("diff", baseline, out, status=1).stdout
