"""Starting the fork servers: one for commands as they start, and one for those that have fixed their hash seed."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@contextmanager
def servers():
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)
        patch.delenv("PYTHONHASHSEED", raising=False)
        # Not under pytest's directory, whose name may be too long for a socket's.
        patch.setenv("FORK_SERVERS", stack.enter_context(tempfile.TemporaryDirectory()))
        for seed in ({}, {"PYTHONHASHSEED": "0"}):
            options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
            server = subprocess.Popen([sys.executable, HERE / "server.py"], env=os.environ | seed, **options)
            assert stack.enter_context(server).stdout.readline() == b"listening\n"
        yield
