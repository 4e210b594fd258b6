"""One cache for many build directories, checkouts and jobs."""

import json
import os
import pickle
import shutil
import zlib

import pytest

from project import THREAD, Project, algorithm, kernel, routine, stamp
from psybuild.cache.digests import digest
from psybuild.cache.store import Store
from support import psybuild


@pytest.fixture
def filled(project):
    project.write({"src/a.F90": routine("a", before='#include "n.h"\n'), "src/n.h": "", "src/b.f90": routine("b")})
    project.write({"site/transmute/global.py": THREAD + "    print('hello from', __import__('tools').NAME)\n"})
    project.write({"lib/tools.py": "NAME = 'the script'", "site/site.yaml": "python_path: [../lib]"}).build()
    return project


def entries(project):
    return list(project.cache.glob("1/*/*/*"))


def test_another_checkout_gets_fortran_records_and_the_scripts_output(filled, tmp_path):
    filled.write({"src/step.x90": algorithm("step", "add"), "src/add_kernel_mod.F90": kernel("add")}).build()
    other = Project(tmp_path / "some where/else", filled.cache)
    shutil.copytree(filled.root, other.root, ignore=shutil.ignore_patterns("out"), dirs_exist_ok=True)
    assert "hello from the script" in other.build("-v", out="deeper/out").stdout
    assert set(other.statuses("deeper/out").values()) == {"cached"}
    assert other.products("deeper/out") == filled.products()
    other.write({"lib/tools.py": "NAME = 'another'"}).build()
    assert other.having("cached") == {"step"}


def test_a_result_that_spells_out_its_checkout_is_not_shared(project, tmp_path):
    project.write({"src/a.f90": routine("a"), "site/transmute/global.py": stamp("__file__")})
    shutil.copytree(project.root, tmp_path / "copy")
    for each in (project, Project(tmp_path / "copy", project.cache)):
        each.build()
        assert str(each.root) in each.text("a.f90").replace("\n!& ", "")


def forged(data, change):
    entry = json.loads(zlib.decompress(data[32:]))
    change(entry["files"])
    body = zlib.compress(json.dumps(entry).encode())
    return digest(body).encode() + body


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-9],
        lambda data: digest(pickle.dumps(Trap())).encode() + pickle.dumps(Trap()),
        lambda data: forged(data, lambda files: files.update({"../escaped.f90": ""})),
        lambda data: forged(data, lambda files: files.update({"other.f90": "", "findings": "[1]"})),
    ],
    ids=["cut short", "a pickle", "a path that escapes", "another file's output"],
)
def test_a_corrupt_entry_costs_time_and_nothing_else(filled, spoil):
    for path in entries(filled):
        path.write_bytes(spoil(path.read_bytes()))
    filled.build(out="second")
    assert filled.having("transformed", "second") == {"a", "b"}
    assert filled.products("second") == filled.products()
    assert {path.name for path in filled.root.iterdir()} == {"src", "site", "lib", "out", "second"}


def test_a_cache_that_cannot_be_written_is_noted_and_passed_over(filled):
    said = filled.build(out="second", env={"PSYBUILD_CACHE_DIR": str(filled / "src/n.h/cache")}).stderr
    assert "took nothing" in said and filled.products("second") == filled.products()


def test_shards_fill_one_cache(project):
    project.write({f"src/{name}.f90": routine(name) for name in "abcde"} | {"site/transmute/global.py": THREAD})
    shares = []
    for index in (1, 2):
        project.build("--shard", f"{index}/2", out=f"shard{index}")
        shares += project.having("transformed", f"shard{index}")
    project.build()
    assert sorted(shares) == sorted(project.having("cached")) == list("abcde")


def test_eight_builds_at_once(project):
    project.write({f"src/{name}.f90": routine(name) for name in "abcd"} | {"site/transmute/global.py": THREAD})
    environment = {"PSYBUILD_CACHE_SIZE": "4k", "FORK_SERVERS": os.environ["FORK_SERVERS"]}
    builds = [project.start("-j1", out=f"out{n}", env=environment) for n in range(8)]
    assert [(build.communicate()[0].count("error"), build.returncode) for build in builds] == [(0, 0)] * 8
    project.build("--no-cache")
    assert all(project.products(f"out{n}") == project.products() for n in range(8))
    assert not list(project.cache.rglob("*.tmp"))


def test_the_least_recently_used_is_evicted(tmp_path, monkeypatch):
    monkeypatch.setenv("PSYBUILD_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PSYBUILD_CACHE_SIZE", "40k")
    store, keys = Store(), [[("key", "n", str(n))] for n in range(4)]
    for age, key in enumerate(keys):
        before = {path for _, _, path in store.entries()}
        store.put(key, [], {"a": os.urandom(10_000).hex().encode()})
        os.utime(next(path for _, _, path in store.entries() if path not in before), (age, age))
    store.get(keys[0], lambda facts: True)
    store.settle()
    assert [bool(store.get(key, lambda facts: True)) for key in keys] == [True, False, True, True]


def test_the_command_shows_limits_and_clears(filled):
    assert f"results:   {len(entries(filled))}\n" in filled.run("cache").stdout and entries(filled)
    filled.run("cache", "--max-size", "500M")
    assert "limit:     500.0 MB" in filled.run("cache", "show").stdout
    assert "results:   0\n" in filled.run("cache", "clear").stdout and not entries(filled)
    default = psybuild("cache", env={"PSYBUILD_CACHE_DIR": "", "XDG_CACHE_HOME": "/nowhere"})
    assert "directory: /nowhere/psybuild\n" in default.stdout
