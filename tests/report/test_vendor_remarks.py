"""The remarks of compilers that cannot be run here. The samples are our own, in the layouts of published output."""

import json

import pytest

from psybuild.report.remarks import cray, intel, intel_yaml, nvidia
from psybuild.report.remarks.remark import UnreadableRecord
from support import psybuild, write

IFORT = b"""\
Intel(R) Advisor can now assist with vectorization and show optimization
  report messages with your source code.

Begin optimization report for: TIDES::EBB

    Report from: Interprocedural optimizations [ipo]

INLINE REPORT: (TIDES::EBB) [1] tides.f90(3,14)
  -> INLINE: (20,10) TIDES::SLACK
    -> INLINE: (40,10) DEEPER
  -> EXTERN: (21,10) GAUGE
  -> EXTERN: (22,5) for_write_seq_lis

    Report from: Loop nest, Vector & Auto-parallelization optimizations [loop, vec, par]

LOOP BEGIN at tides.f90(6,5)
   remark #15542: loop was not vectorized: inner loop was already vectorized

   LOOP BEGIN at tides.f90(7,7)
   <Peeled loop for vectorization>
   LOOP END

   LOOP BEGIN at tides.f90(7,7)
      remark #15305: vectorization support: vector length 8
      remark #15300: LOOP WAS VECTORIZED
   LOOP END

   LOOP BEGIN at tides.f90(7,7)
   <Remainder loop for vectorization>
      remark #15335: remainder loop was not vectorized: vectorization possible but seems inefficient. Use a directive
   LOOP END
LOOP END

LOOP BEGIN at tides.f90(11,5)
   remark #15344: loop was not vectorized: vector dependence prevents vectorization. First dependence is shown below.
   remark #15346: vector dependence: assumed FLOW dependence between level(i) (12:7) and level(i-1) (12:7)
   remark #99999: the loop was sung to sleep
LOOP END

LOOP BEGIN at tides.f90(30,5) inlined into tides.f90(20,10)
   remark #15398: loop was not vectorized: loop was transformed to memset or memcpy
LOOP END

    Report from: Code generation optimizations [cg]

tides.f90(3,14):remark #34051: REGISTER ALLOCATION : [tides_mp_ebb_] tides.f90:3
===========================================================================
"""
IFX = b"""\
Global optimization report for : tides_mp_ebb_.DIR.OMP.PARALLEL.LOOP.2.split5

LOOP BEGIN at tides.f90 (7, 7)
<Multiversioned v1>
    remark #25228: Loop multiversioned for Data Dependence
    remark #15301: SIMD LOOP WAS VECTORIZED
LOOP END

LOOP BEGIN
    remark #15300: LOOP WAS VECTORIZED
LOOP END
"""
YAML = "".join(
    f"--- !Passed\nPass: {name}\nName: Remark\nDebugLoc: {{ File: tides.f90, Line: {line}, Column: 1 }}\n"
    f"Function: tides_mp_ebb_\nArgs:\n  - String: {text}\n...\n"
    for name, line, text in [("some-vec", 7, "LOOP WAS VECTORIZED"), ("some-vec", 11, "Loop was hummed at")]
).encode()
CRAY = b"""\
    7.    1 Vr2--<   do i = 1, n
    8.    1 Vr2        depth(i, j) = 0.5 * depth(i, j)

ftn-6204 ftn: VECTOR EBB, File = tides.f90, Line = 7
  A loop starting at line 7 was vectorized.

ftn-6005 ftn: SCALAR EBB, File = tides.f90, Line = 7
  A loop starting at line 7 was unrolled 2 times.

ftn-6254 ftn: VECTOR File = tides.f90, Line = 11
  A loop starting at line 11 was not vectorized because a recurrence was found
  on "level" at line 12.

ftn-6230 ftn: VECTOR EBB, File = tides.f90, Line = 15, Column = 3
  A loop starting at line 15 was replaced with multiple library calls.

ftn-6405 ftn: ACCEL EBB, File = tides.f90, Line = 16
  A region starting at line 16 and ending at line 18 was placed on the accelerator.

ftn-6999 ftn: VECTOR EBB, File = tides.f90, Line = 17
  A loop starting at line 17 was whistled at.
"""
NVIDIA = b"""\
-Minfo of tides.f90
ebb:
      6, !$omp parallel do
          7, Loop versioned for possible aliasing
             Generated vector simd code for the loop
         Loop unrolled 2 times
     11, Loop not vectorized: data dependency
         Loop was waved at
     14, include 'shore.inc'
           2, Memory zero idiom, loop replaced by call to __c_mzero4
     20, slack inlined, size=3 (inline) file tides.f90 (28)
          30, Loop not vectorized/parallelized: contains call
"""


def heard(condensed):
    return [
        " ".join(filter(None, (str(each.place), each.kind, each.cause, each.subject, "inlined" * len(each.chain))))
        for each in condensed.remarks
    ]


def test_ifort():
    found = intel.condense(IFORT)
    assert heard(found) == [
        "tides.f90:20 inlined slack",
        "tides.f90:21 not-inlined gauge",
        "tides.f90:7 vectorised",
        "tides.f90:6 missed other",
        "tides.f90:11 missed dependence level",
        "tides.f90:30 library-call inlined",
    ]
    assert (found.remarks[2].lanes, found.remarks[3].outer, found.remarks[4].blame.line) == (8, True, 12)
    assert found.unread_samples == ("the loop was sung to sleep",)


def test_ifx_in_text_and_in_yaml():
    text, structured = intel.condense(IFX), intel_yaml.condense(YAML)
    assert heard(text) == heard(structured) == ["tides.f90:7 vectorised"]
    assert text.remarks[0].routine == structured.remarks[0].routine == "ebb" and text.remarks[0].alias_check
    assert (text.unread, structured.unread_samples) == (1, ("some-vec: Loop was hummed at",))


def test_cray():
    found = cray.condense(CRAY)
    assert heard(found) == [
        "tides.f90:7 vectorised",
        "tides.f90:11 missed dependence level",
        "tides.f90:15 library-call",
    ]
    assert found.unread_samples == ("A loop starting at line 17 was whistled at.",)


def test_nvidia():
    found = nvidia.condense(NVIDIA)
    assert heard(found) == [
        "tides.f90:7 vectorised",
        "tides.f90:11 missed dependence",
        "shore.inc:2 library-call",
        "tides.f90:20 inlined slack",
        "tides.f90:30 missed call inlined",
    ]
    assert found.unread_samples == ("Loop was waved at",)


@pytest.mark.parametrize(
    ("reader", "data"),
    [
        (intel, IFORT.partition(b"#15300")[0]),
        (intel, b"\xff\xfe not a report"),
        (cray, CRAY.partition(b"  A loop")[0]),
        (nvidia, NVIDIA.partition(b"\n")[2]),
    ],
)
def test_what_is_cut_short_or_foreign_is_refused(reader, data):
    with pytest.raises(UnreadableRecord):
        reader.condense(data)


def test_the_report_shows_what_was_not_understood_and_guesses_nothing(tmp_path):
    loop = "do i = 1, n\n  x(i) = 1\nend do\n"
    source = "subroutine ebb(x, n)\nreal :: x(n)\n" + "\n" * 4 + loop + "\n" * 7 + loop + "end\n"
    write(tmp_path, {"tides.f90": source, "tides.lst": CRAY, "shopping.lst": "eggs"})
    report = json.loads(psybuild("report", tmp_path, "--format", "json").stdout)
    assert [each["vector"]["state"] for each in report["files"][0]["loops"]] == ["vectorised", "unknown"]
    assert [(each["id"], each["file"]) for each in report["notices"]] == [("unread-remarks", "tides.lst")]
    assert "1 line that" in report["notices"][0]["text"] and "whistled at" in report["notices"][0]["text"]
