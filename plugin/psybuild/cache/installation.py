"""The installed tools as inputs: by content, so that a patched or editable PSyclone counts. Nothing is imported."""

import os
import sys
from importlib.util import find_spec

from psybuild.cache.digests import Digests, digest_of
from psybuild.errors import UsageError

_SKIPPED = ("__pycache__", "tests", "site-configs", "rules")


def package_directory(name: str) -> str:
    spec = find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise UsageError(f"{name} is not installed for {sys.executable}; install psybuild with its dependencies")
    return next(iter(spec.submodule_search_locations))


def installed(digests: Digests) -> dict[str, str]:
    """A digest for each tool whose code decides the output."""
    found = {
        name: tree_digest(package_directory(name.lower()), digests) for name in ("PSyclone", "fparser", "psybuild")
    }
    versions = [("sympy", "release.py"), ("pyparsing", "__init__.py")]
    helpers = [digests.file(os.path.join(package_directory(name), file)) for name, file in versions]
    return {**found, "Python, SymPy or pyparsing": digest_of([sys.version_info[:2], helpers])}


def tree_digest(top: str, digests: Digests) -> str:
    found = []
    for directory, inner, names in os.walk(top):
        inner[:] = [name for name in inner if name not in _SKIPPED]
        found += [(f"{directory[len(top) :]}/{name}", digests.file(f"{directory}/{name}")) for name in names]
    return digest_of(sorted(found))


def default_config(environment: dict[str, str]) -> str | None:
    """The `psyclone.cfg` that PSyclone takes when it is given none."""
    shared = os.path.join(sys.prefix, "share/psyclone")
    home = os.path.join(environment.get("HOME") or os.path.expanduser("~"), ".local/share/psyclone")
    beside = os.path.dirname(package_directory("psyclone"))
    directories = [
        os.path.abspath(".psyclone"),
        *([shared, home] if sys.prefix != sys.base_prefix else [home, shared]),
        os.path.join(beside, "share/psyclone"),
        os.path.join(os.path.dirname(beside), "config"),
    ]
    candidates = [environment.get("PSYCLONE_CONFIG", ""), *(f"{each}/psyclone.cfg" for each in directories)]
    return next((os.path.abspath(path) for path in candidates if os.path.isfile(path)), None)
