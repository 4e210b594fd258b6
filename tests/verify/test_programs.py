"""Small programs get their verdicts, however they are saved."""

import csv
import re
from pathlib import Path

import pytest

from support import need, run, write
from verify.snippets import snippets
from verify.texts import verify_text

CASES = Path(__file__).with_name("cases")
TOPICS = ("dependences", "sharing", "waits", "device")
PROGRAMS = [snippet for topic in TOPICS for snippet in snippets(topic)]
CHANGES = list(snippets("meaning"))


def table(name):
    with open(CASES / name / "verdicts.tsv") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def assert_gives(verification, expected):
    found = [(each.verdict, each.check, each.variable) for each in verification.findings]
    assert verification.checked
    assert verification.verdict == expected[0], verification.findings
    assert expected == ("safe",) or expected in [each[: len(expected)] for each in found]


@pytest.mark.parametrize("row", table("directives"), ids=lambda row: row["file"])
def test_a_case_with_directives(row):
    verification = verify_text((CASES / "directives" / row["file"]).read_text())
    assert_gives(verification, ("safe" if row["verdict"] == "ok" else "violation",))
    assert {finding.variable for finding in verification.findings} == {row["variable"]} - {"-"}


@pytest.mark.parametrize("row", table("miscompiles"), ids=lambda row: row["case"])
def test_a_miscompile(row):
    generated, original = (
        (CASES / "miscompiles" / row["case"] / f"{name}.f90").read_text() for name in ("generated", "original")
    )
    assert_gives(verify_text(generated, original=original), ("safe" if row["verdict"] == "ok" else "violation",))


@pytest.mark.parametrize("snippet", PROGRAMS, ids=lambda snippet: snippet.title)
def test_a_program_and_its_correction(snippet):
    assert_gives(verify_text(snippet.first), snippet.expected)
    if snippet.second:
        assert_gives(verify_text(snippet.second), ("safe",))


@pytest.mark.parametrize("snippet", CHANGES, ids=lambda snippet: snippet.title)
def test_a_change_of_meaning(snippet):
    assert_gives(verify_text(snippet.first, original=snippet.second), snippet.expected)


def test_the_programs_are_fortran(tmp_path):
    # Older compilers take no section in a reduction.
    texts = [snippet.second or snippet.first for snippet in PROGRAMS + CHANGES if "over a section" not in snippet.title]
    for flag, sentinel in (("-fopenmp", "!$acc"), ("-fopenacc", "!$omp")):
        ours = [text for text in texts if sentinel not in text and (flag == "-fopenmp" or "!$acc" in text)]
        write(tmp_path, {"all.f90": "".join(text.replace("work_mod", f"m{n}") for n, text in enumerate(ours))})
        run(need("mpif90"), "-fsyntax-only", flag, "all.f90", cwd=tmp_path)


def fixed_form(text):
    """Upper case, with every long line continued, a sequence number, and comments between."""
    lines = ["C     OLD STYLE"]
    for line in text.upper().splitlines():
        sentinel, label, code = re.fullmatch(r"\s*(!\$OMP|!\$ACC|!\$ |!)?\s*(\d*)(.*)", line).groups("")
        margin = (sentinel.replace("!", "C") or label).ljust(5)
        first, *rest = re.findall(r".{1,40}(?:[ ,(]|$)|.+", code.strip()) or [""]
        lines.append(f"{margin} {first}".ljust(72) + f"WRK{len(lines):05}" * bool(first))
        lines += [f"* MORE\n{margin if sentinel else '':5}&{piece}" for piece in rest]
    return "\n".join(lines)


def as_windows_saves_it(text):
    """With tabs, mixed case, accents in comments, and directives continued after their first word."""
    text = re.sub(r"(?m)^ *(!\$omp|!\$acc) (\w+) (.+)", r"\t\1 \2 & ! déjà vu\n\n  \1& \3", text.replace("  ", "\t"))
    text = text.replace("end do\n", "EndDo ! température; fin\n").replace("parallel", "Parallel")
    return "\ufeff" + text.replace("\n", " \r\n").rstrip()


@pytest.mark.parametrize("topic", TOPICS)
def test_the_way_that_a_file_is_saved_changes_no_finding(topic):
    def findings(text, **options):
        return sorted((each.verdict, each.check, each.variable) for each in verify_text(text, **options).findings)

    for snippet in list(snippets(topic))[::3]:
        expected = findings(snippet.first)
        assert findings(fixed_form(snippet.first), fixed_form=True) == expected, snippet.title
        assert findings(as_windows_saves_it(snippet.first)) == expected, snippet.title


@pytest.mark.parametrize("only", ["", ", only: scale"])
def test_a_threadprivate_variable_of_another_file(only):
    state = "module state\nreal :: scale\n!$OMP THREADPRIVATE(scale)\nend module\n"
    loop = "!$omp parallel do\ndo i = 1, 9\na(i) = scale\nend do\n"
    user = f"subroutine w(a)\nuse state{only}\nreal :: a(9)\ninteger :: i\n{loop}end\n"
    assert_gives(verify_text(user, find_module={"state": state}.get), ("not-proven", "uninitialised-private", "scale"))
    assert_gives(verify_text(user, find_module={"state": state.replace("$", "")}.get), ("safe",))
