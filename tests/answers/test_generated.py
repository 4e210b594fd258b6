"""Generated models keep their answers. fuzzing.py runs more of them."""

from itertools import count, islice

import pytest

from answers.fuzzing import check
from answers.untidy.program import program
from answers.untidy.settings import TARGETS


def seeds_under(target):
    for seed in count():
        if program(seed).case["under"] == [target]:
            yield seed


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.replace(" ", "-"))
@pytest.mark.parametrize("batch", [(0, 2), (2, 10)], ids=["first", "more"])
def test_no_generated_model_differs(batch, target, tmp_path):
    results = [check(seed, tmp_path) for seed in islice(seeds_under(target), *batch)]
    for result in results:
        assert result.verdict in ("same", "rounding", "undefined"), (
            f"seed {result.seed}, in {tmp_path}:\n{result.message}"
        )
    assert any(result.parallel for result in results)
