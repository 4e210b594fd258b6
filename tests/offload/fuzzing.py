"""Offloading generated models, and running them on devices with memory of their own.

For more of them than the tests run: cd tests && python -m offload.fuzzing DEVICE FIRST_SEED COUNT
"""

import sys
import tempfile
from collections import Counter

from offload.devices import Model
from offload.generating import OUTSIDE, model

BATCH = 12
# Half the models have every proven loop on the device, whatever that costs.
HINTS = '- {at: {routines: [steps, "r?"]}, hints: [{on_device: "*"}]}'


def tree_of(seeds):
    data, work, runs = ("".join(each) for each in zip(*map(model, seeds), strict=True))
    main = "".join(f"call model{seed}()\n" for seed in seeds) + "end\n"
    return {
        "src/data.f90": data,
        "src/work.f90": work,
        "src/runs.f90": runs,
        "src/main.f90": main,
        "outside/unseen.f90": OUTSIDE,
    }


def differing(directory, device, seeds, hints=""):
    """The models whose answers changed, and a count of what was done to them all."""
    built = Model(directory, tree_of(seeds)).build(device, hints, "--no-cache")
    assert "fault" not in built.said.stderr, built.said.stderr
    before, after = (dict(zip(x[::2], x[1::2], strict=True)) for x in (built.serial(), built.run(device).answers))
    assert len(before) == len(seeds)
    records = built.records(device)
    counts = Counter(x["name"] for each in records for x in each["transformations"] if x["outcome"] == "applied")
    counts += Counter(x["reason"].partition(",")[0] for each in records for x in each["transfers"])
    counts += Counter(x["check"] for each in records for x in each["findings"])
    return [name for name in before if before[name] != after.get(name)], counts


def main(device, first, count):
    wrong, counts = [], Counter()
    for start in range(int(first), int(first) + int(count), BATCH):
        with tempfile.TemporaryDirectory(prefix="psybuild-fuzz-") as name:
            try:
                found, made = differing(name, device, range(start, start + BATCH), HINTS * (start // BATCH % 2))
            except AssertionError as error:
                found, made = [f"{start} and on"], Counter()
                print(str(error)[-3000:])
        wrong, counts = wrong + found, counts + made
        print(f"to seed {start + BATCH}: {counts['offload']} kernels; differing: {wrong}", flush=True)
    print(dict(counts))
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
