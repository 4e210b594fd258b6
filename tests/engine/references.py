"""Digests of what the `psyclone` command wrote for its examples, since it takes minutes to write the same again.

They count only for the very installation that wrote them. `make references` renews them.
"""

import json
import os
import sys
import warnings
from hashlib import sha256
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

RECORDING = bool(os.environ.get("RECORD_REFERENCES"))


def digest(value):
    return sha256(ascii(value).encode()).hexdigest()[:20]


def installation():
    """The tools, the examples and the configuration."""
    packages = [Path(find_spec(name).origin).parent for name in ("psyclone", "fparser")]
    contents = [
        (str(path.relative_to(top)), sha256(path.read_bytes()).hexdigest())
        for top in (*packages, Path(sys.prefix, "share/psyclone"))
        for path in sorted(top.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]
    return digest([contents, version("sympy"), version("pyparsing"), sys.version_info[:2]])


def _path(kind):
    return Path(__file__).with_name("stored") / f"{kind}-{version('psyclone')}.json"


def load(kind):
    """By command."""
    stored = json.loads(_path(kind).read_text()) if _path(kind).exists() else {}
    if stored.get("installation") == installation():
        return stored["commands"]
    warnings.warn("no stored digests fit this installation, so this test is slow; see `make references`", stacklevel=2)
    return {}


def save(kind, commands):
    _path(kind).parent.mkdir(exist_ok=True)
    _path(kind).write_text(json.dumps({"installation": installation(), "commands": commands}, indent=1) + "\n")
