"""A mistake in hints is an error on its own line, with advice."""

import dataclasses

import pytest

from psybuild.errors import UsageError
from psybuild.hints import load

AT = "- at: loops\n  hints:\n    - parallel\n"
# The file, the line, and a part of the message.
YAML = [
    (AT + "    - regoin", 4, "did you mean 'region'?"),
    (AT + "    - parallel", 4, "duplicate of the parallel on line 3"),
    (AT + "    - parallel: dynamic", 4, "conflicts with the parallel on line 3"),
    (AT + AT, 6, "duplicate"),
    (AT + "    - collapse: 0", 4, "whole number from 1 to 15"),
    (AT + "    - collapse: two", 4, "not 'two'"),
    (AT + "    - offload: openacc", 4, "did you mean 'acc'?"),
    (AT + "    - offload", 4, "missing a required argument"),
    (AT + "    - region: 2", 4, "it takes no value"),
    (AT + "    - asynchronous: {queue: 2}", 4, "did you mean 'queues'?"),
    (AT + "    - private: a b", 4, "put several names in a list"),
    (AT + "    - private: [a, A]", 4, "given twice"),
    (AT + "    - private: []", 4, "at least one name"),
    (AT + "    - private: a\n    - assume_independent: a", 4, "keep it in one"),
    (AT + "    - tile: 4\n    - split: 4", 5, "conflicts with tile"),
    (AT + "    - expand", 4, "give it to routines"),
    (AT + "    - colour", 4, "is for algorithm files"),
    (AT + "    - reductions: {reproducible: true}", 4, "are for algorithm files"),
    (AT + "    - colour\n  when: {compiler: nag}", 4, "is for algorithm files"),
    (AT + "  when: {compiler: gfortran}", 4, "did you mean 'gnu'?"),
    (AT + "  when: {compiler: gnu, version: new}", 4, "cannot read the version"),
    (AT + "  when: {version: 12}", 4, "needs its compiler"),
    (AT + "  when: {site: a}\n  unless: {site: a}", 1, "can never apply"),
    (AT + "  requierd: true", 4, "did you mean 'required'?"),
    (AT + "  required: perhaps", 4, "not 'perhaps'"),
    (AT + "  at: routines", 4, "at"),
    ("- at: loops\n  hints: [{parallel: dinamic}]", 2, "did you mean 'dynamic'?"),
    ("- at: loops\n  hints: [{parallel: 'auto,4'}]", 2, "takes no chunk size"),
    ("- at: loops\n  hints: [{collapse: 2}]", 2, "nothing without parallel or offload"),
    ("- at: {loop: k}\n  hints: parallel", 1, "did you mean 'loops'?"),
    ("- at:\n    loops: k\n    write: a\n  hints: parallel", 3, "did you mean 'writes'?"),
    ("- at:\n    loops: k\n    position: 0\n  hints: parallel", 3, "counts from 1"),
    ("- at: invokes\n  hints: parallel", 1, "has no invokes"),
    ("- at: loops", 1, "no 'hints'"),
    ("at: loops", 1, "a list of rules"),
    ("- step: nowhere.tidy", 1, "cannot import"),
    ("- at: loops\n  hints: [parallel", 2, "invalid YAML"),
    ("- at: loops\n  required:\u00a0true\n  hints: parallel", 2, "special space (U+00A0)"),
    ("- at: loops\n\u00a0\u00a0hints: parallel", 2, "special space (U+00A0)"),
    ("- at: loops\n  hints: [parallel,\u202fregion]", 2, "special space (U+202F)"),
    ("- at: loops\n  hints: [parallel  # a\u00a0comment", 2, "invalid YAML"),
    ("- at: loops\n  hints: 'parallel\u00a0'", 2, "did you mean 'parallel'?"),
]
PYTHON = [
    ("from psybuild.hints import paralel", "did you mean 'parallel'?"),
    ("parallel(shedule='static')", "did you mean 'schedule'?"),
    ("at(loops(), hints=[parallel])", "did you mean 'parallel()'?"),
    ("at('k', hints=[parallel()])", "is not a scope"),
    ("at(loops(), parallel(), when='gnu')", "takes compiler(...)"),
    ("private('a', 'b')", "put several in one list"),
    ("collapse(True)", "whole number"),
    ("plan(parallel())", "a plan holds rules"),
]


def python(text):
    names = {}
    exec(compile(f"from psybuild.hints import *\n{text}", "/site/global.py", "exec"), names)
    return names.get("trans")


def yaml(directory, content):
    (directory / "global.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(directory / "global.yaml")


@pytest.mark.parametrize(("text", "line", "message"), YAML)
def test_in_yaml(text, line, message, tmp_path):
    with pytest.raises(UsageError) as caught:
        yaml(tmp_path, text).check("transmute")
    assert message in caught.value.message
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "global.yaml"), line)


@pytest.mark.parametrize(("text", "message"), PYTHON)
def test_in_python(text, message):
    with pytest.raises(UsageError) as caught:
        python(text)
    assert message in caught.value.message
    assert (caught.value.file, caught.value.line) == ("/site/global.py", 2)


def test_hints_are_frozen_values_whose_order_means_nothing():
    first, second = (
        python(f"trans = at(loops('K'), [{hints}])") for hints in ("parallel(), region()", "region(), parallel()")
    )
    assert first == second and hash(first) == hash(second)
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.hints[0].value = "dynamic"


@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: f"# é\n---\n{text}"],
    ids=["plain", "windows", "commented"],
)
def test_yaml_means_what_python_does(saved, tmp_path):
    """YAML's own rules would read `no` as false, and the version as 12.1."""
    text = "- at: {loops: [no, ON], depth: 2}\n  hints: [{tile: [4, 8]}]\n  unless: {compiler: gnu, version: 12.10}\n"
    expected = "trans = plan(at(loops(['no', 'on'], depth=2), tile([4, 8]), unless=compiler('gnu', '12.10')))"
    assert yaml(tmp_path, saved(text)) == python(expected)
