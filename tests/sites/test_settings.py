"""site.yaml."""

import codecs

import pytest

from psybuild.errors import UsageError
from psybuild.script import Compiler
from psybuild.sites.site import load_site
from support import write

SETTINGS = """\
# Réglages
transmute:
  include: [no, on, 1e3]
env: {CHUNK: 064}
verify: off
flags: -O2 -g
compilers:
  gnu: {flags: [-O3], env: {VENDOR: gnu}}
  gnu>=13: {verify: error}
  intel>=2025.1,<2026: {psyclone_args: [--backend-disable-indentation]}
"""


def load(directory, text, compiler=("gnu", "12.2.0")):
    write(directory, {"site.yaml": text})
    return load_site(str(directory), [], Compiler(*compiler)).settings


def test_values_stay_text_and_the_compilers_section_adds_to_the_rest(tmp_path):
    settings = load(tmp_path, SETTINGS)
    assert [entry.text for entry in settings.include] == ["no", "on", "1e3"]
    assert settings.env == {"CHUNK": "064", "VENDOR": "gnu"}
    assert (settings.flags, settings.verify, settings.psyclone_args) == (("-O2", "-g", "-O3"), "off", None)
    assert load(tmp_path, SETTINGS, ("gnu", "13.1")).verify == "error"


@pytest.mark.parametrize(
    ("version", "applies"), [("2025.0.4", False), ("2025.1.0", True), ("2026.0", False), ("", False)]
)
def test_a_version_range_selects_a_section(tmp_path, version, applies):
    assert bool(load(tmp_path, SETTINGS, ("intel", version)).psyclone_args) == applies


def test_paths_are_relative_to_the_file_that_names_them(tmp_path):
    write(tmp_path, {"a/base/site.yaml": "python_path: lib\nflags: -Ilib", "a/base/lib/x.py": "", "mine/own/y.py": ""})
    settings = load(tmp_path / "mine", "extends: ../a/base\npython_path: [own]")
    assert settings.python_path == (f"{tmp_path}/mine/own", f"{tmp_path}/a/base/lib")
    assert settings.flags == (f"-I{tmp_path}/a/base/lib",)


@pytest.mark.parametrize(
    "saved",
    [
        SETTINGS.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + SETTINGS.encode(),
        SETTINGS.encode("utf-16"),
        SETTINGS.replace("\n", "  \n").rstrip().replace("verify: off", "verify: Off").encode(),
        f"{SETTINGS}\n\n---\n".encode(),
    ],
)
def test_it_means_the_same_however_it_was_saved(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, SETTINGS)


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join(['*' + a] * 9)}]\n" for a, b in zip("abcdefghijk", "bcdefghijkl", strict=True)
)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("\ntransmut: {}", 2, "did you mean 'transmute'"),
        ("transmute:\n  exclde: [a]", 2, "did you mean 'exclude'"),
        ("verify: warn\nverify: off", 2, "duplicate key"),
        ("verify: eror", 1, "did you mean 'error'"),
        ("transmute:\n\tinclude: [a]", 2, "tab"),
        ("transmute:\n  include: [*_mod]", 2, "quotes"),
        ("\n# Réglages\n".encode("latin-1"), 2, "UTF-8"),
        ("compilers:\n  gfortran: {}", 2, "did you mean 'gnu'"),
        ("compilers:\n  gnu>twelve: {}", 2, "version range"),
        ("compilers:\n  cce:\n    flag: -O2", 3, "did you mean 'flags'"),
        ("psyclone_args: [-o, x.f90]", 1, "psybuild names the outputs"),
        ("python_path: [missing]", 1, "no directory"),
        ("extends: cpu-opnmp", 1, "did you mean 'cpu-openmp'"),
        ("psyad:\n  tl_a: {}", 2, "active variables"),
        ("waive:\n  - {file: a}", 2, "needs a file and a reason"),
        ("time_limit: soon", 1, "whole number"),
        ("env: !!python/object/apply:os.getcwd []", 1, "tags"),
        ("- a", 1, "mapping"),
        pytest.param(BOMB, 6, "limit", id="alias bomb"),
        pytest.param("env: " + "[" * 5000, 1, "limit", id="deep"),
        pytest.param("#" * 1_000_001, None, "limit", id="large"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, line, message):
    with pytest.raises(UsageError, match=message) as refusal:
        load(tmp_path, text)
    assert (refusal.value.file, refusal.value.line) == (f"{tmp_path}/site.yaml", line)
