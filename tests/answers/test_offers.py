"""A hint that the report offers keeps the answers when it is pasted."""

import re
import shutil

import pytest

from answers.building import Builder
from answers.case import CASES, Case, Target
from answers.comparing import compare, plain_outcome, same_answers
from support import psybuild, write

THREADS = Target("cpu-openmp", "gfortran")


@pytest.mark.parametrize("name", ["status_flag", "option_carries_state"])
def test_an_offered_hint_keeps_the_answers(name, tmp_path):
    case = Case.load(CASES / name)
    builder = Builder(case, THREADS.compiler, tmp_path / "unhinted")
    compare(case, THREADS, builder.under(THREADS), plain_outcome(builder))
    report = psybuild("report", builder.work / "out-cpu-openmp", "--all").stdout
    assert "do j" in report
    for number, hint in enumerate(sorted(set(re.findall(r"- \{at: .*\}", report)))):
        folder = shutil.copytree(case.folder, tmp_path / f"case-{number}")
        write(folder, {"site/transmute/global.yaml": f"- include: $SITE\n{hint}\n"})
        same_answers(Case.load(folder), THREADS, tmp_path / f"hinted-{number}")
