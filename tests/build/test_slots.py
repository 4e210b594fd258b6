"""How many files run at once."""

import os

import pytest

from project import routine
from psybuild.build.workers.slots import Slots, allowed_cores
from support import BIN, need, run

# Each run leaves a mark while it works, and prints the most marks that it saw.
CROWD = """\
import os, time

def trans(psyir):
    open(f"marks/{os.getpid()}", "w").close()
    most = 0
    for _ in range(20):
        most = max(most, len(os.listdir("marks")))
        time.sleep(0.02)
    os.remove(f"marks/{os.getpid()}")
    print(most)
"""


@pytest.fixture
def crowd(project):
    project.write({f"src/{name}.f90": routine(name) for name in "abcd"} | {"site/transmute/global.py": CROWD})
    (project / "marks").mkdir()
    return lambda: max(int(project.record(name)["printed"]) for name in "abcd")


@pytest.mark.parametrize(("make", "expected"), [("-j1", 1), ("-j2", 2), ("-j2 hog", 1)])
def test_slots_come_from_makes_jobserver(project, crowd, make, expected):
    rules = f"all:\n\t+'{BIN}/psybuild' build --source src --site site --out out --no-cache; touch done\n"
    project.write({"Makefile": rules + "hog:\n\t@until test -e done; do sleep 0.1; done\n"})
    said = run(need("make"), "all", *make.split(), cwd=project.root)
    assert crowd() == min(expected, allowed_cores())
    assert "jobserver" not in said.stderr  # make counts its tokens as it exits


def test_never_more_than_the_cores_allowed(project, crowd):
    one = {min(os.sched_getaffinity(0))}
    project.build("-j", "8", preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert crowd() == 1


def test_a_jobserver_that_make_has_closed_is_not_read(tmp_path, monkeypatch):
    with open(tmp_path / "log", "w") as unrelated:
        monkeypatch.setenv("MAKEFLAGS", f" -j3 --jobserver-auth={unrelated.fileno()},{unrelated.fileno()}")
        assert Slots(None).tokens is None


def test_a_named_pipe_gets_its_tokens_back(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "fifo")
    pipe = os.open(tmp_path / "fifo", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"+")
    monkeypatch.setenv("MAKEFLAGS", f"--jobserver-auth=fifo:{tmp_path}/fifo")
    slots = Slots(None)
    slots.limit = 8
    assert [slots.take(running) for running in range(3)] == [True, True, False]
    slots.release(0)
    assert os.read(pipe, 9) == b"+"
