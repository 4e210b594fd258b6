"""The commands of the docs, and of the CI workflow."""

import shutil

import yaml

from fronts.driving import edit, shell
from support import ROOT, need, snippets


def follow(page, directory):
    return shell("".join(snippets(page, "sh")), directory, OMP_NUM_THREADS="1")


def test_the_pages_and_the_workflow(tmp_path):
    need("perf")
    app = shutil.copytree(ROOT / "example-app", tmp_path / "app")
    for page in ("report.md", "source-maps.md"):
        said = follow(page, app)
        assert all(sample in said for sample in snippets(page, "text")), said
    assert "psybuild: no change" in follow("gate.md", app)

    steps = yaml.safe_load((ROOT / "docs/gate-workflow.yml").read_text())["jobs"]["gate"]["steps"]
    script = "\n".join(step["run"] for step in steps if "run" in step and step["name"] != "Install")
    edit(app / "optimisation/workstation/transmute/physics/local.py", '("j", "k")', '("j",)')
    said = shell(f"(\n{script}\n) || echo status $?", app, GITHUB_STEP_SUMMARY=str(tmp_path / "summary.md"))
    assert "status 1" in said
    assert "do k in radiate lost threading" in (tmp_path / "summary.md").read_text()
    kept = steps[-1]["with"]["path"].split()
    assert [pattern for pattern in kept if not any(app.glob(pattern))] == ["build/**/*.opt.yaml"]  # flang's
