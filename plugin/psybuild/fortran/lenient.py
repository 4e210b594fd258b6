"""Questions about one squeezed statement, for callers that must not fail: what is not Fortran has an empty answer."""

import re
from contextlib import suppress
from functools import lru_cache

from psybuild.errors import UsageError
from psybuild.fortran.declarations import USE, Symbol, read_declarations
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.source import Line
from psybuild.fortran.text import Malformed, bracketed, split_name
from psybuild.fortran.units import Unit, header

_CALLEE = re.compile(r"call([\w%]+)")


def bare(text: str) -> str:
    """The statement without its label, and without the name of the construct that it opens."""
    return split_name(text.lstrip("0123456789"))[1]


@lru_cache(maxsize=100_000)
def kind(text: str) -> str:
    """The kind of statement, as `keywords.kind_of` gives it, or "" if it is malformed."""
    with suppress(Malformed):
        return kind_of(bare(text))
    return ""


def action(text: str) -> str:
    """The bare statement, without the `if (...)` in front of it."""
    return bracketed(text)[1] if kind(text) == "if" else bare(text)


def callee(text: str) -> str:
    """The name that a `call` statement calls, up to the first bracket; "" for any other statement."""
    text = action(text)
    called = _CALLEE.match(text) if text.startswith("call") and kind(text) != "assignment" else None
    return called[1] if called else ""


def used_module(text: str) -> str:
    use = USE.fullmatch(bare(text))
    return use[2] if use else ""


def declared(text: str) -> dict[str, Symbol]:
    """The symbols that this one statement declares, in order."""
    with suppress(UsageError):
        return read_declarations([Line(0, bare(text))]).symbols if kind(text) == "declaration" else {}
    return {}


def opened(text: str, host: Unit | None = None) -> Unit | None:
    """The program unit that the statement opens, assuming that it stands where one may be opened."""
    with suppress(UsageError):
        return header(Line(0, bare(text)), host) if kind(text) in ("", "declaration") else None
    return None
