"""Mutates a correct program. Whatever the verifier calls safe must compile, and print what the original prints.

python -m verify.mutating COUNT [FIRST_SEED [PROGRAM]], from tests/, runs a longer hunt.
"""

import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from psybuild.errors import UsageError
from verify.texts import verify_text

PROGRAM = Path(__file__).with_name("programs") / "mutated.f90"
_NAME = r"(?<![\w.%])[a-z]\w*(?![\w(.])"
_ITEM = r"\w+(?:\([^()]*\))?"
_SWAPS = ["+ -", "* /", "< >", "(in) (inout)", "(out) (inout)", "real integer", "class( type(", "public private"]
_SWAPS += ["pointer allocatable", "subroutine function", "=> ="]
_ADDED = ["integer :: {}", "real :: {}", "save {}", "external {}", "optional {}", "private {}", "implicit none"]
_ADDED += ["implicit integer (a-z)", "dimension {}(2)", "target {}", "volatile {}", "{} = 0", "save", "use base_mod"]


def mutate(text, seed):
    chance, lines = random.Random(seed), text.splitlines()
    at = chance.randrange(len(lines))
    line, near = lines[at], re.findall(_NAME, " ".join(lines[max(at - 4, 0) : at + 8])) or ["x"]

    def change(pattern, make):
        if found := list(re.finditer(pattern, line)):
            one = chance.choice(found)
            lines[at] = line[: one.start()] + make(one) + line[one.end() :]

    first, second = chance.sample(chance.choice(_SWAPS).split(), 2)
    chance.choice(
        [
            lambda: lines.pop(at),
            lambda: lines.insert(at, line),
            lambda: lines.insert(max(at + chance.choice((-3, -2, -1, 1, 2, 3)), 0), lines.pop(at)),
            lambda: lines.insert(at, chance.choice(_ADDED).format(chance.choice(near))),
            lambda: change(r"\d+", lambda one: str(int(one[0]) + 1)),
            lambda: change(_NAME, lambda _: chance.choice(near)),
            lambda: change(rf", *{_ITEM}", lambda _: ""),
            lambda: change(rf"({_ITEM}), *({_ITEM})", lambda one: f"{one[2]}, {one[1]}"),
            lambda: change(rf"(?<!\w)\(({_ITEM}|[^()]*)\)", lambda one: one[1]),
            lambda: change(r"_wp|_int64|\(wp\)|\(int64\)|\d:|pure |elemental |abstract | = [^,]*$", lambda _: ""),
            lambda: change(re.escape(first), lambda _: second),
        ]
    )()
    return "\n".join(lines) + "\n"


def output(text, directory):
    """Or why there is none."""
    (directory / "all.f90").write_text(text)
    flags = ["-w", "-fopenmp", "-fcheck=bounds", "-finit-real=nan", "-finit-integer=-77"]
    built = subprocess.run(["gfortran", *flags, "all.f90"], cwd=directory, capture_output=True, text=True)
    if built.returncode:
        return f"does not compile: {re.findall('Error.*|undefined.*|$', built.stderr)[0]}"
    done = subprocess.run(["timeout", "5", "./a.out"], cwd=directory, capture_output=True, stdin=subprocess.DEVNULL)
    return done.returncode, done.stdout


def hunt(seeds, directory, program=PROGRAM):
    """Counts the verdicts, and lists the mutants that are called safe and are not."""
    original, verdicts, wrong = program.read_text(), Counter(), []
    expected, seen = output(original, directory), {original}
    assert expected[0] == 0, expected
    for seed in seeds:
        if (mutant := mutate(original, seed)) in seen:
            continue
        seen.add(mutant)
        try:
            verdict = verify_text(mutant, original=original).verdict
        except UsageError:
            verdict = "unreadable"
        verdicts[verdict] += 1
        if verdict == "safe" and (given := output(mutant, directory)) != expected:
            wrong.append((seed, given if isinstance(given, str) else "prints something else"))
    return verdicts, wrong


if __name__ == "__main__":
    start = int(sys.argv[2]) if sys.argv[2:] else 0
    with tempfile.TemporaryDirectory() as scratch:
        print(*hunt(range(start, start + int(sys.argv[1])), Path(scratch), *map(Path, sys.argv[3:])), sep="\n")
