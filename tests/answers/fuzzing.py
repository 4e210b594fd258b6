"""Comparing generated models with their plain builds.

    cd tests && ../.venv/bin/python -m answers.fuzzing FIRST_SEED COUNT [--keep DIRECTORY] [--jobs N] [--inline]

Each gets a verdict. Unless that is `same`, the program is kept as a folder that can go into cases/.

    same        the site's build prints the same bits
    rounding    it calls other vector forms of exp, log or pow, but prints the same on any number of threads, and the
                plain build's bits at -O0
    undefined   the program breaks the standard, and optimisation changes its plain answers. At -O0 it is the same.
                Or the compiler gave `max` or `min` a NaN or a signed zero in the other order, as it may
    differs     a fault of psybuild
    broken      a fault of the generator

With --inline, the site also inlines every call that it can, and both builds are at -O0.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from answers.building import Builder, device_directory, preload
from answers.case import Case
from answers.comparing import compare, execute
from answers.untidy.program import READINGS, program
from forking.starting import servers
from support import write

STOPPED = 3  # the status of a model that finds a bad point


@dataclass(frozen=True)
class Judgement:
    verdict: str
    parallel: int = 0
    expected: str = ""
    message: str = ""
    seed: int = 0
    target: str = ""
    features: frozenset[str] = frozenset()
    inlined: int = 0


def _write_settings(folder, seed, settings):
    write(folder, {"case.yaml": f"# The generated model {seed} keeps its answers.\n{yaml.safe_dump(settings)}"})
    return Case.load(folder)


def _judge(seed, settings, folder, work, reading=None):
    case = _write_settings(folder, seed, settings)
    target = case.targets[0]
    builder = Builder(case, target.compiler, work)
    reference = builder
    if reading:
        write(work / "reading", program(seed, reading).files)
        reference = Builder(replace(case, folder=work / "reading"), target.compiler, work / "reference")
    try:
        expected = execute(case, reference.plain())
    except AssertionError as error:
        return Judgement("broken", message=str(error))
    if expected.output.endswith(f"exit status {STOPPED}\n"):
        case = _write_settings(folder, seed, {**settings, "status": STOPPED})
    elif not expected.output.endswith("exit status 0\n"):
        return Judgement("broken", message=expected.output[-300:] + expected.errors)
    try:
        place = builder.under(target)
    except AssertionError as error:
        return Judgement("differs", message=str(error))
    try:
        return Judgement(
            "same", compare(case, target, place, expected, (2,) if case.ranks else (1, 2, 3)), expected.output
        )
    except AssertionError as error:
        return Judgement("differs", expected=expected.output, message=str(error))


def _unoptimised(settings):
    return {**settings, "flags": " ".join(["-O0", *settings["flags"].split()[1:]])}


def _judge_vector_maths(seed, settings, folder, work):
    first = _judge(seed, settings, folder, work / "optimised")
    if first.verdict != "differs" or not first.expected:
        return first
    for name, weaker in (("threads", {**settings, "reference": "site"}), ("unoptimised", _unoptimised(settings))):
        second = _judge(seed, weaker, folder, work / name)
        if second.verdict != "same":
            return second
    _write_settings(folder, seed, settings)
    return replace(first, verdict="rounding")


def _judge_loose(seed, settings, folder, work):
    first = _judge(seed, settings, folder, work / "optimised")
    if first.verdict != "differs" or not first.expected:
        return first
    if any(feature.startswith("max or min of") for feature in program(seed).features):
        for number, reading in enumerate(READINGS):
            if _judge(seed, settings, folder, work / f"reading-{number}", reading).verdict == "same":
                return replace(first, verdict="undefined")
    kept = (folder / "case.yaml").read_text()
    second = _judge(seed, _unoptimised(settings), folder, work / "unoptimised")
    if second.verdict != "same":
        return second
    write(folder, {"case.yaml": kept})
    return first if second.expected == first.expected else replace(first, verdict="undefined")


def _inlining(made):
    script = "site/transmute/global.yaml"
    rules = made.files.get(script, "- include: $SITE\n") + "- {at: routines, hints: [inline]}\n"
    return replace(made, files={**made.files, script: rules}, case=_unoptimised(made.case), vector_maths=False)


def _inlined_calls(work):
    records = (json.loads(path.read_text()) for path in work.rglob("*.opt.json"))
    entries = (each for record in records for each in record.get("transformations", ()))
    return sum((each["name"], each["outcome"]) == ("inline", "applied") for each in entries)


def check(seed, keep, inline=False):
    made = _inlining(program(seed)) if inline else program(seed)
    with tempfile.TemporaryDirectory(prefix="psybuild-fuzz-") as name:
        folder = Path(name, "case")
        write(folder, made.files)
        judge = _judge_vector_maths if made.vector_maths else _judge_loose if made.loose else _judge
        result = judge(seed, made.case, folder, Path(name, "builds"))
        result = replace(result, inlined=_inlined_calls(Path(name, "builds")))
        if result.verdict != "same":
            shutil.copytree(folder, keep / f"{result.verdict}_{seed}", dirs_exist_ok=True)
            write(keep, {f"{result.verdict}_{seed}.txt": result.message})
    return replace(result, seed=seed, target=made.case["under"][0], features=frozenset(made.features))


def summary(results):
    lines = [f"{'':36}programs  differ  forks or kernels"]
    groups = {}
    for result in results:
        groups.setdefault(f" {result.target}", []).append(result)
        for feature in result.features:
            groups.setdefault(feature, []).append(result)
    for name, group in sorted(groups.items()):
        differing = sum(each.verdict == "differs" for each in group)
        lines.append(f"{name.strip():36}{len(group):8}{differing:8}{sum(each.parallel for each in group):18}")
    verdicts = ", ".join(f"{count} {name}" for name, count in Counter(each.verdict for each in results).items())
    parallel = sum(each.parallel > 0 for each in results)
    if inlined := sum(each.inlined for each in results):
        lines.append(f"{inlined} calls were inlined")
    return "\n".join([*lines, f"{len(results)} programs: {verdicts}; {parallel} of the same ran in parallel"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--keep", type=Path, default=Path("../build/fuzzing"))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--inline", action="store_true")
    options = parser.parse_args()
    # Built once, before the jobs start.
    device_directory()
    preload("regions")
    results = []
    with tempfile.TemporaryDirectory() as cache, servers(), ThreadPoolExecutor(options.jobs) as pool:
        os.environ["PSYBUILD_CACHE_DIR"] = cache
        seeds = range(options.first, options.first + options.count)
        for result in pool.map(lambda seed: check(seed, options.keep, options.inline), seeds):
            results.append(result)
            if result.verdict != "same":
                print(f"{result.target}: see {options.keep}/{result.verdict}_{result.seed}.txt", flush=True)
            if len(results) % 100 == 0:
                print(summary(results).splitlines()[-1], flush=True)
    print(summary(results))
    return any(each.verdict in ("differs", "broken") for each in results)


if __name__ == "__main__":
    sys.exit(main())
