"""What each release wrote, and what its users wrote for it, still opens. Never make released/ again.

The first release's files are at its top, and a later one's are in a folder with its number.
"""

import json
import shutil

import pytest

from support import ROOT, need, psybuild


@pytest.fixture
def project(tmp_path):
    """It was built in /project."""
    copy = shutil.copytree(ROOT / "tests/released", tmp_path / "project")
    for index in copy.rglob("psybuild.json"):
        index.write_text(index.read_text().replace('"/project/', f'"{copy}/'))
    return copy


def build(project, site):
    psybuild("build", "--source", "src", "--site", site, "--out", "out", "--fc", need("gfortran"), cwd=project)


def within(old, new):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return {key: within(old[key], new[key]) for key in old}
    return [within(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


@pytest.mark.parametrize(
    ("out", "baseline"),
    [("out", "baseline.json"), *((f"0.3.0/{site}", f"0.3.0/{site}.json") for site in ("cpu-openmp", "gpu-openacc"))],
)
def test_its_build_tree_gives_the_report_that_it_gave(project, out, baseline):
    stored = json.loads((project / baseline).read_text())
    now = json.loads(psybuild("report", out, "--format", "json", cwd=project).stdout)
    assert within(stored["files"], now["files"]) == stored["files"]


def test_a_ready_made_site_loses_nothing_against_an_earlier_baseline(project):
    build(project, "cpu-openmp")
    psybuild("diff", "0.3.0/cpu-openmp.json", "out", cwd=project)


def test_a_baseline_of_oddly_written_directives_shows_no_change(project):
    habits = project / "0.3.0/habits"
    options = ("--site", "./site", "--fc", need("gfortran"), "--fflags=-fopenmp")
    psybuild("build", "--source", "src", "--out", "out", *options, cwd=habits)
    assert psybuild("diff", "baseline.json", "out", cwd=habits).stdout.endswith("psybuild: no change\n")


def test_a_refusal_is_not_new_because_its_statement_is_now_seen_to_be_a_loop(project):
    habits = project / "0.3.0/habits"
    baseline = json.loads((habits / "gpu-openacc.json").read_text())
    assert any(step["routine"] == "blocks" and step["outcome"] == "refused" for step in baseline["files"][0]["steps"])
    psybuild("build", "--source", "src", "--out", "out", "--site", "gpu-openacc", "--fc", need("gfortran"), cwd=habits)
    assert "in blocks" not in psybuild("diff", "gpu-openacc.json", "out", cwd=habits, status=None).stdout


@pytest.mark.engine
def test_its_hints_lose_nothing_against_its_baseline(project):
    build(project, "hinted")
    psybuild("diff", "baseline.json", "out", cwd=project)
    text = (project / "out/ocean.f90").read_text()
    assert all(clause in text for clause in ("schedule(dynamic,4)", "private(k,work)", "reduction(+:total)"))
    assert "collapse(2)" in (project / "out/ice.f").read_text()


@pytest.mark.engine
def test_the_site_that_its_init_wrote_still_threads(project):
    build(project, "starter")
    assert "!$omp parallel do" in (project / "out/ice.f90").read_text()
