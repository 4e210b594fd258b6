"""The verifier calls no wrong program safe, and no right one wrong."""

import re
from pathlib import Path

import pytest

from support import psybuild

VERDICTS = Path(__file__).with_name("verdicts")


def violations_and_unproven(name):
    done = psybuild("verify", "-v", VERDICTS / f"{name}.f90", status=None)
    counts = re.search(r"(\d+) violation.*, (\d+) not proven", done.stdout + done.stderr)
    assert counts, done.stdout + done.stderr
    return int(counts[1]), int(counts[2])


@pytest.mark.parametrize("name", ["declare_target_scalar", "ordered_twice", "sections_same_unit"])
def test_a_wrong_program_is_not_called_safe(name):
    assert violations_and_unproven(name) != (0, 0)


def test_a_table_that_is_set_up_in_a_critical_section_is_no_race():
    violations, _ = violations_and_unproven("critical_first_call")
    assert violations == 0
