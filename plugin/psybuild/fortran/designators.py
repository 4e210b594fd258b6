"""Finds where a squeezed statement refers to a name, as opposed to using the word as a keyword or a component."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.text import NAME, closing
from psybuild.fortran.parsing.expression_parser import TOKEN
from psybuild.fortran.printer import Unwritable

_WORD = re.compile(NAME)
_KIND_PARAMETER = re.compile(rf"(?:[\d.][^_']*|\.true\.|\.false\.)_({NAME})|({NAME})_'.*")
# What stands before the first expression, by the kind of statement.
_KEYWORD = {
    "assignment": re.compile(""),
    "call": re.compile("call"),
    "do": re.compile(r"do\d*,?"),
    "jump": re.compile(r"(?:error)?stop|return|goto|(?:exit|cycle).*"),
    "transfer": re.compile("read|write|print"),
    "file": re.compile("open|close|inquire|rewind|backspace|endfile|flush|wait"),
    "allocation": re.compile("allocate|deallocate|nullify"),
}
_TYPE_SPECIFICATION = re.compile(r"(?:integer|real|doubleprecision|complex|logical|character)(?:\(.*\))?::")
_WITH_ACTION = ("if", "where", "forall")
_WITH_HEADER = ("if-then", "else-if", "else-where", "while", "select", "case", "where-block")
_BINDS_NAMES = ("forall", "forall-block", "concurrent", "associate")
_WITHOUT_EXPRESSIONS = ("else", "continue", "block", "contains", "end")


class Designator(NamedTuple):
    name: str  # its first
    start: int
    end: int  # after its subscripts and components
    needs_name: bool = False  # only a plain name can stand here, as for a loop's counter or a literal's kind


class _AnyName:
    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and _WORD.fullmatch(word) is not None


ANY_NAME = _AnyName()


def designators_in(text: str, start: int, names: Container[str], with_binders: bool = False) -> Iterator[Designator]:
    """The references to these names in the statement that begins at `start`, each before those in its subscripts.

    Raises Unwritable if the statement holds one of the names and is not understood. So it does if the statement gives
    one a new meaning, as an index or an associate name, unless those are wanted too: `with_binders`.
    """
    kind = kind_of(text[start:])
    if kind in _KEYWORD:
        keyword = _KEYWORD[kind].match(text, start)
        assert keyword
        yield from _within(text, keyword.end(), len(text), names, has_keywords=kind != "assignment")
    elif kind in (*_WITH_ACTION, *_WITH_HEADER, *_BINDS_NAMES):
        if (opening := text.find("(", start)) < 0:
            return
        end = closing(text, opening)
        if kind == "concurrent" and any(word in names for word in _WORD.findall(text, end)):  # a locality list
            raise Unwritable
        if not with_binders:
            _check_binds_none(text[opening : end + 1], names)
        yield from _within(text, opening, end + 1, names, has_keywords=kind not in _BINDS_NAMES)
        if kind in _WITH_ACTION and not text[end + 1].isdigit():
            yield from designators_in(text, end + 1, names, with_binders)
    elif kind not in _WITHOUT_EXPRESSIONS and not kind.startswith("end-"):
        first, *words = _WORD.findall(text, start) or [""]
        if "::" not in text:  # a name may run on from the keyword
            words += [first[at:] for at in range(len(first))]
        if any(word in names for word in words):
            raise Unwritable


def _check_binds_none(header: str, names: Container[str]) -> None:
    """Refuses a header with one of the names as an index or an associate name."""
    end = closing(header, 0)
    depth = 0
    tokens = TOKEN.findall(header, 0, end + 1)
    for token, following in pairwise(tokens):
        depth += token in ("(", "[", "(/")
        depth -= token in (")", "]", "/)")
        if depth == 1 and following in ("=", "=>") and token in names:
            raise Unwritable


def _within(text: str, start: int, end: int, names: Container[str], has_keywords: bool) -> Iterator[Designator]:
    """With `has_keywords`, brackets at `start` hold a list like that of arguments."""
    takes_keywords: list[bool] = []  # for each bracket that is open
    previous = ""
    for token in TOKEN.finditer(text, start, end):
        word = token[0]
        if word in ("(", "[", "(/"):
            is_list = bool(_WORD.fullmatch(previous)) or (has_keywords and token.start() == start)
            takes_keywords.append(is_list)
        elif word in (")", "]", "/)"):
            del takes_keywords[-1:]
        elif literal := _KIND_PARAMETER.fullmatch(word):
            group = 1 if literal[1] else 2
            if literal[group] in names:
                first, last = literal.span(group)
                yield Designator(literal[group], token.start() + first, token.start() + last, needs_name=True)
        elif word in names and previous != "%":
            last = _end_of_designator(text, token.end())
            following = text[token.end() : token.end() + 2]
            is_counter = following[:1] == "=" and following not in ("==", "=>")
            is_keyword = is_counter and bool(takes_keywords) and takes_keywords[-1]
            is_type = text.startswith("::", last) and not takes_keywords[1:] and text[:start].endswith("allocate")
            if previous in ("[", "(/") and _TYPE_SPECIFICATION.fullmatch(text, token.start(), last + len("::")):
                is_type = True
            if not (is_keyword or is_type):
                is_loop = has_keywords or bool(takes_keywords)  # and not an assignment's target
                yield Designator(word, token.start(), last, needs_name=is_counter and is_loop)
        previous = word


def _end_of_designator(text: str, at: int) -> int:
    while True:
        if text[at : at + 1] in ("(", "["):
            at = closing(text, at) + 1
        elif text[at : at + 1] == "%" and (component := _WORD.match(text, at + 1)):
            at = component.end()
        else:
            return at
