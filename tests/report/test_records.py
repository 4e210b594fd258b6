"""Reading compilers' records: whole, damaged and foreign."""

import gzip
import json
import os
import shutil
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from psybuild.report.remarks import gcc, llvm, memo
from psybuild.report.remarks.remark import UnreadableRecord
from psybuild.report.remarks.symbols import demangle
from report.driving import compile_with_remarks, compiled, loops, report, routines
from support import need, psybuild, run, write

RECORD = "physics.f90.opt-record.json.gz"
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["file", "line", "stmt"]), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    directory = tmp_path_factory.mktemp("records")
    write(directory, {"a.f90": routines("recurrence", "calling", "zeroing", "step", "inlining")})
    for compiler in ("gfortran", "flang"):
        compile_with_remarks(directory, compiler, "-O3", "-c", "a.f90")
    return {kind: next(directory.glob(f"*.{kind}")).read_bytes() for kind in ("gz", "vect", "yaml")}


@given(st.data())
def test_a_truncated_record_of_gcc_is_never_taken_for_whole(records, data):
    with pytest.raises(UnreadableRecord):
        gcc.condense(records["gz"][: data.draw(st.integers(0, len(records["gz"]) - 1))], records["vect"])


@given(st.data())
def test_any_value_in_a_record_of_gcc_is_read_or_refused(records, data):
    content = json.loads(gzip.decompress(records["gz"]))
    content[2] = [entry for entry in content[2] if entry["kind"] != "note"]
    owner, key = content, data.draw(st.sampled_from([2, 2, 2, 2, 1, 0]))
    for _ in range(data.draw(st.integers(1, 5))):
        if owner[key] and isinstance(owner[key], dict | list):
            owner = owner[key]
            key = data.draw(st.sampled_from(list(owner) if isinstance(owner, dict) else range(len(owner))))
    owner[key] = data.draw(JSON)
    with suppress(UnreadableRecord):
        for remark in gcc.condense(gzip.compress(json.dumps(content).encode(), 1), records["vect"]).remarks:
            assert all(isinstance(text, str) for text in (remark.routine, remark.subject, remark.place.file))


@given(st.data())
def test_a_damaged_dump_changes_no_verdicts_place(records, data):
    lines = records["vect"].splitlines(keepends=True)
    start, stop = sorted(data.draw(st.tuples(*[st.integers(0, len(lines))] * 2)))
    whole = gcc.condense(records["gz"], records["vect"])
    partial = gcc.condense(records["gz"], b"".join([*lines[:start], data.draw(st.binary(max_size=9)), *lines[stop:]]))
    assert [(each.kind, each.place) for each in partial.remarks] == [(each.kind, each.place) for each in whole.remarks]


@given(st.data())
def test_any_edit_of_a_record_of_llvm_is_read_or_refused(records, data):
    text = records["yaml"]
    start = data.draw(st.integers(0, len(text)))
    with suppress(UnreadableRecord):
        edited = text[:start] + data.draw(st.binary(max_size=4)) + text[start + data.draw(st.integers(0, 40)) :]
        assert all(isinstance(each.text, str) for each in llvm.condense(edited).remarks)


@given(st.data())
def test_a_record_of_llvm_that_is_cut_inside_a_remark_is_refused(records, data):
    cut = records["yaml"][: data.draw(st.integers(1, len(records["yaml"])))]
    if not cut.endswith(b"\n...\n"):
        with pytest.raises(UnreadableRecord):
            llvm.condense(cut)


@given(st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1), st.integers(1, 10**6), st.integers(2, 64))
def test_any_file_name_in_a_record_of_llvm(name, line, lanes):
    quoted = yaml.dump(name, default_style='"', width=10**6).strip()
    text = (
        f"--- !Passed\nPass:   loop-vectorize\nName:   Vectorized\n"
        f"DebugLoc:  {{ File: {quoted}, \n  Line: {line}, Column: 1 }}\n"
        f"Function: _QMmPs\nArgs:\n  - VectorizationFactor: '{lanes}'\n...\n"
    )
    read = llvm.condense(text.encode())
    assert read.files == (name,)
    assert [(each.place.file, each.place.line, each.lanes) for each in read.remarks] == [(name, line, lanes)]


@given(*[st.from_regex(r"[a-z][a-z0-9_]{0,12}", fullmatch=True)] * 2)
def test_names_are_demangled(module, name):
    symbols = [f"__{module}_MOD_{name}", f"__{module}_MOD_{name}._omp_fn.3", f"{name}_", f"{name}_.constprop.0/12"]
    symbols += [f"_QM{module}P{name}", f"_QM{module}FhostP{name}", f"_QM{module}P{name}..omp_par.2", f"_QP{name}"]
    assert {demangle(symbol, external=True) for symbol in symbols} == {name}


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (RECORD, lambda real: real[: len(real) // 2], "is truncated"),
        (RECORD, lambda real: b"", "is truncated"),  # as a failed compile leaves it
        ("x.f90.opt-record.json.gz", lambda real: b"plain text", "is not gzipped"),
        ("x.f90.opt-record.json.gz", lambda real: gzip.compress(b'{"a": 1}'), "not an optimisation record of GCC's"),
        ("x.opt.yaml", lambda real: b"a: 1\n", "not an optimisation record of LLVM's"),
        ("physics.opt.json", lambda real: b'{"source": "physics.F90", "mo', "is truncated"),
    ],
)
def test_a_bad_record_is_named_and_the_rest_is_reported(name, content, said, model, tmp_path):
    build = shutil.copytree(model / "build", tmp_path / "build")
    write(build, {name: content((build / RECORD).read_bytes())})
    text = psybuild("report", build).stdout
    assert any(name in line and said in line for line in text.splitlines())
    assert "do i in plain: serial, no script touched it; vectorised" in text
    assert text.endswith("; the report is incomplete\n")


def test_records_of_other_languages_and_builds_are_named(model, tmp_path):
    build = shutil.copytree(model / "build", tmp_path / "build")
    compiled(tmp_path / "other", routines("plain"))
    shutil.copy(tmp_path / "other/code.f90.opt-record.json.gz", build)
    write(build, {"util.c": "void f(int *a) { for (int i = 0; i < 99; i++) a[i]++; }\n"})
    run(need("gcc"), "-O3", "-fsave-optimization-record", "-c", "util.c", cwd=build)
    assert {notice["file"]: notice["text"] for notice in report(build)["notices"]} == {
        "code.f90.opt-record.json.gz": "is about code.f90, which is no file of this build; skipped",
        "util.c.opt-record.json.gz": "is not about Fortran; skipped",
    }


def test_a_record_that_is_older_than_its_source_is_skipped(tmp_path):
    compiled(tmp_path, routines("plain"))
    os.utime(tmp_path / "code.f90.opt-record.json.gz", (1, 1))
    stale = report(tmp_path)
    assert (stale["complete"], loops(stale)[0]["vector"]["state"]) == (False, "unknown")


def test_a_record_is_condensed_once(records, tmp_path, monkeypatch):
    path = tmp_path / "a.f90.opt-record.json.gz"
    path.write_bytes(records["gz"])
    first = memo.condensed(memo.RecordFile(str(path)), str(tmp_path))
    monkeypatch.setattr(gcc, "condense", lambda *_: pytest.fail("it was read again"))
    assert memo.condensed(memo.RecordFile(str(path)), str(tmp_path)) == first
    monkeypatch.undo()
    path.write_bytes(records["gz"][:-9])
    with pytest.raises(UnreadableRecord):
        memo.condensed(memo.RecordFile(str(path)), str(tmp_path))
