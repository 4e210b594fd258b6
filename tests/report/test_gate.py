"""`psybuild diff`."""

import json
import re
import shutil
from pathlib import Path

import pytest

from report.driving import MODEL, PHYSICS, THREAD, ZOO, build, changed, compiled, line_of, routines
from support import ROOT, psybuild, write

# As the first release wrote it, for MODEL with no remarks. Users commit these: never make it again.
STORED = Path(__file__).parent / "stored/baseline-1.json"
SCRIPT = "site/transmute/global.py"
UPDATE = "        t(i, j) = t(i, j) + RATE * q(i, j)\n"


def gate(directory, tree, *options, status):
    """Build an edited model, and compare it with the stored baseline."""
    build(directory, MODEL | tree, *options, flags="")
    return psybuild("diff", STORED, "build", cwd=directory, status=status).stdout


def diff(old, new, status):
    return psybuild("diff", old, new, status=status).stdout


def test_moved_lines_and_unrelated_edits_change_nothing(tmp_path):
    head, *bodies = re.split(r"(?m)^(?=  subroutine|end module)", PHYSICS)
    added = "subroutine new(x)\nreal :: x(9)\nx = 0\nend subroutine\n"
    text = "".join(["! new\n\n\n", head, added, bodies[2], bodies[1], bodies[0], bodies[3]])
    text = changed(changed(text, "RATE * q", "2 * RATE * q"), "do j = 1, n", "DO  j=1,n ! rows")
    said = gate(tmp_path, {"src/physics.F90": text.replace("\n", "\r\n"), SCRIPT: "# moved\n\n" + THREAD}, status=0)
    assert said.endswith("psybuild: no change\n")


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        ({"src/physics.F90": changed(PHYSICS, UPDATE, UPDATE + "print *, i\n")}, "OMPLoopTrans was refused at"),
        ({"src/physics.F90": changed(PHYSICS, "= t(i, j)", "= t(i, j - 1)")}, "'t(i,j - 1)' are dependent"),
        ({SCRIPT: "def trans(psyir):\n    pass\n"}, "transmute/global.py does not try it"),
        ({"site/site.yaml": "transmute: {no_script: [physics]}\n"}, "the file no longer has a script"),
        ({"site/site.yaml": "transmute: {exclude: [physics]}\n"}, "the file is no longer transformed"),
    ],
)
def test_lost_threading_fails_with_its_reason(tree, reason, tmp_path):
    first = gate(tmp_path, tree, status=1).partition("\n")[0]
    assert first.startswith(f"src/physics.F90:{line_of(PHYSICS, 'do j')}: error: do j in warm lost threading: ")
    assert reason in first


def test_a_new_code_block_and_the_markdown_summary(tmp_path):
    said = gate(tmp_path, {"src/physics.F90": changed(PHYSICS, UPDATE, UPDATE + "print *, '|<b>'\n")}, status=1)
    assert re.search(r"physics.F90:13: note: warm has a new CodeBlock: PRINT", said)
    assert "do i in warm has a new refusal" in said
    assert said.partition(" Nodes of")[0] in (ROOT / "docs/gate.md").read_text()
    psybuild("diff", STORED, "build", "--markdown", "summary.md", cwd=tmp_path, status=1)
    summary = (tmp_path / "summary.md").read_text()
    assert summary.startswith("## Optimisation was lost")
    assert "| physics.F90\\:10 | do j in warm lost threading |" in summary
    assert "'\\|\\<b\\>'" in summary


def test_changed_clauses_and_gains_pass(tmp_path):
    text = changed(PHYSICS, "rain(k - 1)", "rain(k)")
    said = gate(tmp_path, {"src/physics.F90": text, SCRIPT: changed(THREAD, "static", "dynamic")}, status=0)
    assert "do j in warm has changed clauses: removed schedule(static), added schedule(dynamic)" in said
    assert "do k in fall gained threading: !$omp parallel do" in said


def test_offload_is_gained_and_lost(tmp_path):
    script = changed(THREAD, "import OMPLoopTrans,", "import OMPLoopTrans, OMPTargetTrans,")
    script = changed(
        script, ".apply(loop)\n", ".apply(loop)\n                OMPTargetTrans().apply(loop.parent.parent)\n"
    )
    assert "do j in warm gained offload" in gate(tmp_path, {SCRIPT: script}, status=0)
    assert "do j in warm lost offload: it is now threaded" in diff(tmp_path / "build", STORED, 1)


def test_a_statement_that_a_script_no_longer_makes_a_loop_of(tmp_path):
    text = "subroutine s(a, x)\nreal :: a(99), x\nx = maxval(a)\nend subroutine\n"
    script = """\
from psyclone.psyir.nodes import IntrinsicCall, Loop
from psyclone.psyir.transformations import Maxval2LoopTrans, OMPLoopTrans


def trans(psyir):
    Maxval2LoopTrans().apply(psyir.walk(IntrinsicCall)[0])
    OMPLoopTrans(omp_directive="paralleldo").apply(psyir.walk(Loop)[0], force=True)
"""
    old = build(tmp_path, {"src/s.F90": text, SCRIPT: script}, "--verify=off", flags="", out="old")
    new = build(tmp_path, {SCRIPT: "def trans(psyir):\n    pass\n"}, flags="")
    assert "s.F90:3: error: array statement in s lost threading" in diff(old, new, 1)
    assert "gained threading" in diff(new, old, 0)


def test_vectorisation_between_two_builds(tmp_path):
    compiled(tmp_path / "old", ZOO)
    moved = "\n\n! new\n" + changed(changed(ZOO, "nest", "grid"), "a(i) * b(i)", "a(i) / b(i)")
    compiled(tmp_path / "new", moved)
    assert diff(tmp_path / "old", tmp_path / "new", 0) == "psybuild: no change\n"
    text = moved.replace("a(i) = a(i) + 2 * b(i)", "a(i) = a(i - 1) + 2 * b(i)", 1)
    compiled(tmp_path / "new", text)
    assert diff(tmp_path / "old", tmp_path / "new", 1).endswith(
        "do i in plain lost vectorisation: an iteration may use an element of 'a' that another writes "
        f"(code.f90:{line_of(text, 'a(i - 1) + 2')})\npsybuild: 1 lost\n"
    )


@pytest.mark.parametrize(
    ("compiler", "flags", "said"),
    [
        ("gfortran", "-O3", "lost threading: it is now not threaded: the compiler ignored its directive"),
        ("gfortran", "-O2 -fopenmp", "lost vectorisation: the cost model in use"),
        ("gfortran", "-O1 -fopenmp", "lost vectorisation: the vectoriser never ran"),
        ("flang", "-O3 -fopenmp", "do i in summing lost vectorisation: a floating-point reduction"),
    ],
)
def test_other_flags_and_compilers(compiler, flags, said, tmp_path):
    compiled(tmp_path / "old", routines("threaded", "summing"))
    compiled(tmp_path / "new", routines("threaded", "summing"), compiler, flags)
    assert said in diff(tmp_path / "old", tmp_path / "new", 1)


def test_one_of_two_identical_loops_loses_its_directive(tmp_path):
    loop = "!$omp parallel do\ndo i = 1, 99\na(i) = 2 * a(i)\nend do\ncall other(a)\n"
    for name, second in (("old", loop), ("new", loop.replace("!$omp", "!"))):
        compiled(tmp_path / name, f"subroutine s(a)\nreal :: a(99)\n{loop}{second}end\n")
    assert "code.f90:9: error: do i in s lost threading" in diff(tmp_path / "old", tmp_path / "new", 1)


def test_a_deleted_loop_is_no_loss(tmp_path):
    compiled(tmp_path / "old", routines("threaded", "recurrence"))
    compiled(tmp_path / "new", routines("recurrence"))
    assert "do i in threaded is gone from the source" in diff(tmp_path / "old", tmp_path / "new", 0)


@pytest.mark.parametrize("damaged", ["physics.opt.json", "physics.f90.opt-record.json.gz", "psybuild.json"])
def test_a_damaged_record_does_not_hide_a_loss(damaged, model, tmp_path):
    new = shutil.copytree(model / "build", tmp_path / "build")
    (new / damaged).write_bytes((new / damaged).read_bytes()[:100])
    assert damaged in diff(model / "build", new, 1)


def test_a_file_that_failed_fails_the_gate(tmp_path):
    write(tmp_path, MODEL | {SCRIPT: "def trans(psyir):\n    raise ValueError\n"})
    psybuild("build", "--source", "src", "--site", "site", "--out", "build", cwd=tmp_path, status=1)
    assert "cannot be checked: failed to build" in diff(STORED, tmp_path / "build", 1)


def test_what_was_not_checked_is_said(model, tmp_path):
    said = diff(model / "build", STORED, 0)
    assert "physics.F90: warning: the file cannot be checked for vectorisation" in said
    assert "zoo.f90: warning: the file cannot be checked: it is not in the new report" in said


def test_a_baseline_as_an_editor_or_a_later_release_may_save_it(tmp_path):
    later = json.loads(STORED.read_text())
    later["files"][0]["loops"][0] |= {"energy": 3}
    write(tmp_path, {"baseline.json": json.dumps(later, indent=2).replace("\n", "\r\n").encode("utf-8-sig")})
    assert diff(tmp_path / "baseline.json", STORED, 0) == "psybuild: no change\n"


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda text: text[:300], "is truncated"),
        (lambda text: "[]", "this is not a report"),
        (lambda text: changed(text, '"format": 1', '"format": 2'), "has format 2"),
        (lambda text: changed(text, '"depth": 0', '"depth": "none"'), "is damaged"),
        (lambda text: changed(text, '"filtered": false', '"filtered": true'), "would hide losses"),
        (lambda text: changed(text, "physics.F90", "other.F90"), "no file in common"),
    ],
)
def test_a_baseline_that_cannot_be_used(edit, said, tmp_path):
    write(tmp_path, {"baseline.json": edit(STORED.read_text())})
    assert said in psybuild("diff", tmp_path / "baseline.json", STORED, status=2).stderr
