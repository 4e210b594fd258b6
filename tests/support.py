"""What tests of every part share."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
# With this in its environment, a command and all that it starts are new processes, and not a fork server's children.
FRESH = {"FORK_SERVERS": ""}


def need(tool):
    """The path of a program. Without it a test fails in CI, and is skipped elsewhere."""
    found = shutil.which(str(tool), path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
    return found


def write(directory, tree):
    """Write {relative path: text or bytes}."""
    for name, content in tree.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def run(*command, cwd=None, env=None, status=0, **options):
    """Run a command, with `env` added to the environment, and check its exit status unless that is None."""
    words = [str(word) for word in command]
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True, errors="replace", **options)
    assert status in (None, done.returncode), f"{words} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def psybuild(*arguments, **options):
    done = run(BIN / "psybuild", *arguments, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def snippets(page, language):
    """The code blocks of a page of the manual."""
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text())
