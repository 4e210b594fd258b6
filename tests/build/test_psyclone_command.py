"""`psybuild-psyclone` beside the `psyclone` command."""

import json

import pytest

from project import THREAD, algorithm, kernel, routine, stamp
from support import BIN, run

pytestmark = pytest.mark.engine


def both(project, *arguments, outputs=()):
    """What each gives: the command itself, ours, and ours again. Also whether the last imported PSyclone."""
    results = []
    for program in ("psyclone", "psybuild-psyclone", "psybuild-psyclone"):
        done = run(BIN / program, *arguments, cwd=project.root, env=environment(project), status=None)
        results.append((done.returncode, done.stdout, [(project / name).read_bytes() for name in outputs]))
        for name in outputs:
            (project / name).unlink()
    assert results[0] == results[1] == results[2]
    return done


def environment(project):
    return {"PSYBUILD_CACHE_DIR": str(project.cache), "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}


def imports_psyclone(project, *arguments):
    profiled = {**environment(project), "PYTHONPROFILEIMPORTTIME": "1"}
    return " psyclone\n" in run(BIN / "psybuild-psyclone", *arguments, cwd=project.root, env=profiled).stderr


def test_transmute_with_a_record_and_a_cache(project):
    project.write(
        {"a.xu90": routine("a"), "s.py": "import tools\n" + THREAD + "    print(tools.X)\n", "tools.py": "X = 1"}
    )
    call = ["-l", "all", "-s", "./s.py", "-o", "src/a.f90", "a.xu90"]
    assert both(project, *call, outputs=["src/a.f90"]).stdout == "1\n"
    assert json.loads((project / "src/a.opt.json").read_text())["transformations"][0]["targets"][0]["line"] == 7
    assert not imports_psyclone(project, *call)
    assert imports_psyclone(project.write({"tools.py": "X = 2"}), *call)


def test_psykal_depends_on_its_kernel_and_not_on_the_directory(project):
    project.write(
        {"src/step.x90": algorithm("step", "add"), "src/k/add_kernel_mod.f90": kernel("add"), "s.py": stamp(1)}
    )
    call = [
        "-api",
        "lfric",
        "-d",
        "src",
        "-s",
        "./s.py",
        "-opsy",
        "src/psy.f90",
        "-oalg",
        "src/alg.f90",
        "src/step.x90",
    ]
    both(project, *call, outputs=["src/psy.f90", "src/alg.f90"])
    assert not imports_psyclone(project.write({"src/k/other.f90": "", "src/k/a.o": "", "b.o": ""}), *call)
    assert imports_psyclone(project.write({"src/k/add_kernel_mod.f90": kernel("add", "GH_INC", "W2")}), *call)
    assert "ndf_w2" in (project / "src/psy.f90").read_text()


@pytest.mark.parametrize(
    ("arguments", "status"), [(["a.f90"], 0), (["bad.f90"], 1), (["--no-such", "a.f90"], 2), (["--version"], 0)]
)
def test_standard_output_and_exit_status(project, arguments, status):
    assert both(project.write({"a.f90": routine("a"), "bad.f90": routine("a", "+*")}), *arguments).returncode == status
