"""`psybuild-psyclone` checks what it wrote."""

import json

import pytest

from support import BIN, run

pytestmark = pytest.mark.engine

SOURCE = """\
subroutine rebase(a)
  use shift_mod, only: shift
  real :: a(9)
  call shift(a, (a(1)))
end subroutine
"""
SHIFT = "module shift_mod\ncontains\nsubroutine shift(a, first)\nreal :: a(9), first\n{}\nend subroutine\nend module\n"


def psyclone(project, mode, *arguments, **environment):
    environment |= {"PSYBUILD_CACHE_DIR": str(project.cache), "PSYBUILD_VERIFY": mode, "PYTHONHASHSEED": "0"}
    arguments = arguments or ("-I", "lib", "-o", "out.f90", "in.f90")
    return run(BIN / "psybuild-psyclone", *arguments, cwd=project.root, env=environment, status=None)


def verdicts(project):
    record = json.loads((project / "out.opt.json").read_text())
    return [each["verdict"] for each in record.get("findings", ())] if record.get("verified") else None


def test_a_violation_is_a_warning_until_errors_are_asked_for(project):
    project.write({"in.f90": SOURCE, "lib/deep/shift_mod.f90": SHIFT.format("a = a - first")})
    done = psyclone(project, "error")
    assert (done.returncode, done.stdout) == (1, "")
    assert "in.f90:4: error: the brackets round a(1)" in done.stderr
    assert not (project / "out.f90").exists()

    done = psyclone(project, "", PYTHONPROFILEIMPORTTIME="1")
    assert (done.returncode, verdicts(project)) == (0, ["violation"])
    assert "in.f90:4: warning: the brackets round a(1)" in done.stderr
    assert " psyclone\n" not in done.stderr and "psybuild.verify" not in done.stderr
    assert (project / "out.f90").read_bytes() == (project / "out.f90.rejected").read_bytes()

    assert (psyclone(project, "off").stderr, verdicts(project)) == ("", None)

    project.write({"lib/deep/shift_mod.f90": SHIFT.format("print *, first")})
    assert (psyclone(project, "error").returncode, verdicts(project)) == (0, [])


def test_what_cannot_be_verified_is_said(project):
    project.write({"in.f90": SOURCE})
    done = psyclone(project, "error", "in.f90")
    assert done.returncode == 0 and "nothing is verified: the command names no output file" in done.stderr
    done = psyclone(project, "eror")
    assert done.returncode == 2 and "did you mean 'error'" in done.stderr
