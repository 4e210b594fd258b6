"""The example's generated code is safe, and stops being so when anything that it needs is deleted."""

import re
from functools import cache

import pytest

from support import ROOT, need, psybuild, run, write
from verify.texts import verify_text

EXAMPLE = ROOT / "example-app"


@cache
def modules(name):
    paths = (EXAMPLE / "src").rglob(f"{name}.[fF]90")
    return next((run(need("gfortran"), "-cpp", "-E", path).stdout for path in paths), None)


def generate(site, tmp_path):
    directory = EXAMPLE / "optimisation" / site
    if not directory.exists():
        directory = tmp_path / "site"
        write(directory, {"site.yaml": f"extends: {site}\ntransmute: {{include: [rain_mod, mix_mod, model_mod]}}\n"})
    psybuild(
        "build", "--source", EXAMPLE / "src", "--site", directory, "--out", tmp_path / "out", "--verify", "error", "-j1"
    )
    texts = (path.read_text() for path in sorted((tmp_path / "out").rglob("*.f90")))
    texts = (text for text in texts if "module model_mod" not in text)  # it only holds the others' arrays
    texts = (re.sub(r"(?m)^ *!!\$.*", "", text) for text in texts)  # directives that sleep
    return [re.sub(r"&\n *(!\$omp|!\$acc)?&", "", text) for text in texts if "!$" in text]


def deletions(text):
    """What kind of thing is deleted, and the text without it."""

    def without(found, replacement=""):
        return text[: found.start()] + replacement + text[found.end() :]

    for clause in re.finditer(r"(?<=private\()[^)]+", text):
        on_gangs = "!$acc" in text[: clause.start()].rpartition("\n")[2]
        for name in clause[0].split(","):
            # The standards make a loop's variable private unasked, and OpenACC any scalar.
            is_repeated = text[: clause.start()].endswith("teams distribute private(")  # on its lanes
            if not (re.search(rf"do {name} =", text) or is_repeated) and (
                not on_gangs or re.search(rf"\b{name}\(", text)
            ):
                yield "private", without(clause, ",".join(other for other in clause[0].split(",") if other != name))
    for clause in re.finditer(r"reduction\([^)]+\)", text):
        yield "reduction", without(clause)
    for wait in re.finditer(r"!\$omp (barrier|taskwait)|!\$acc wait.*", text):
        yield "wait", without(wait)
    for end in re.finditer(r"!\$omp end do\n(?!\s*!\$omp end parallel)", text):
        # Under equal static schedules a barrier may be spare; under dynamic ones, each of these is needed.
        yield "barrier", without(end, "!$omp end do nowait\n").replace("(static)", "(dynamic)")
    for clause in list(re.finditer(r"async\(\w+\)|depend\(inout: ?\w+\(\w+\)\)", text))[1:]:
        yield "order", without(clause)
    for call in re.finditer(r"call \w+%halo_exchange\(.*", text):
        yield "exchange", without(call)
    for cell in re.finditer(r"cmap\(colour,cell\)", text):
        yield "colouring", without(cell, "cell")


@pytest.mark.parametrize(
    ("site", "kinds"),
    [
        ("workstation", {"private", "exchange", "colouring"}),
        ("cluster", {"private", "barrier", "exchange", "colouring"}),
        ("gpu-openacc", {"wait", "order", "exchange", "colouring"}),
        ("gpu-openmp", {"private", "wait", "order", "exchange", "colouring"}),
    ],
)
def test_deleting_anything_that_is_needed_is_caught(site, kinds, tmp_path):
    tried = set()
    for text in generate(site, tmp_path):
        assert verify_text(text, find_module=modules).verdict == "safe", text
        for kind, broken in deletions(text):
            assert verify_text(broken, find_module=modules).verdict == "violation", f"{kind}:\n{broken}"
            tried.add(kind)
    assert tried >= kinds
