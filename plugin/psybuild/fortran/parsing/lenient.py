"""Questions about one squeezed statement, for callers that must not fail: what is not Fortran has an empty answer."""

import re
from contextlib import suppress
from functools import lru_cache

from psybuild.errors import UsageError
from psybuild.fortran.expressions import Ref
from psybuild.fortran.lexing.keywords import OPENERS, kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import Malformed, bracketed, mask_brackets, split_name
from psybuild.fortran.parsing.declarations import USE, Symbol, read_declarations
from psybuild.fortran.parsing.expression_parser import parse_reference
from psybuild.fortran.parsing.headings import header
from psybuild.fortran.parsing.parser import parse_body
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.statements import Body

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
    if "call" not in text:
        return ""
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


@lru_cache(maxsize=8192)
def assignment(text: str) -> tuple[str, str]:
    """The `where (...)` or `forall (...)` in front of an assignment, and its target. Both are "" for a pointer's."""
    if "=" not in text:
        return "", ""
    text = action(text)
    mask = ""
    if kind(text) in ("where", "forall"):
        rest = bracketed(text)[1]
        mask = text.removesuffix(rest)
        text = rest
    if kind(text) != "assignment":
        return "", ""
    before, _, after = mask_brackets(text).partition("=")
    return ("", "") if after.startswith(">") or "," in after else (mask, text[: len(before)])


def target(text: str) -> Ref | None:
    """What an assignment assigns to. Its right-hand side is not parsed."""
    _, designator = assignment(text)
    with suppress(Malformed):
        return parse_reference(designator) if designator else None
    return None


@lru_cache(maxsize=8192)
def parsed(text: str) -> Body:
    """The tree of one executable statement. One that opens a construct gives that construct, with nothing in it."""
    if kind(text) in ("else-if", "else-where"):
        text = text.removeprefix("else")
    lines = [Line(0, text)]
    if closer := OPENERS.get(kind(text)):
        lines.append(Line(0, closer.replace("-", "")))
    with suppress(Malformed, UsageError):
        return parse_body(lines)
    return ()
