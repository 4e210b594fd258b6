"""Every command in the makefiles of PSyclone's LFRic, GOcean and NEMO examples, restated as a site.

With acceleration on, the Fortran must be that of the `psyclone` command, which has none. For every eighth command the
record too must be the same with it off, and on with the parses kept from a first run.
The `psyclone` command is not run again where the Fortran has the stored digest of what it wrote.
EXAMPLE_STRIDE=N takes every Nth command, as `make test` does, to keep within its time.
"""

import argparse
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from engine import references
from support import need, run, write

pytestmark = pytest.mark.engine


def commands(top):
    found = {}
    for makefile in sorted(top.glob("*/**/Makefile"), key=lambda path: (-len(path.parts), path)):
        dry = ["-n", "-k", "-B", "transform", "PSYCLONE=psyclone"]
        said = run(need("make"), *dry, cwd=makefile.parent, status=None).stdout.replace("\\\n", " ")
        for line in said.splitlines() if "Entering directory" not in said else ():
            words = shlex.split(line, comments=True) if "psyclone " in line else []
            if "psyclone" in words:
                at = words.index("psyclone")
                # Commands that differ only in distributed memory count once.
                found[(makefile.parent, *(word for word in words if word != "-nodm"))] = (
                    makefile.parent,
                    dict(w.split("=", 1) for w in words[:at]),
                    words[at + 1 :],
                )
    # One input is made by another tool first.
    return [each for each in found.values() if not (each[0].name == "eg20" and "-api" in each[2])]


def restate(place, directory, environment, words):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for option in ("-api", "-s", "-o", "-oalg", "-opsy", "-l", "--profile", "--script-kwargs"):
        parser.add_argument(option)
    for option in ("-d", "-I"):
        parser.add_argument(option, action="append", default=[])
    parser.add_argument("-dm", action="store_true")  # the default, and not -d m
    parser.add_argument("input")
    args, rest = parser.parse_known_args(words)
    for option, value in (
        ("-l", args.l or "output"),
        ("--profile", args.profile),
        ("--script-kwargs", args.script_kwargs),
    ):
        rest += [option, value] if value else []
    source, mode = directory / args.input, "psykal" if args.api else "transmute"
    trees = [directory / each for each in args.d] or [source.parent] * bool(args.api)
    search = [("-d", tree) for tree in trees] + [("-I", directory / each) for each in args.I]
    rest += [str(word) for pair in search if pair[1].exists() for word in pair]
    name = source.stem + (".x90" if args.api else source.suffix)
    settings = {
        "psyclone_args": rest,
        **({"psykal": {"api": args.api}} if args.api else {"transmute": {"include": name}}),
    }
    if args.s:
        script = Path(os.path.normpath(directory / args.s))
        settings["python_path"] = str(script.parent)
        (place / "site" / mode).mkdir(parents=True)
        (place / "site" / mode / "global.py").symlink_to(script)
    write(place, {f"src/{name}": source.read_bytes(), "site/site.yaml": json.dumps(settings)})
    own = [word for option, value in (("-api", args.api), ("-s", args.s)) if value for word in (option, value)]
    return {"directory": str(directory), "environment": environment, "words": [args.input, *own, *rest]}


def written(directory, case):
    """Under the names that the psyclone command was given."""
    paths = (path for path in directory.glob("*") if path.name != "psybuild.json" and not path.name.startswith("."))
    files = (each for path in paths for each in (path, *path.glob("*")) if each.is_file())
    stem = "a" if directory.name == "expected" else Path(case["words"][0]).stem
    found = {str(path.relative_to(directory)).replace(stem, "a", 1): path.read_bytes() for path in files}
    if b"write_to_device" in found.get("a_psy.f90", b"") and b"clfortran" in found["a_psy.f90"]:
        # GOOpenCLTrans orders these calls by memory address, so the psyclone command differs from itself.
        found["a_psy.f90"] = sorted(found["a_psy.f90"].splitlines())
        found.pop("a.opt.json", None)
    return found


def fortran(directory, case):
    found = written(directory, case)
    return {name: found[name] for name in sorted(found) if not name.endswith((".x90", ".xu90", ".opt.json"))}


def label(case, share):
    words = [f"{case['directory']}:", *map("=".join, case["environment"].items()), *case["words"]]
    return " ".join(words).replace(f"{share}/", "")


def drive(cases, *arguments):
    program = Path(__file__).with_name("examples.py")
    run(sys.executable, program, *arguments, input=json.dumps(cases), env={"PYTHONHASHSEED": "0"})


@pytest.mark.parametrize(("kind", "at_least"), [("lfric", 35), ("gocean", 15), ("nemo", 20)])
def test_the_same_bytes(tmp_path, kind, at_least):
    shutil.copytree(Path(sys.prefix, "share/psyclone"), tmp_path / "share")
    found = list(enumerate(commands(tmp_path / "share/examples" / kind)))
    assert len(found) >= at_least
    found = found[:: int(os.environ.get("EXAMPLE_STRIDE", 1))]
    cases = {str(tmp_path / str(number)): restate(tmp_path / str(number), *each) for number, each in found}
    labels = {place: label(case, tmp_path / "share/examples") for place, case in cases.items()}
    digests = {} if references.RECORDING else references.load(kind)
    # The first command is always run, so that this way of running it stays tested.
    stored = {place: digests[labels[place]] for place in list(cases)[1:] if labels[place] in digests}
    drive({place: case for place, case in cases.items() if place not in stored})
    # Some need a library that PSyclone does not install, and some scripts only print and exit.
    working = {
        place: case for place, case in cases.items() if place in stored or Path(place, "expected/a.f90").exists()
    }
    print(f"{len(working)} of {len(cases)} {kind} commands write Fortran")
    assert len(working) >= len(cases) - 2
    drive(working, "on")
    on = {place: fortran(Path(place, "on"), case) for place, case in working.items()}
    for place, case in working.items():
        if references.digest(on[place]) != stored.get(place):
            if place in stored:
                drive({place: case})
            assert on[place] == written(Path(place, "expected"), case), (place, case, Path(place, "on.log").read_text())
    if references.RECORDING:
        references.save(kind, {labels[place]: references.digest(on[place]) for place in working})

    some = dict(list(working.items())[::8])
    for place in some:
        shutil.copytree(f"{place}/on/.psybuild/parses", f"{place}/kept/.psybuild/parses")
    drive(some, "off", "--no-accelerate")
    drive(some, "kept")
    for place, case in some.items():
        off, on, kept = (written(Path(place, out), case) for out in ("off", "on", "kept"))
        assert off == on == kept, (place, case)
