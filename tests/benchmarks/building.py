"""psybuild's builds beside the other ways to run PSyclone, on the same files, in one run."""

import json
import sys
from pathlib import Path

import corpus
from peers import cost, fork_server

from psybuild.build.lookup.by_hand import command_by_hand
from psybuild.build.planning.plan import plan
from psybuild.build.replay import last_request
from psybuild.build.workspace.directory import Workspace
from support import BIN


class Builds:
    def __init__(self, scratch, options):
        self.scratch, self._options = Path(scratch), options
        self.scratch.mkdir(parents=True, exist_ok=True)

    def __call__(self, out, *more, cache="cache", jobs=1):
        words = [BIN / "psybuild", "build", *self._options, "--out", self.scratch / out, "-j", jobs]
        log = self.scratch / "log"
        spent = cost([*words, *more], {"PSYBUILD_CACHE_DIR": str(self.scratch / cache)}, log)
        if spent.status:
            sys.exit(f"the build failed, and only one that works can be timed:\n{log.read_text()[-3000:]}")
        return spent

    def expect(self, out, status):
        """The files that have it. A case that did other work than it claims would give a false figure."""
        files = json.loads((self.scratch / out / "psybuild.json").read_text())["files"]
        wrong = [f["source"] for f in files if f["status"] != status and (f["script"] or status != "transformed")]
        if wrong:
            sys.exit(f"these were not {status} in the '{out}' case: {wrong}")
        return {file["source"] for file in files if file["status"] == status}


def compare(title, scratch, options, script=None):
    """`script` may be edited. A user's own site is not: a new Python path reruns every script just as an edit does."""
    build = Builds(scratch, options)
    cold = build("out")
    alone, outputs = {}, {}
    with last_request(str(build.scratch / "out")) as request:
        workspace = Workspace(plan(request))
        jobs = [job for job in workspace.plan.jobs if job.mode != "psyad"]
        commands = []
        for job in jobs:
            record = json.loads((build.scratch / "out" / job.record).read_text())
            directory = build.scratch / "peer" / job.base
            commands.append(command_by_hand(workspace, job, tuple(record["modules"]), str(directory)))
            alone[job.name] = cost(commands[-1].words, commands[-1].environment)
            outputs |= {Path(job.base).with_name(name): directory / "out" / name for name in record["generated"]}
    expected = {name: path.read_bytes() for name, path in outputs.items()}
    server = fork_server(commands, scratch)
    unverified = build("unverified", "--verify", "off", cache="third cache")
    warm = build("elsewhere")
    build.expect("elsewhere", "cached")
    two = build("two", cache="second cache", jobs=2)
    if script:
        script.write_text(script.read_text() + "# edited\n")
    edited = build("out", *([] if script else ["--python-path", build.scratch / "peer"]))
    rerun = build.expect("out", "transformed")
    for out in ("out", "elsewhere", "two"):
        if wrong := [str(n) for n, data in expected.items() if (build.scratch / out / n).read_bytes() != data]:
            sys.exit(f"these differ from the psyclone command's in the '{out}' case: {wrong}")
    if server.status:
        sys.exit("the fork server failed")

    total, peak = sum(each.cpu for each in alone.values()), max(each.megabytes for each in alone.values())
    again = sum(spent.cpu for name, spent in alone.items() if name in rerun)
    return [
        f"{title}: {len(jobs)} files, and all {len(expected)} outputs equal the psyclone command's",
        _row("psyclone, a process a file", total),
        _row("plain fork server", server.cpu, total),
        _row("psybuild, cold", cold.cpu, total) + f"  ({server.cpu / cold.cpu:.1f}x the fork server)",
        _row("psybuild, cold, with --verify off", unverified.cpu, total),
        _row("psybuild, after editing the script", edited.cpu, again),
        _row("psybuild, new directory, warm cache", warm.cpu, total),
        f"  two workers: {cold.wall / two.wall:.2f}x one, by the clock",
        f"  peak memory: {cold.megabytes:.0f} MB, {cold.megabytes / peak:.2f}x that of psyclone",
    ]


def _row(label, cpu, baseline=None):
    return f"  {label:38}{cpu:8.2f} CPU s" + (f"{baseline / cpu:8.1f}x" if baseline else "")


def generated(title, scratch, make, count):
    make(scratch, count)
    script = next(Path(scratch, "site").glob("*/global.py"))
    return compare(title, scratch, _options(scratch), script)


def scale(scratch):
    rows, each_file = ["Many small files"], []
    for count in (500, 1000, 5000):
        corpus.small_files(scratch / str(count), count)
        build = Builds(scratch / str(count), _options(scratch / str(count)))
        cold = build("out", jobs=2)
        each_file.append(cold.cpu / count)
        rows.append(f"  {count} files: {1000 * each_file[-1]:.1f} CPU ms a file, {cold.megabytes:.0f} MB at most")
        if count == 1000:
            turns = [(build("out").wall, cost([BIN / "psyclone", "--version"]).wall) for _ in range(9)]
            idle, version = (sorted(times)[4] for times in zip(*turns, strict=True))
            build.expect("out", "up-to-date")
            rows.append(
                f"    nothing to do: {idle:.3f} s, {idle / version:.2f} of psyclone --version ({version:.2f} s)"
            )
    return [*rows, f"  a file of 5000 costs {each_file[-1] / each_file[0]:.2f}x a file of 500"]


def _options(directory):
    return ["--source", directory / "src", "--site", directory / "site", "--fflags=-fopenmp"]
