"""The fork servers stand in for a command only where it cannot tell."""

import resource

import pytest

from project import THREAD, algorithm, kernel, routine, stamp
from support import FRESH

FORKED = stamp("b'server.py' in open('/proc/self/cmdline', 'rb').read()")


@pytest.mark.parametrize(
    ("options", "forked"),
    [
        ({}, True),
        ({"env": {"PYTHONWARNINGS": "ignore::ImportWarning"}}, False),
        ({"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CPU, (999, 999))}, False),
        pytest.param({}, False, marks=pytest.mark.fresh),
    ],
    ids=["plain", "a variable of Python's", "a limit", "marked"],
)
def test_which_commands_are_forked(project, options, forked):
    project.write({"src/a.f90": routine("a"), "site/transmute/global.py": FORKED}).build("--verify=off", **options)
    assert f"stamp {forked}" in project.text("a.f90")


def test_a_forked_build_and_a_fresh_one_leave_the_same(project):
    project.write({"src/a.F90": routine("a"), "site/transmute/global.py": THREAD})
    project.write({"src/step.x90": algorithm("step", "add"), "src/add_kernel_mod.F90": kernel("add")}).build()
    project.assert_equals_a_clean_build(env=FRESH)
    assert project.rebuilt(env=FRESH) == set()
