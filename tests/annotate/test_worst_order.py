"""Generated programs, annotated and run in the worst order, give their serial answers."""

import re

import pytest

from annotate.fuzzing import BATCH, differing, forking_early
from hints.driving import Built, answers


@pytest.mark.parametrize("first", range(0, 200, BATCH))
def test_no_generated_program_differs(first, tmp_path):
    wrong, counts = differing(tmp_path, range(first, first + BATCH))
    assert wrong == []
    assert counts["parallel"] > BATCH and all(counts[each] for each in ("lastprivate", "region", "reductions"))


def test_the_same_programs_differ_when_their_clauses_are_spoilt(tmp_path):
    differing(tmp_path, range(20))
    built, names = Built(tmp_path / "out"), [f"p{seed}" for seed in range(20)]
    text = forking_early(built.text("states") + built.text("routines"))
    assert answers(tmp_path, names, re.sub(r"lastprivate\(.*?\)", "", text)) != answers(tmp_path, names, text)
