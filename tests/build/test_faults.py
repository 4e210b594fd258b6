"""A cluster's faults. Each ends with no stray process, no partial file, and a next build equal to a clean one."""

import os
import random
import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from project import THREAD, Project, algorithm, kernel, routine
from support import FRESH, need, run

NAMES = "abcdef"
# While the file `fault` exists, the script does what it says.
OBEDIENT = THREAD + "    if __import__('os').path.exists('fault'):\n        exec(open('fault').read())\n"
HANG = (
    "import os, subprocess, time\nsubprocess.Popen(['sleep', '600'])\nopen(f'pid-{os.getpid()}', 'w')\ntime.sleep(600)"
)


def fill(project):
    return project.write({f"src/{name}.F90": routine(name) for name in NAMES} | {"site/transmute/global.py": OBEDIENT})


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    project = fill(Project(tmp_path_factory.mktemp("clean") / "model"))
    project.build()
    return project.products()


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def processes(project):
    """Those that were started for this project, whoever their parent is now. A fork server's children do not show."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [int(path.parent.name)] * (os.fsencode(f"={project.cache}\0") in path.read_bytes())
    return found


def assert_whole(project, clean):
    until(lambda: not processes(project))
    assert project.products().items() <= clean.items()


def assert_recovers(project, clean):
    assert_whole(project, clean)
    (project / "fault").unlink(missing_ok=True)
    project.build()
    assert project.products() == clean
    assert not list((project / "out").rglob("*.tmp"))


def test_sigkill_of_the_parent_at_random_moments(project, clean):
    chance = random.Random(1)
    fill(project)
    for moment in ("out/.psybuild/lock", "out/.psybuild/state.json", "out/a.xu90", "out/a.f90", "out/c.f90"):
        build = project.start("-j2")
        until((project / moment).exists)
        time.sleep(chance.uniform(0, 0.02))
        build.kill()
        build.communicate()
        assert_whole(project, clean)
    assert_recovers(project, clean)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)])
def test_a_stopped_build_takes_its_workers_and_their_children_with_it(project, clean, stop, status):
    build = fill(project).write({"fault": HANG}).start()
    until(lambda: list(project.root.glob("pid-*")))
    assert len(processes(project)) >= 3
    build.send_signal(stop)
    assert "Traceback" not in build.communicate(timeout=60)[0] and build.returncode == status
    assert_recovers(project, clean)


def test_sigkill_of_a_worker_fails_only_its_file(project, clean):
    build = fill(project).write({"fault": f"if psyir.name == 'c.xu90':\n    exec({HANG!r})"}).start()
    os.kill(int(until(lambda: list(project.root.glob("pid-*")))[0].name[4:]), signal.SIGKILL)
    assert "src/c.F90: error: the run died of SIGKILL" in build.communicate()[0] and build.returncode == 1
    assert project.having("failed") == {"c"}
    assert_recovers(project, clean)


@pytest.mark.parametrize(
    ("fault", "message"),
    [(HANG, "time limit of 3 s; see --time-limit"), ("[bytearray(10**8) for _ in range(100)]", "memory_limit")],
    ids=["hangs", "exhausts memory"],
)
def test_a_runaway_script_is_stopped(project, clean, fault, message):
    fill(project).write({"fault": f"if psyir.name == 'c.xu90':\n    exec({fault!r})"})
    project.write({"site/site.yaml": "time_limit: 3\nmemory_limit: 600" if fault == HANG else "memory_limit: 600"})
    assert message in project.build(status=1, env=FRESH).stderr
    (project / "site/site.yaml").unlink()
    assert_recovers(project, clean)


@pytest.mark.parametrize("room", [100, 400, 1500])
def test_a_full_disk(project, clean, room):
    """A limit on file size makes writes fail part-way, as a full disk or a quota does, and needs no privilege."""
    said = fill(project).build(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert "File too large" in said.stderr
    assert_recovers(project, clean)


def test_two_builds_in_one_directory_take_turns(project, clean):
    builds = [fill(project).start(), project.start()]
    said = sorted(build.communicate()[0].splitlines()[-1] for build in builds)
    assert [line.partition(" (")[0] for line in said] == ["psybuild: 6 transformed", "psybuild: 6 up to date"]
    assert_recovers(project, clean)


def test_sources_and_sites_are_only_read(project, clean):
    trees = [fill(project) / "src", project / "site"]
    run("chmod", "-R", "a-w", *trees)
    before = {path: path.stat().st_ctime_ns for tree in trees for path in (tree, *tree.rglob("*"))}
    assert_recovers(project, clean)
    assert {path: path.stat().st_ctime_ns for tree in trees for path in (tree, *tree.rglob("*"))} == before


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
def test_awkward_paths(tmp_path, compiler):
    odd = "a b$(touch x)#'é\""
    project = Project(tmp_path / odd)
    project.write({f"src/{odd}/{odd}.F90": routine("a", "N", '#include "n.h"\n'), f"inc {odd}/n.h": "#define N 7\n"})
    project.write({f"src/{odd}/step.x90": algorithm("step", "add"), f"src/{odd}/add_kernel_mod.F90": kernel("add")})
    project.write({f"site/transmute/{odd}/local.py": THREAD})
    options = [f"-Iinc {odd}", "--fc", need(compiler)]
    project.build(*options, out=f"out {odd}")
    generated = project.text(f"{odd}/{odd}.f90", f"out {odd}")
    assert "x(i) = 7" in generated and "!$omp parallel do" in generated
    assert "3 up to date" in project.build(*options, out=f"out {odd}").stdout
    command = project.run("explain", odd + ".F90", "--out", f"out {odd}").stdout.splitlines()[-1]
    run("sh", "-c", command, cwd=project.root)
    assert next(project.root.rglob("explain/*/*/out/*.f90")).read_text() == generated
    assert not list(tmp_path.rglob("x"))


def test_a_file_of_fifty_thousand_lines(project):
    middle = "  ! why\n" * 92 + "  x = x + 1\n" * 5
    body = "".join(f"subroutine s{n}(x)\n  real :: x\n{middle}end subroutine\n" for n in range(500))
    project.write({"src/long.F90": body + routine("last"), "site/transmute/global.py": THREAD}).build()
    assert project.record("long")["transformations"][0]["targets"][0]["line"] == 50_007
