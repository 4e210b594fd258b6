"""The manual's examples run as they stand, in example-app. Pages not named here have tests in their own parts."""

import re
import shutil

import pytest

from project import Project
from psybuild.cli.main import COMMANDS
from psybuild.records.record import Record
from support import ROOT, psybuild, run, snippets

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def example(tmp_path):
    shutil.copytree(ROOT / "example-app", tmp_path / "app", ignore=shutil.ignore_patterns("build"))
    return Project(tmp_path / "app")


def shell(example, text, **environment):
    return run("sh", "-ec", text, cwd=example.root, env={"FC": "gfortran", **environment}).stdout


@pytest.mark.parametrize(
    ("page", "expected"),
    [("commands.md", "now: up to date"), ("lfric.md", "diffusion_alg_mod.x90"), ("caching.md", "500.0 MB")],
)
def test_commands(example, page, expected):
    own_cache = {"PSYBUILD_CACHE_DIR": str(example.cache)} if page == "caching.md" else {}
    assert expected in shell(example, "".join(snippets(page, "sh")), SLURM_ARRAY_TASK_ID="2", **own_cache)


def test_bisecting(example):
    search, switches = snippets("bisect.md", "sh")
    shell(example, "make && build/drizzle > expected.txt")
    spoil = "    for each in psyir.walk(Assignment)[-1:]:\n        each.detach()\n"
    script = "from psyclone.psyir.nodes import Assignment\n\ndef trans(psyir):\n" + spoil
    example.write({"optimisation/workstation/transmute/physics/mix_mod.py": script})
    assert "mix_mod.py is at fault in physics/mix_mod.F90" in shell(
        example, search, XDG_STATE_HOME=str(example / "state")
    )
    assert "switched to 'first:1'" in shell(example, switches)


def test_measuring_and_tuning(example):
    measure, tune = snippets("tuning.md", "sh")
    state = {"XDG_STATE_HOME": str(example / "state"), "OMP_WAIT_POLICY": "passive"}
    said = shell(example, measure.rstrip() + " --top 30", **state)
    assert re.search(r"diffusion_alg_mod.x90:17: .* laplacian_code in invoke_diffuse is threaded\n.*; 36 forks", said)
    assert "nothing is written" in shell(example, tune.replace("--budget 5", "--budget 1"), **state)


def test_site_files_and_scripts(example):
    settings, adjoints = snippets("sites.md", "yaml")[0], snippets("adjoints.md", "yaml")[0]
    example.write(
        {"site/site.yaml": settings + adjoints, "site/transmute/physics/rain_mod.py": snippets("sites.md", "python")[0]}
    )
    example.build()
    assert "schedule(static)" in example.text("physics/rain_mod.f90") and "!$omp" not in example.text(
        "physics/mix_mod.f90"
    )
    assert "profile_psy_data" in example.text("algorithm/diffusion_alg_mod_psy.f90")
    assert {"linear/atl_mix_mod.f90", "linear/atlt_mix_mod.f90"} <= set(example.products())


@pytest.mark.parametrize("command", [name for name in COMMANDS if name not in ("cmake", "meson", "make")])
def test_every_option_is_in_the_manual(command):
    manual = "".join(page.read_text() for page in PAGES)
    assert f"psybuild {command}" in manual
    for line in re.findall(r"(?m)^  (-.*?)(?:  |$)", psybuild(command, "--help").stdout)[1:]:
        assert any(re.search(rf"[` ]{name}\b", manual) for name in re.findall(r"-[\w-]+", line)), line


def test_the_example_of_a_transformation():
    names = {}
    exec("".join(snippets("architecture.md", "python")), names)
    tests = [each for name, each in names.items() if name.startswith("test_")]
    assert len(tests) == 2
    for test in tests:
        test()


def test_every_key_of_a_record_is_in_the_manual():
    assert [key for key in Record.__annotations__ if f"`{key}`" not in (ROOT / "docs/records.md").read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (name, anchor)
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


@pytest.fixture
def ocean(tmp_path):
    """The tutorial's model, with fewer steps."""
    made, model = Project(tmp_path), snippets("tutorial.md", "fortran")[0].replace("step = 1, 100", "step = 1, 3")
    made.write({"src/ocean.f90": model, "Makefile": snippets("tutorial.md", "make")[0]})
    return made


def test_the_readmes_three_commands(ocean):
    assert "do i in mix: threaded" in shell(ocean, snippets("../README.md", "sh")[0])
    assert "checksum" in shell(ocean, "./model")


def test_the_tutorial(ocean):
    thread, measure, tune, gate, lose = snippets("tutorial.md", "sh")
    state = {"XDG_STATE_HOME": str(ocean / "state"), "OMP_WAIT_POLICY": "passive"}
    assert "do j in drift: parallel was refused: possible race on 'new'" in shell(ocean, thread)
    said, answers = shell(ocean, measure, **state), shell(ocean, "./ocean")
    assert "The answers are the serial ones" in said and "assume_independent(new): held" in said
    # What a whole search finds depends on the machine's speed, so the page's own result stands in for it.
    assert "nothing is written" in shell(ocean, tune.replace("--budget 300", "--budget 1"), **state)
    tuned = {"site.yaml": "extends: ../local", "transmute/ocean.yaml": snippets("tutorial.md", "yaml")[0]}
    ocean.write({f"optimisation/tuned/{name}": text for name, text in tuned.items()})
    shell(ocean, gate)
    assert re.search(r"do j = 2, n ?- ?1\s+!\$omp simd\s+do i = 2", (ocean / "build/psybuild/ocean.f90").read_text())
    assert shell(ocean, "./ocean") == answers
    said = shell(ocean, lose)
    assert "do j in drift lost threading" in said and said.endswith("the gate has failed\n")
