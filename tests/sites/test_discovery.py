"""Which files are transformed, and with which script."""

import os
import re

import pytest

from psybuild.build.planning.plan import plan
from psybuild.build.planning.request import Request
from psybuild.errors import UsageError


def chosen(project, sources=("src",), site="site", **options):
    roots = tuple(str(project / each) for each in sources)
    planned = plan(Request(roots, str(project / site) if site == "site" else site, str(project / "out"), **options))
    return {job.name: job.choice.path and os.path.relpath(job.choice.path, project.root) for job in planned.jobs}


def empty(*names):
    return dict.fromkeys(names, "")


def test_the_nearest_script_wins_and_a_local_one_is_not_inherited(project):
    project.write(empty("src/a/own.F90", "src/a/near.f90", "src/a/deep/far.F", "src/top.f90", "src/notes.txt"))
    project.write(empty("site/transmute/a/own.py", "site/transmute/a/local.yaml", "site/transmute/global.py"))
    assert chosen(project) == {
        "a/own.F90": "site/transmute/a/own.py",
        "a/near.f90": "site/transmute/a/local.yaml",
        "a/deep/far.F": "site/transmute/global.py",
        "top.f90": "site/transmute/global.py",
    }


def test_algorithms_always_go_through_and_have_no_local_script(project):
    project.write(empty("src/a/own.x90", "src/a/other.X90", "src/a/plain.f90"))
    project.write(empty("site/psykal/a/own.py", "site/psykal/a/local.py"))
    assert chosen(project) == {"a/own.x90": "site/psykal/a/own.py", "a/other.X90": None}


def test_a_source_named_local_does_not_own_the_local_script(project):
    project.write(empty("src/global.f90", "site/transmute/global.py", "site/transmute/local.py"))
    assert chosen(project) == {"global.f90": "site/transmute/local.py"}


def test_lists_take_stems_paths_directories_and_globs(project):
    names = ["stem", "x/path", "dir/in", "dir/sub/in2", "dir/legacy", "g/glob_1", "left/out", "left/plain"]
    project.write(empty(*(f"src/{name}.F90" for name in names), "site/transmute/dir/local.py"))
    lists = 'include: [stem, x/path.F90, dir/, "g/glob_*"], exclude: [legacy, plain], no_script: [plain, in]'
    project.write({"site/site.yaml": f"transmute: {{{lists}}}"})
    expected = ["stem", "x/path", "dir/in", "dir/sub/in2", "g/glob_1", "left/plain"]
    assert chosen(project) == {f"{name}.F90": None for name in expected}


def test_an_empty_list_transforms_nothing(project):
    project.write({"src/a.f90": "", "site/transmute/global.py": "", "site/site.yaml": "transmute: {include: []}"})
    assert chosen(project) == {}


def test_links_and_several_roots(project):
    project.write(empty("src/a.f90", "more/b.f90", "elsewhere/c.f90", "shared/script.py", "site/transmute/global.py"))
    (project / "src/linked").symlink_to("../elsewhere")
    (project / "src/loop").symlink_to(".")
    (project / "site/transmute/b.py").symlink_to("../../shared/script.py")
    assert chosen(project, ("src", "more")) == {
        "a.f90": "site/transmute/global.py",
        "linked/c.f90": "site/transmute/global.py",
        "b.f90": "site/transmute/b.py",
    }


def test_a_site_falls_back_on_the_one_that_it_extends(project):
    project.write(empty("src/a.f90", "src/b.f90", "src/c.f90", "src/step.x90"))
    project.write(empty("optimisation/base/transmute/global.py", "optimisation/base/psykal/global.py"))
    project.write({"optimisation/base/site.yaml": "transmute: {exclude: [c]}"})
    project.write({"optimisation/mine/site.yaml": "extends: base", "optimisation/mine/transmute/a.py": ""})
    assert chosen(project, site="mine") == {
        "a.f90": "optimisation/mine/transmute/a.py",
        "b.f90": "optimisation/base/transmute/global.py",
        "step.x90": "optimisation/base/psykal/global.py",
    }


def test_a_shipped_site_is_found_by_name(project):
    project.write(empty("src/a.f90"))
    assert chosen(project, site="cpu-openmp")["a.f90"].endswith("site-configs/cpu-openmp/transmute/global.yaml")
    with pytest.raises(UsageError, match="did you mean 'cpu-openmp'"):
        chosen(project, site="cpu_omp")


@pytest.mark.parametrize(
    ("tree", "links", "message"),
    [
        (empty("site/transmute/a.py", "site/transmute/a.yaml"), {}, "keep only one"),
        ({}, {"site/transmute/a.py": "gone.py"}, "leads nowhere"),
        ({}, {"site/transmute/a.py": "a.py"}, "leads nowhere"),
        ({}, {"site/transmute": "transmute"}, "transmute: error"),
        (empty("site/Site.yml"), {}, "name it site.yaml"),
        (empty("site/transmute/global.py", "src/a.F"), {}, "would both generate a.f90"),
        (
            {"site/site.yaml": "extends: ../b", "b/site.yaml": "\nextends: ../site"},
            {},
            r"site.yaml:2: .* cycle: site -> b -> site",
        ),
    ],
)
def test_what_would_silently_pick_another_script_is_refused(project, tree, links, message):
    project.write({"src/a.f90": "", **tree})
    for name, target in links.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).symlink_to(target)
    with pytest.raises(UsageError) as refusal:
        chosen(project)
    assert re.search(message, str(refusal.value))


def test_outputs_are_never_written_among_the_sources(project):
    project.write(empty("src/a.f90", "site/transmute/global.py"))
    assert "directory of its own" in project.build(out="src", status=2).stderr
