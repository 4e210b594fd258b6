"""`psybuild verify`, as a user meets it."""

import re
import shlex

import pytest

from psybuild.cli.main import guarded
from psybuild.records.finding import CHECKS
from support import BIN, ROOT, need, psybuild, run, write
from verify.snippets import program

RACE = program("!$omp parallel do\ndo i = 1, n\na(i) = a(i-1)\nend do")
SCATTER = program("!$omp parallel do\ndo i = 1, n\na(map(i)) = b(i)\nend do")
QUEUES = program("""\
!$acc kernels async(1)
a = 1
!$acc end kernels
!$acc kernels async(2)
b = 2
!$acc end kernels
!$acc wait(3)
s = a(1) + b(1)
s = a(2)
!$acc wait""")
CALLER = """\
subroutine run(a)
use helper_mod
real :: a(9)
!$omp parallel do
do i = 1, depth
a(i) = helper(a(i+4))
end do
end
"""
HELPER = """\
module helper_mod
integer, parameter :: depth = 4
contains
real function helper(x)
real :: last
last = x
helper = last
end function
end module
"""


@pytest.fixture
def verify(tmp_path):
    def run(files, *arguments, status):
        write(tmp_path, files)
        return psybuild("verify", *arguments, cwd=tmp_path, status=status)

    return run


def test_not_proven_is_counted_and_fails_only_if_strict(verify):
    said = verify({"x.f90": SCATTER}, "x.f90", status=0).stdout
    assert "x.f90:14: warning: not proven: possible race on 'a'" in said
    assert said.endswith("psybuild: 0 safe, 0 violations, 1 not proven\n")
    verify({}, "x.f90", "--strict", status=1)


def test_a_missing_wait_is_reported_once_with_the_queues_and_the_one_wait_for_them(verify):
    assert verify({"x.f90": QUEUES}, "x.f90", "-v", status=1).stdout.splitlines() == [
        "x.f90:19: error: a(1) is read while the 'acc kernels' on queue 1 may still be writing a [missing-wait]",
        "x.f90:13: note: a is written here",
        "x.f90:12: note: in flight on queue 1: the 'acc kernels' on queue 1 writes a",
        "x.f90:15: note: in flight on queue 2: the 'acc kernels' on queue 2 writes b",
        "x.f90:19: note: the wait belongs before this line",
        "x.f90:19: note: fix: put '!$acc wait(1,2)' before this statement",
        "x.f90:12: note: acc kernels: violation",
        "x.f90:15: note: acc kernels: violation",
        "x.f90:18: note: acc wait drains nothing",
        "x.f90:21: note: acc wait drains the 'acc kernels' on queue 1 (line 12), "
        "the 'acc kernels' on queue 2 (line 15)",
        "psybuild: 0 safe, 2 violations, 0 not proven",
    ]


def test_quiet_gives_a_line_a_routine(verify):
    said = verify({"x.f90": RACE + SCATTER.replace("work", "other")}, "--quiet", "x.f90", status=1).stdout
    assert re.findall(r"(?m)^x.f90:\d+: (.*) \(", said) == ["error: work: violation", "warning: other: not proven"]
    assert said.count("\n") == 2


def test_files_see_each_others_constants_and_procedures(verify):
    assert "[unseen-callee]" in verify({"a.f90": CALLER, "b.f90": HELPER}, "a.f90", status=None).stdout
    verify({"b.f90": HELPER.replace("\n", "\r\n")}, "a.f90", "b.f90", "--strict", status=0)
    said = verify(
        {"b.f90": HELPER.replace("= 4", "= 5").replace("real ::", "real, save ::")}, "a.f90", "b.f90", status=1
    )
    assert re.findall(r"error: .*\[(.*)\]", said.stdout) == ["callee-state", "carried-dependence"]


def test_a_source_is_preprocessed_and_findings_keep_its_lines(verify):
    need("gfortran")
    body = '#ifdef _OPENMP\n!$omp parallel do\n#endif\ndo i = 1, n\n#include "body.h"\nend do'
    files = {"src/x.F90": program(body), "inc/body.h": "#if SHIFT\na(i) = a(i-1)\n#else\na(i) = 0\n#endif\n"}
    assert "1 safe" in verify(files, "src/x.F90", "-Iinc", status=0).stdout
    assert verify({}, "src/x.F90", "-Iinc", "-DSHIFT", status=1).stdout.startswith("inc/body.h:2: error: race on 'a'")
    assert "src/x.F90:16: error: " in verify({}, "src/x.F90", status=2).stderr


def test_a_missing_include_file_is_never_called_safe(verify):
    text = program("!$omp parallel do\ndo i = 1, n\ninclude 'body.inc'\nend do")
    assert "1 not proven" in verify({"x.f90": text}, "x.f90", status=0).stdout


def test_fixed_form_goes_by_the_suffix_and_a_dropped_line_is_cited_in_the_original(verify):
    old = "      SUBROUTINE S(K)\n      K =\n     & 1\nC$    K = 2\n      END\n"
    files = {"old.f": old, "new.f90": "subroutine s(k)\ninteger :: k\nk = 1\nend\n"}
    assert verify(files, "new.f90", "--original", "old.f", status=1).stdout.startswith("old.f:4: error: this '!$'")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "x.f90: error: cannot read the file"),
        (RACE.encode("utf-16"), "save it as UTF-8"),
        (RACE.replace("end do", ""), "x.f90:13: error: this construct is never closed"),
        (RACE.replace("a(i-1)", "a(i-1"), "x.f90:14: error: cannot read this line"),
        (RACE.replace("parallel do", "parallel"), "x.f90:12: error: this directive has no matching"),
        ("Dear reader, this is prose.\n", "x.f90:1: error: cannot read this line"),
    ],
    ids=["missing", "utf-16", "open loop", "open bracket", "open region", "prose"],
)
def test_an_unreadable_file_exits_2_and_the_others_are_still_checked(verify, content, message):
    done = verify({"y.f90": RACE, **({"x.f90": content} if content else {})}, "x.f90", "y.f90", status=2)
    assert message in done.stderr
    assert "y.f90:14: error: race on 'a'" in done.stdout


def test_the_manual(verify):
    page = (ROOT / "docs" / "verify.md").read_text()
    assert set(re.findall(r"(?m)^\| `([a-z-]+)` \|", page)) >= set(CHECKS)
    files = dict(re.findall(r"(?s)```fortran\n(?=(?:! ))! (\S+)(\n.*?)```", page))
    sessions = re.findall(r"(?s)\$ psybuild verify ([^\n]*)\n(.*?)(?=\$ psybuild|```)", page)
    assert sessions
    for arguments, shown in sessions:
        assert verify(files, *shlex.split(arguments), status=int("error:" in shown)).stdout == shown


def test_a_long_else_if_chain_in_rewritten_code_needs_little_memory(tmp_path):
    chain = "else ".join(f"if (k == {n}) then\nk = {n - 1}\n" for n in range(60))
    loop = f"do while (k > 0)\n{chain}end if\nend do\n"
    text = "subroutine s(k, x)\ninteger :: k\nreal :: x\n{}{}end subroutine\n"
    write(
        tmp_path,
        {"old.f90": text.format(loop, "x = 1\n"), "new.f90": text.format("x = 1\n", loop.replace("k > 0", "k > 1"))},
    )
    capped = ("sh", "-c", 'ulimit -v 2000000 && exec "$@"', "sh", BIN / "psybuild")
    done = run(*capped, "verify", "new.f90", "--original", "old.f90", cwd=tmp_path, status=1)
    assert "k ends with another value" in done.stdout


def test_running_out_of_memory_is_not_taken_for_a_violation(capsys):
    with pytest.raises(SystemExit) as stopped:
        guarded(lambda: len(bytearray(2**60)))
    assert (stopped.value.code, capsys.readouterr().err) == (2, "psybuild: error: ran out of memory\n")
