"""Score a build's source maps by a method that shares nothing with them: python source_maps.py OUT_DIR

The compiler's own preprocessor and fparser's line reader give the statements of each original. A statement is known
by its names and numbers, and the k-th of a kind in the generated file must map to the k-th of that kind in the
original. Where a script changed how many there are, it must map to one of them. One with no twin, such as a branch of
a `select case`, must map to a statement whose names it has all of. What a script or PSyclone made up counts as wrong.
"""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from fparser.common.readfortran import FortranStringReader
from fparser.common.sourceinfo import FortranFormat

_SPECIFICATION = re.compile(
    r"(use|implicit|real|integer|logical|character|complex|double|type|class|parameter|save|data|public|private|import"
    r"|external|intrinsic|namelist|procedure|contains|module|program|subroutine|function|pure|elemental|recursive"
    r"|interface|end *(module|subroutine|function|program|type|interface))\b(?! *=)"
)
_KEYWORDS = ("kind", "dim", "mask")  # PSyclone names these arguments of intrinsics


def _statements(text):
    """(line, words) of each executable statement. `if (c) s` counts as three, as PSyclone writes it."""
    reader = FortranStringReader(text, ignore_comments=True)
    reader.set_format(FortranFormat(True, False))
    for item in reader:
        code = re.sub(r"'[^']*'|\"[^\"]*\"", lambda text: re.sub(r"\W", "", text[0]), item.line.lower())
        code = re.sub(r"^end *select.*", "end if", re.sub(r"^case +default", "else", code))
        if _SPECIFICATION.match(code):
            continue
        parts = [code]
        if re.match(r"if *\(", code) and not code.endswith("then"):
            end = next(at for at, c in enumerate(code, 1) if c == ")" and code[:at].count("(") == code[:at].count(")"))
            parts = [code[:end] + " then", code[end:], "end if"]
        for part in parts:
            part = re.sub(r"^(end|else) *(if|do)\b", r"\1 \2", re.sub(r"\.(eq|ne|lt|le|gt|ge)\.", " ", part.strip()))
            words = re.findall(r"\w+", re.sub(r", *1$", "", part) if re.match(r"do .*,.*,", part) else part)
            words = words[:2] if words[:1] == ["end"] else [word for word in words if word not in _KEYWORDS]
            yield item.span[0], tuple(words)


def _originals(path, root, command):
    """The places of each kind of statement, in order."""
    lines, places, place = [], [], None
    for line in subprocess.run([*command, "-cpp", "-E", path], capture_output=True, check=True).stdout.splitlines():
        if marker := re.match(rb'# (\d+) "(.*)"', line):
            place = (marker[2].decode().removeprefix(f"{root}/"), int(marker[1]))
        else:
            lines.append(line.decode(errors="replace"))
            places.append(place)
            place = (place[0], place[1] + 1)
    found = defaultdict(list)
    for line, words in _statements("\n".join(lines)):
        found[words].append(places[line - 1])
    return found


def _mapped(record, name, line):
    line = record["line_maps"][name][line - 1]
    runs = [(file, first + line - start) for start, file, first in record["origins"]["runs"] if start <= line]
    return runs[-1] if runs else None


def score(out):
    """Counts by method and outcome, and the generated lines that are wrong."""
    summary = json.loads(Path(out, "psybuild.json").read_text())
    counts, wrong = Counter(), []
    for entry in (each for each in summary["files"] if each["mode"] == "transmute"):
        root, generated = summary["roots"][entry["root"]], Path(out, entry["outputs"][0])
        record = json.loads(Path(out, entry["record"]).read_text())
        originals = _originals(f"{root}/{entry['source']}", root, [*summary["compiler"]["command"], *summary["flags"]])
        statements = list(_statements(generated.read_text(errors="replace")))
        totals, seen = Counter(words for _, words in statements), Counter()
        for line, words in statements:
            twins, mapped = originals.get(words, []), _mapped(record, generated.name, line)
            if len(twins) == totals[words]:
                method, is_right = "exact", mapped == twins[seen[words]]
            elif mapped in twins:
                method, is_right = "one of its twins", True
            else:
                there = (set(each) - {"case", "if", "then"} for each, places in originals.items() if mapped in places)
                method, is_right = "rewritten", any(each and each <= {*words, "else"} for each in there)
            seen[words] += 1
            counts[method, is_right] += 1
            wrong += [f"{generated}:{line} -> {mapped}"] * (not is_right)
    return counts, wrong


if __name__ == "__main__":
    counts, wrong = score(sys.argv[1])
    print(*wrong, *(f"{method}: {counts[method, True]} right" for method, is_right in counts if is_right), sep="\n")
    print(f"{1 - len(wrong) / counts.total():.2%} of {counts.total()} executable statements map right")
