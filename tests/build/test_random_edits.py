"""After any sequence of edits, an incremental build and a cached one equal a clean one."""

import os
import random

import pytest

from project import algorithm, kernel, routine, stamp

HELPED = stamp("(helper.X, os.environ.get('CHUNK'), {})", "import helper")
SITES = [
    "{}",
    "transmute: {exclude: [b]}",
    "transmute: {no_script: [a]}",
    "env: {CHUNK: 3}",
    "psykal: {psyclone_args: -nodm}",
]


def versions(make, *values):
    return [make(value) for value in values]


# Each file's possible contents. None is its absence.
FILES = {
    "src/a.F90": versions(lambda value: routine("a", value, '#include "n.h"\n'), "N", "N + MACRO", "N + 2"),
    "src/d/b.f90": [routine("b"), "\n" + routine("b"), None],
    "src/d/c.F90": [None, routine("c", "N", '#include "n.h"\n')],
    "src/n.h": [None, "#define N 3\n"],
    "src/d/n.h": [None, "#define N 4\n"],
    "inc/n.h": ["#define N 1\n", "#define N 2\n"],
    "src/step.x90": [algorithm("step", "add"), routine("step"), None],
    "src/add_kernel_mod.F90": [kernel("add"), kernel("add", "GH_INC", "W2")],
    "site/site.yaml": SITES,
    "site/transmute/global.py": versions(HELPED.format, 1, 2),
    "site/transmute/a.py": [None, stamp(3)],
    "site/transmute/d/local.py": [None, HELPED.format(4)],
    "site/transmute/helper.py": [None, "X = 3"],
    "site/psykal/global.py": [None, stamp(5)],
    "lib/helper.py": ["X = 1", "X = 2"],
}


def put(project, name, text):
    """With the same modification time, always."""
    if text is None:
        (project / name).unlink(missing_ok=True)
    else:
        project.write({name: text})
        os.utime(project / name, (1e9, 1e9))


@pytest.mark.parametrize("seed", [1, 2])
def test_never_stale(project, seed):
    chance = random.Random(seed)
    for name, contents in FILES.items():
        put(project, name, contents[0])
    for _ in range(8):
        options = ["-Iinc", "--python-path=lib", "--verify=off", f"-DMACRO={chance.choice('112')}"]
        environment = chance.choice([{}, {}, {"CHUNK": "1"}])
        project.build(*options, env=environment)
        project.assert_equals_a_clean_build(*options, env=environment)
        for name in chance.sample(sorted(FILES), 4):
            put(project, name, chance.choice(FILES[name]))
