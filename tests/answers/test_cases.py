"""Each program in cases/ gives its plain build's answers under a ready-made site."""

from pathlib import Path

import pytest

from answers.case import CASES, Case
from answers.comparing import same_answers


def each_case():
    for folder in sorted(CASES.iterdir()):
        case = Case.load(folder)
        for target in case.targets:
            yield pytest.param(case, target, id=f"{folder.name}-{target}")


@pytest.mark.parametrize(("case", "target"), list(each_case()))
def test_same_answers(case, target, tmp_path):
    if case.processor and case.processor not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor has no {case.processor}")
    same_answers(case, target, tmp_path)
