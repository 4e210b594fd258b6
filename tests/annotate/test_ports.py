"""The benchmark's models get threads on the loops that their ports have them on. Nothing is timed."""

import json
import re

import pytest

from annotate.driving import THREADS
from benchmarks.ports import MODELS, build_three_ways
from support import psybuild, run


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_a_model_is_threaded_as_its_port_is(model, tmp_path):
    programs = build_three_ways(model, tmp_path)
    answers = {run(each, input="2", env=THREADS).stdout for each in programs.values()}
    assert len(answers) == 1 and "NaN" not in answers.pop()
    lines = enumerate(model.read_text().splitlines(), 1)
    ported = {number + 1 for number, line in lines if re.match(r"(?i) *!\$omp (parallel )?do", line)}
    (file,) = json.loads(psybuild("report", tmp_path / "out", "--format", "json").stdout)["files"]
    assert ported and ported <= {x["place"]["line"] for x in file["loops"] if x["parallel"]["state"] == "threaded"}
