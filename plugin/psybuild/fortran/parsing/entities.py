"""What one declaration says about each name in it. That is cached, as a model's files have the same headers."""

import re
from functools import lru_cache
from typing import NamedTuple

from psybuild.fortran.lexing.keywords import ATTRIBUTES, TYPE
from psybuild.fortran.lexing.text import NAME, Malformed, bracketed, mask_brackets, split

_TYPED = re.compile(rf"({TYPE}|enumerator)(\( *\)|\*\d+|\*\( *\))?")
_ATTRIBUTE = re.compile(rf"(?:{ATTRIBUTES}|automatic|static)(?:(?<=intent)\( *\)|(?<=bind)\( *\))?")
_ENTITY = re.compile(rf"({NAME})(\( *\))?(\[ *\])?(?P<length>\*\d+|\*\( *\))?(?:=>?(.+)|/(.+)/)?")
_IMPLIED = {"enumerator": ["parameter"], "procedure": ["external"], "class": ["class"]}
_TYPES = {"enumerator": "integer", "class": "type"}


class Entity(NamedTuple):
    """The fields are those of a `Symbol`. One that is empty is left to other statements."""

    name: str
    type: str
    kind: str
    shape: tuple[str, ...]
    attributes: frozenset[str]
    initial: str
    common: str = ""
    access: str = ""
    is_enumerator: bool = False


@lru_cache(maxsize=100_000)
def entities_of(text: str) -> tuple[Entity, ...] | None:
    """Those of a type, attribute, `parameter` or `common` statement, and None for any other."""
    masked = mask_brackets(text)
    if typed := _TYPED.match(masked):
        return tuple(_typed(text, typed))
    if text.startswith("parameter("):
        return tuple(entity_list(bracketed(text)[0], ["parameter"]))
    if text.startswith("common"):
        entities = []
        for block, members in groups(text[6:] if text[6:7] == "/" else f"//{text[6:]}"):
            entities += [entity._replace(common=f"/{block}/") for entity in entity_list(members, [])]
        return tuple(entities)
    if text == "save" or text.startswith(("pointer(", "public", "private")):
        return None
    if attribute := _ATTRIBUTE.match(masked):
        return tuple(entity_list(text[attribute.end() :].removeprefix("::"), [text[: attribute.end()]]))
    return None


def type_and_kind(text: str) -> tuple[str, str]:
    """The first type that the text spells out, and its kind, as in a function's prefix."""
    typed = _TYPED.search(mask_brackets(text))
    return (_TYPES.get(typed[1], typed[1]), _kind(text, typed)) if typed else ("", "")


def _kind(text: str, typed: re.Match[str]) -> str:
    kind = text[typed.end(1) : typed.end()]
    return (kind[1:-1] if kind.startswith("(") else kind).removeprefix("kind=")


def _typed(text: str, typed: re.Match[str]) -> list[Entity]:
    *listed, names = split(text[typed.end() :], "::") or [""]
    attributes = split(listed[0])[1:] if listed else []
    attributes += _IMPLIED.get(typed[1], [])
    type_name = _TYPES.get(typed[1], typed[1])
    kind = _kind(text, typed)
    if type_name == "type" and _TYPED.fullmatch(mask_brackets(kind)):  # `type(real)`
        type_name, kind = type_and_kind(kind)
    entities = entity_list(names.removeprefix(","), attributes, kind)
    return [entity._replace(type=type_name, is_enumerator=typed[1] == "enumerator") for entity in entities]


def groups(text: str) -> list[tuple[str, str]]:
    """Split `/a/ x, y /b/ z` into pairs of a group's name and its members."""
    pieces = split(text, "/")
    return list(zip(pieces[1::2], pieces[2::2], strict=False))


def entity_list(text: str, attributes: list[str], kind: str = "") -> list[Entity]:
    dimensions = next((bracketed(each)[0] for each in attributes if each.startswith("dimension(")), "")
    shared = frozenset(each for each in attributes if not each.startswith("dimension"))
    if "static" in shared:
        shared |= {"save"}
    access = next((each for each in ("private", "public") if each in shared), "")
    entities = []
    for item in _items(text):
        if parts := _ENTITY.fullmatch(mask_brackets(item)):
            length = item[slice(*parts.span("length"))]
            shape = tuple(split(bracketed(item)[0] if parts[2] else dimensions))
            own = shared | {"codimension"} if parts[3] else shared
            initial = item[slice(*parts.span(5 if parts[5] else 6))]
            entities.append(Entity(parts[1], "", length or kind, shape, own, initial, access=access))
        elif item and not re.fullmatch(r"/[\w$]*/", item):  # a common block may be saved or bound
            raise Malformed(f"'{item[:60]}' is not a name that is being declared")
    return entities


def _items(text: str) -> list[str]:
    """Split an entity list at its commas, except those in an old-style initial value such as `a(2) /1, 2/`."""
    items: list[str] = []
    for item in split(text):
        before = mask_brackets(items[-1]) if items and "/" in items[-1] else ""
        if before.count("/") == 1 and "=" not in before:
            items[-1] += f",{item}"
        else:
            items.append(item)
    return items
