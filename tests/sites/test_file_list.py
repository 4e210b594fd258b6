"""LFRic's file list, with GNU make as the judge of what it means."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psybuild.build.planning.plan import plan
from psybuild.build.planning.request import Request
from psybuild.errors import UsageError
from psybuild.sites.file_list import read_file_list
from support import need, run, write

BOTH_METHODS = """\
# Fichiers à transformer
export PSYCLONE_PHYSICS_FILES = drag_mod \\
\t\t\train_mod
export PSYCLONE_PASS_NO_SCRIPT = old_mod
export PSYCLONE_DIRECTORIES = clouds
export PSYCLONE_PHYSICS_EXCEPTION = ice_mod
"""


def read(directory, text):
    write(directory, {"list.mk": text})
    return read_file_list(str(directory / "list.mk"))


@pytest.mark.parametrize(
    ("method", "expected"),
    [("specify_include", {"drag_mod", "rain_mod"}), ("specify_exclude", {"rain_mod", "snow_mod"})],
)
def test_both_methods(project, method, expected):
    names = ["gw/drag_mod", "gw/old_mod", "wet/clouds/rain_mod", "wet/clouds/snow_mod", "wet/clouds/ice_mod"]
    project.write({f"src/{name}.F90": "" for name in names} | {"site/transmute/global.py": ""})
    project.write({"list.mk": f"{BOTH_METHODS}export TRANSMUTE_INCLUDE_METHOD ?= {method}\n"})
    project.write({"site/site.yaml": "transmute: {file_list: ../list.mk}"})
    jobs = plan(Request((str(project / "src"),), str(project / "site"), str(project / "out"))).jobs
    assert {job.source.stem: bool(job.choice.path) for job in jobs} == dict.fromkeys(expected, True) | {
        "old_mod": False
    }


@pytest.mark.parametrize(
    "saved",
    [
        BOTH_METHODS.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + BOTH_METHODS.encode(),
        BOTH_METHODS.encode("latin-1"),
        BOTH_METHODS.replace("\n", " \t\n").rstrip().encode(),
    ],
)
def test_it_means_the_same_however_it_was_saved(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, BOTH_METHODS)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("\nPSYCLONE_PHYSICS_FILES = $(shell touch ran)", 2, "cannot evaluate"),
        ("ifdef A\nPSYCLONE_PHYSICS_FILES = a\nendif", 1, "read as data"),
        ("PSYCLONE_PHYSICS_FILES = a\n  b", 2, "backslash missing"),
        ("PSYCLONE_PHYSIC_FILES = a", 1, "did you mean"),
        ("PSYCLONE_PHYSICS_FILES = $(PSYCLONE_PHYSICS_FILES)", 1, "itself"),
        ("TRANSMUTE_INCLUDE_METHOD = all", 1, "specify_include or"),
        (BOTH_METHODS.encode("utf-16"), None, "UTF-8"),
    ],
)
def test_what_only_make_could_read_is_refused(tmp_path, text, line, message):
    with pytest.raises(UsageError, match=message) as refusal:
        read(tmp_path, text)
    assert refusal.value.line == line


@st.composite
def assignments(draw):
    names = ["PSYCLONE_PHYSICS_FILES", "B", "C"]
    index = draw(st.integers(0, 2))
    words = st.sampled_from(["a_mod", "b", "dir/c", *(f"$({name})" for name in names[index + 1 :])])
    gaps = st.sampled_from([" ", "\t", " \\\n  ", "\\\n\t"])
    value = "".join(draw(gaps) + word for word in draw(st.lists(words, max_size=4)))
    operator = draw(st.sampled_from(["=", ":=", "+=", "?="]))
    ending = draw(st.sampled_from(["", " # b", "\n", "\n# d \\\n  e", " \\\n"]))
    return f"{draw(st.sampled_from(['', 'export ']))}{names[index]} {operator}{value}{ending}\n"


@settings(max_examples=200)
@given(st.lists(assignments(), max_size=7).map("".join))
def test_it_reads_what_make_reads(tmp_path_factory, text):
    directory = tmp_path_factory.getbasetemp()
    ours = [entry.text for entry in read(directory, text).include]
    ask = "all: ; @echo $(PSYCLONE_PHYSICS_FILES)"
    assert ours == run(need("make"), "-f", directory / "list.mk", "-f", "-", input=ask).stdout.split()


@given(st.text("AB =:+?$(){}#\\\n\t\rexport", max_size=40))
def test_any_text_gives_a_list_or_a_message(tmp_path_factory, text):
    try:
        listed = read(tmp_path_factory.getbasetemp(), f"PSYCLONE_PHYSICS_FILES = {text}")
    except UsageError as error:
        assert 1 <= error.line <= len(text.splitlines()) + 1
    else:
        assert not any("$" in entry.text for entry in listed.include)
