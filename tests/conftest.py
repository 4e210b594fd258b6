import compileall
import gc
import os
import signal

import pytest
from hypothesis import settings

from forking.starting import servers
from project import Project
from support import BIN, FRESH, ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Set before any fixture runs, so that those of wider scope see it too.
os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
for name in list(os.environ):
    if name.startswith(("PSYBUILD_", "PSYCLONE_")) or name in ("FC", "FFLAGS", "COMPILER", "MAKEFLAGS", "MAKELEVEL"):
        del os.environ[name]
os.environ["OMP_WAIT_POLICY"] = "passive"  # a spinning thread would take the other worker's core
# A shell's background job ignores interrupts, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure():
    """Where PYTHONDONTWRITEBYTECODE is set, each of thousands of commands would compile the package again."""
    for directory in ("plugin", "tests/forking"):
        compileall.compile_dir(ROOT / directory, quiet=1)


def pytest_collection_modifyitems(items):
    """The longest go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name != "test_installed_examples.py")


def pytest_collection_finish():
    """Tests that call the verifier in this process make many objects, and the collector would walk all the others."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def _cache_of_the_run(tmp_path_factory):
    """Tests share one cache, never the user's. A test that counts hits and misses sets its own."""
    base = tmp_path_factory.getbasetemp()
    os.environ["PSYBUILD_CACHE_DIR"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")


@pytest.fixture(scope="session", autouse=True)
def _fork_servers():
    with servers():
        yield


@pytest.fixture(autouse=True)
def _fresh_if_marked(request, monkeypatch):
    for name, value in FRESH.items() if request.node.get_closest_marker("fresh") else ():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "model")
