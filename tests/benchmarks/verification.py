"""What verifying a file costs, beside what the psyclone command takes to transform it."""

import json
import sys
import tempfile
from pathlib import Path

import corpus
from building import Builds
from peers import cost

from psybuild.build.lookup.by_hand import command_by_hand
from psybuild.build.planning.plan import plan
from psybuild.build.replay import last_request
from psybuild.build.steps import verification
from psybuild.build.workspace.directory import Workspace


def measure(files=8):
    rows = ["Verification, with its imports and in a process a file, beside the psyclone command"]
    for title, make in (("generated physics", corpus.physics), ("generated algorithms", corpus.algorithms)):
        with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as scratch:
            make(Path(scratch), files)
            options = ["--source", f"{scratch}/src", "--site", f"{scratch}/site", "--fflags=-fopenmp"]
            Builds(scratch, options)("out")
            rows.append(compare(title, Path(scratch, "out"), Path(scratch)))
    return rows


def compare(title, out, scratch):
    pairs = []
    with last_request(str(out)) as request:
        workspace = Workspace(plan(request))
        for job in workspace.plan.jobs:
            record = json.loads((out / job.record).read_text())
            command = command_by_hand(workspace, job, tuple(record["modules"]), str(scratch / "peer" / job.base))
            theirs = cost(command.words, command.environment)
            ours = cost([sys.executable, __file__, out, job.base], {"PYTHONPATH": str(Path(__file__).parent.parent)})
            if ours.status or theirs.status:
                sys.exit(f"{job.name} failed, and only what works can be timed")
            pairs.append((ours.cpu, theirs.cpu))
    ours, theirs = map(sum, zip(*pairs, strict=True))
    worst = max(a / b for a, b in pairs)
    return f"  {title}, {len(pairs)} files: {ours:.2f} CPU s, {ours / theirs:.2f} of psyclone; worst file {worst:.2f}"


def _verify(out, base):
    with last_request(out) as request:
        workspace = Workspace(plan(request))
        job = next(job for job in workspace.plan.jobs if job.base == base)
        names = [name for name in json.loads(Path(out, job.record).read_text())["generated"] if name.endswith(".f90")]
        verification.verify(workspace, job, {name: Path(out, base).with_name(name).read_bytes() for name in names}, "")


if __name__ == "__main__":
    _verify(*sys.argv[1:])
