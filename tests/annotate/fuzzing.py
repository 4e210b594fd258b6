"""Annotating generated programs, and running them in the worst order.

For more of them than the tests run: cd tests && python -m annotate.fuzzing FIRST_SEED COUNT
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from annotate.generating import program
from hints.driving import HELPERS, Built, answers, build

BATCH = 50


def forking_early(text):
    """With thresholds that the test's sizes fall on both sides of. No answer may depend on them."""
    return re.sub(r"([<=] *(?:&\n *!\$\w* *& *)?)\d{5,}\b", r"\g<1>12", text)


def differing(directory, seeds):
    """The programs whose answers changed, and a count of what was done to them all."""
    names = [f"p{seed}" for seed in seeds]
    routines, states = zip(*(program(name, seed) for name, seed in zip(names, seeds, strict=True)), strict=True)
    tree = {"src/routines.f90": "".join(routines), "src/states.f90": "".join(states), "src/helpers.f90": HELPERS}
    done = build(directory, tree, "--verify=error", "--no-cache", site="cpu-openmp")
    assert "warning" not in done.stderr and "cannot be read" not in done.stdout, done.stdout + done.stderr
    built = Built(directory / "out")
    before = answers(directory, names, tree["src/states.f90"] + tree["src/routines.f90"])
    after = answers(directory, names, forking_early(built.text("states") + built.text("routines")))
    assert len(before) == len(names) and "cannot be" not in re.sub(
        "cannot be (private|written as loops)", "", built.refusals("routines")
    )
    applied = built.entries("routines", "applied")
    counts = Counter(each["name"] for each in applied) + Counter(key for each in applied for key in each["options"])
    return [name for name in names if before[name] != after[name]], counts


def main(first, count):
    wrong, counts = [], Counter()
    for start in range(first, first + count, BATCH):
        with tempfile.TemporaryDirectory(prefix="psybuild-fuzz-") as name:
            found, made = differing(Path(name), range(start, min(start + BATCH, first + count)))
        wrong, counts = wrong + found, counts + made
        print(f"to seed {start + BATCH}: {counts['parallel']} loops threaded; differing: {wrong}", flush=True)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
