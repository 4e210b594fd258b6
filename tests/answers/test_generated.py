"""Generated models keep their answers. fuzzing.py runs more of them."""

from itertools import count

import pytest

from answers.fuzzing import check
from answers.untidy.program import program
from answers.untidy.settings import TARGETS


def seeds_under(target):
    for seed in count():
        if program(seed).case["under"] == [target]:
            yield seed


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.replace(" ", "-"))
def test_no_generated_model_differs(target, tmp_path):
    seeds = seeds_under(target)
    results = [check(next(seeds), tmp_path) for _ in range(3)]
    for result in results:
        assert result.verdict in ("same", "undefined"), f"seed {result.seed}, in {tmp_path}:\n{result.message}"
    assert any(result.parallel for result in results)
