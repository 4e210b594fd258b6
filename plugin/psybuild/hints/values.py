"""Validates single hint values. Python and YAML hint files both use these checks, so they accept the same values."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate
from functools import cache

from psybuild.errors import did_you_mean
from psybuild.hints.places import mistake

Names = str | Collection[str]
SCHEDULES = ("static", "dynamic", "guided", "auto", "runtime")
MAX_NUMBER = 1_000_000
_FIXED_FORM_WIDTH = 72
_NAME = re.compile(r"[a-z_*?\[][\w$%*?\[\]!-]*", re.ASCII)


def several(value: object) -> list[object]:
    """The value as a list. A single value becomes a list of one, and a set is sorted to give it a fixed order."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, list | tuple | range) else [value]


def text_of(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise mistake(f"{what} must be text, not {value!r}")
    return value.strip()


def names_of(value: object, what: str) -> tuple[str, ...]:
    """The value as a tuple of Fortran names or globs, in lower case."""
    found: dict[str, None] = {}
    for each in several(value):
        name = text_of(each, f"each name in {what}").lower()
        if not _NAME.fullmatch(name):
            listed = "; put several names in a list" if re.search(r"[ ,]", name) else ""
            raise mistake(f"'{each}' in {what} is not a Fortran name or a glob{listed}")
        if name in found:
            raise mistake(f"'{name}' is given twice in {what}")
        found[name] = None
    if not found:
        raise mistake(f"{what} needs at least one name")
    return tuple(found)


def matches(patterns: Iterable[str], names: Iterable[str]) -> bool:
    """Whether any of the names, in any letter case, fits any of the patterns."""
    either = _any_of(tuple(patterns))
    return any(either.match(name.lower()) for name in names)


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


def number_of(value: object, what: str, least: int = 1, most: int = MAX_NUMBER) -> int:
    if type(value) is not int or not least <= value <= most:
        raise mistake(f"{what} must be a whole number from {least:,} to {most:,}, not {value!r}")
    return value


def flag_of(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise mistake(f"{what} must be true or false, not {value!r}")
    return value


def choice_of(value: object, what: str, choices: tuple[str, ...]) -> str:
    word = text_of(value, what).lower()
    if word not in choices:
        near = did_you_mean(word.removeprefix("open"), choices, 0.6)
        raise mistake(f"{what} must be one of {', '.join(choices)}, not '{value}'{near}")
    return word


def schedule_of(value: object) -> str:
    word, comma, chunk = text_of(value, "the schedule").partition(",")
    word = choice_of(word, "the schedule", SCHEDULES)
    chunk = chunk.strip()
    if not comma:
        return word
    if word in ("auto", "runtime"):
        raise mistake(f"the schedule '{word}' takes no chunk size")
    size = int(chunk) if re.fullmatch(r"[0-9]{1,9}", chunk) else chunk
    return f"{word},{number_of(size, 'the chunk size')}"


def pragma_of(value: object) -> str:
    text = text_of(value, "a directive")
    if not re.fullmatch(r"(?i)!(?:(?:dir|dec|gcc|pgi|nvf)\$|ocl|ibm\*) [ -%'-~]+", text):
        raise mistake(f"'{text}' is not one line of a compiler's own directive, such as '!dir$ unroll 4'")
    if len(text) > _FIXED_FORM_WIDTH:
        raise mistake(f"a directive may have at most {_FIXED_FORM_WIDTH} characters")
    return text
