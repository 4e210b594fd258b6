"""A file reruns when something that its run used has changed, and at no other time."""

import os
import shutil
from pathlib import Path

import pytest

import psybuild
from project import THREAD, algorithm, kernel, routine, stamp
from psybuild.cache.installation import default_config, package_directory
from support import need

HERE = "import pathlib\nhere = pathlib.Path(__file__).parent"
SCRIPTS = {
    "imports": stamp("helper.X", "import helper"),
    "late": stamp("__import__('inner.deep').deep.X"),
    "reads": stamp("(here / 'data.txt').read_text()", HERE),
    "probes": stamp("os.path.exists(here / 'flag')", HERE),
    "lists": stamp("sorted(each.name for each in (here / 'folder').glob('*'))", HERE),
    "asks": stamp("os.environ.get('CHUNK')"),
    "header": stamp(0),
    "shadowed": stamp(0),
    "macro": stamp(0),
    "idle": stamp(0),
}


def observed(project):
    project.write({f"src/{name}.F90": routine(name) for name in SCRIPTS})
    project.write({f"site/transmute/{name}.py": text for name, text in SCRIPTS.items()})
    project.write({"src/header.F90": routine("header", "N", '#include "n.h"\n'), "src/n.h": "#define N 1\n"})
    project.write({"src/shadowed.F90": routine("shadowed", "M", '#include "m.h"\n'), "inc/m.h": "#define M 1\n"})
    project.write({"src/macro.F90": routine("macro", "VALUE"), "site/transmute/data.txt": "1"})
    project.write({"lib/helper.py": "X = 1", "lib/inner/deep.py": "X = 1", "site/transmute/folder/a": ""})
    return project.write({"site/site.yaml": "python_path: [../lib]\nflags: [-I../inc]\nverify: off"})


@pytest.mark.engine
@pytest.mark.fresh
def test_each_kind_of_input_reruns_just_its_reader_and_explain_names_it(project):
    observed(project).build("-DVALUE=1")
    edits = {
        "imports": ("lib/helper.py", "X = 2", "changed"),
        "late": ("lib/inner/deep.py", "X = 2", "changed"),
        "reads": ("site/transmute/data.txt", "2", "changed"),
        "probes": ("site/transmute/flag", "", "appeared"),
        "lists": ("site/transmute/folder/b", "", None),
        "header": ("src/n.h", "#define N 2\n", "changed"),
        "shadowed": ("src/m.h", "#define M 2\n", "appeared"),
    }
    for name, text, _ in edits.values():
        before = (project / name).exists() and (project / name).stat()
        project.write({name: text})
        if before:  # the same size and time
            os.utime(project / name, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.rebuilt("-DVALUE=2", env={"CHUNK": "8"}) == set(SCRIPTS) - {"idle"}
    reasons = {stem: f"{name} {verb}" for stem, (name, _, verb) in edits.items()}
    reasons |= {
        "lists": "the list of files in site/transmute/folder changed",
        "macro": "the flags changed: -DVALUE=2 added",
    }
    for stem, reason in (reasons | {"asks": "the environment variable CHUNK was set"}).items():
        assert f"last rebuilt because {reason}" in project.why(stem)
    project.assert_equals_a_clean_build("-DVALUE=2", env={"CHUNK": "8"})

    for path in project.root.rglob("*"):
        path.touch()
    project.write({"site/transmute/notes.txt": "", "lib/other.py": "", "src/other.h": ""})
    assert project.rebuilt("-DVALUE=2", "-DUNUSED", env={"CHUNK": "8", "OTHER": "1"}) == set()

    project.write({"site/transmute/helper.py": "X = 3"})  # it now wins over lib/helper.py
    assert project.rebuilt("-DVALUE=2") == {"imports", "asks"}
    assert "stamp 3" in project.text("imports.f90") and "stamp None" in project.text("asks.f90")
    assert not list(project.root.rglob("__pycache__"))


def test_overrides_come_and_go(project):
    project.write(
        {"src/a.f90": routine("a"), "src/d/b.f90": routine("b"), "site/transmute/global.py": stamp(1)}
    ).build()
    assert project.write({"site/transmute/d/local.py": stamp(2)}).rebuilt() == {"b"}
    assert "changed from transmute/global.py" in project.why("b")
    (project / "site/transmute/d/local.py").unlink()
    assert project.rebuilt() == {"b"}
    assert project.statuses()["b"] == "cached" and "stamp 1" in project.text("d/b.f90")


@pytest.mark.engine
def test_kernels_configuration_options_and_the_compiler(project):
    project.write({f"src/{name}.x90": algorithm(name, name) for name in "ab"})
    project.write({f"src/{name}_kernel_mod.F90": kernel(name, space="SPACE") for name in "ab"})
    project.write({"site/site.yaml": "flags: [-DSPACE=W3]\nverify: off\n"}).build()
    assert project.write({"argument_mod.f90": "module argument_mod\nend", "a.o": ""}).rebuilt() == set()
    assert project.write({"src/a_kernel_mod.F90": kernel("a", "GH_INC", "W2")}).rebuilt() == {"a"}
    assert "src/a_kernel_mod.F90 changed" in project.why("a") and "ndf_w2" in project.text("a_psy.f90")

    config = Path(default_config({})).read_text().replace("DISTRIBUTED_MEMORY = true", "DISTRIBUTED_MEMORY = false")
    assert project.write({".psyclone/psyclone.cfg": config}).rebuilt() == {"a", "b"}
    assert "configuration" in project.why("a") and "halo" not in project.text("a_psy.f90")
    project.write({"site/site.yaml": "flags: [-DSPACE=W3]\nverify: off\npsyclone_args: -dm"})
    assert project.rebuilt() == {"a", "b"} and "halo" in project.text("a_psy.f90")
    assert project.rebuilt("--fc", need("flang-22")) == {"a", "b"}
    assert "the compiler changed from gnu" in project.why("a")


def test_a_patched_installation_reruns(project):
    shutil.copytree(package_directory("fparser"), project / "own/fparser", ignore=shutil.ignore_patterns("tests"))
    shutil.copytree(Path(psybuild.__file__).parent, project / "own/psybuild")
    environment = {"PYTHONPATH": str(project / "own")}
    project.write({"src/a.f90": routine("a"), "site/transmute/global.py": THREAD}).build(env=environment)
    for package in ("fparser", "psybuild"):
        with open(project / "own" / package / "__init__.py", "a") as file:
            file.write("# patched\n")
        assert f"because the installed {package} changed" in project.build("-v", env=environment).stdout


def test_an_edit_that_lands_during_the_run_is_noticed(project):
    edit = "(data.read_text(), os.path.exists(data.with_name('racing')) and data.write_text('new'))[0]"
    project.write({"src/a.f90": routine("a"), "site/transmute/data.txt": "old", "site/transmute/racing": ""})
    project.write({"site/transmute/global.py": stamp(edit, HERE + "\ndata = here / 'data.txt'")}).build()
    assert "stamp old" in project.text("a.f90")
    assert project.rebuilt() == {"a"} and "stamp new" in project.text("a.f90")


def test_a_script_that_starts_a_subprocess_always_reruns_and_says_so(project):
    project.write({"src/a.f90": routine("a"), "site/transmute/global.py": stamp("os.popen('cat value').read()")})
    assert "always rerun: its script starts a subprocess" in project.write({"value": "1"}).build().stderr
    assert project.write({"value": "2"}).rebuilt() == {"a"} and "stamp 2" in project.text("a.f90")


def test_damaged_outputs_and_state_are_mended(project):
    project.write({f"src/{name}.f90": routine(name) for name in "abc"} | {"site/transmute/global.py": THREAD}).build()
    good = project.products()
    (project / "out/a.opt.json").unlink()
    assert project.write({"out/b.f90": "edited"}).rebuilt() == {"a", "b"}
    assert project.products() == good
    for path in (project / "out/.psybuild").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:50])
    project.build("--no-cache")
    assert project.products() == good
