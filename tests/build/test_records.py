"""What a record says about its file."""

import pytest

from project import Project
from psybuild.records import codec
from psybuild.records.record import Record
from support import ROOT

pytestmark = pytest.mark.engine

SOURCE = """\
#include "header.h"
module a_mod
  use elsewhere_mod, only: factor
contains
  subroutine work(a, n)
    integer, intent(in) :: n
    real, intent(inout) :: a(n)
    integer :: i, k
#ifdef NEVER
    a = 0
#endif
    do i = 1, n
      a(i) = factor
    end do
    do k = 2, n
      a(k) = a(k - 1)
    end do
    write (*, *) a
  end subroutine
end module
"""
SCRIPT = """\
import logging
from psyclone.psyir.nodes import Loop
from psyclone.psyir.transformations import OMPLoopTrans

def trans(psyir):
    print("looking at", psyir.name)
    for loop in psyir.walk(Loop):
        try:
            OMPLoopTrans(omp_directive="paralleldo").apply(loop, options={"collapse": 1})
        except Exception:
            logging.getLogger(__name__).info("gave up on %s", loop.variable.name)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("records") / "model")
    project.write({"src/d/a.F90": SOURCE, "src/d/header.h": "! one\n! two\n", "src/d/b.F90": SOURCE})
    project.write({"site/transmute/d/local.py": SCRIPT, "site/transmute/d/b.py": "def trans(psyir):\n    pass\n"})
    return project, project.build()


def test_it_says_what_ran_and_why(built):
    from psyclone.version import __VERSION__

    record = built[0].record("d/a")
    assert (record["format"], record["source"], record["script"]) == (1, "d/a.F90", "transmute/d/local.py")
    assert "local script" in record["script_reason"]
    assert (record["compiler"]["family"], record["psyclone"]) == ("gnu", __VERSION__)


def test_a_refusal_is_kept_though_the_script_swallowed_it(built):
    applied, refused = built[0].record("d/a")["transformations"]
    assert [(each["name"], each["outcome"]) for each in (applied, refused)] == [
        ("OMPLoopTrans", "applied"),
        ("OMPLoopTrans", "refused"),
    ]
    assert [(t["file"], t["line"], t["end_line"]) for t in applied["targets"] + refused["targets"]] == [
        ("d/a.F90", 12, 14),
        ("d/a.F90", 15, 17),
    ]
    assert applied["options"]["collapse"] == "1"
    assert "a(k - 1)" in refused["reason"]
    assert refused["script"] == {"file": "transmute/d/local.py", "line": 9}


def test_code_blocks_imports_and_the_scripts_own_words(built):
    record = built[0].record("d/a")
    (block,) = record["code_blocks"]
    assert block["target"]["line"] == 18 and "Write_Stmt" in block["reason"]
    assert record["unresolved_imports"] == ["elsewhere_mod"]
    assert record["printed"] == "looking at a.xu90\n"
    assert [(each["level"], each["text"]) for each in record["logged"]] == [("info", "gave up on k")]


def test_a_script_that_changed_nothing_is_pointed_out(built):
    assert "site/transmute/d/b.py: warning: the script changed nothing" in built[1].stderr


def test_it_holds_no_path_of_the_checkout(built):
    assert str(built[0].root.parent) not in built[0].text("d/a.opt.json")


def test_a_record_of_format_1_opens():
    record = codec.loads(Record, (ROOT / "tests/build/stored/format-1.opt.json").read_bytes())
    assert [each.outcome for each in record.transformations] == ["applied", "refused"]
    assert {str(record.original("a.f90", line)) for line in range(30)} >= {"d/a.F90:13", "d/a.F90:16"}
