"""Strict YAML for site and hint files.

`yaml.safe_load` would read the Fortran variable `no` as False, accept duplicate keys and forget line numbers.
Here every scalar stays text, and every node knows where it was written.
"""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from psybuild.errors import UsageError, did_you_mean

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000  # with aliases expanded
# Pasted from web pages, these look like spaces, but YAML takes them for letters.
_FALSE_SPACE = re.compile(r"[\u00a0\u2000-\u200b\u202f\u205f\u3000]")


@dataclass(frozen=True)
class Node:
    """A YAML value, with its file and line. The accessors check its type, and call it `what` in their errors."""

    value: "str | list[Node] | dict[str, Node] | None"
    file: str
    line: int
    key_line: int = 0  # the line of its key, for a value in a mapping
    size: int = 1

    def error(self, message: str) -> UsageError:
        return UsageError(message, self.file, self.line)

    def text(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self.error(f"{what} must be a single value")
        return self.value

    def choice(self, what: str, choices: Collection[str]) -> str:
        word = self.text(what)
        if word.lower() not in choices:
            raise self.error(f"{what} must be one of {', '.join(choices)}, not '{word}'{did_you_mean(word, choices)}")
        return word.lower()

    def boolean(self, what: str) -> bool:
        return self.choice(what, ("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")

    def positive(self, what: str) -> int:
        word = self.text(what)
        if not (word.isascii() and word.isdigit() and len(word) < 10 and int(word) > 0):
            raise self.error(f"{what} must be a positive whole number, not '{word}'")
        return int(word)

    def items(self, what: str) -> "list[Node]":
        """A list; a single value stands for a list of one."""
        if isinstance(self.value, dict):
            raise self.error(f"{what} must be a list")
        return self.value if isinstance(self.value, list) else [] if self.value is None else [self]

    def texts(self, what: str) -> list[str]:
        return [item.text(f"each entry of {what}") for item in self.items(what)]

    def mapping(self, what: str, keys: Collection[str] | None = None) -> "dict[str, Node]":
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.error(f"{what} must be a mapping of keys to values")
        for key, node in self.value.items():
            if keys is not None and key not in keys:
                advice = did_you_mean(key, keys) or f"; the keys are {', '.join(keys)}"
                raise UsageError(f"unknown key '{key}' in {what}{advice}", self.file, node.key_line)
        return self.value


def read(path: str | os.PathLike[str]) -> Node | None:
    """The file's one document, or None if it is empty."""
    import yaml

    file = os.fspath(path)
    try:
        with open(file, "rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}", file) from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"is larger than the limit of {MAX_BYTES:,} bytes for a YAML file", file)
    try:
        return _Composer(file, yaml.parse(data, yaml.SafeLoader)).document()
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise UsageError(f"is not UTF-8 text ({error.reason}); save it as UTF-8", file, line) from None
    except yaml.MarkedYAMLError as error:
        for at in filter(None, (error.context_mark, error.problem_mark)):
            written = (at.buffer or "")[(at.pointer or 0) - at.column :].partition("\n")[0]
            _refuse_false_space(written.partition("#")[0], file, at.line + 1)
        problem = "YAML does not allow a tab here; use spaces" if "'\\t'" in str(error.problem) else error.problem
        opened = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        mark = error.problem_mark
        raise UsageError(f"invalid YAML: {problem}{opened}", file, mark.line + 1 if mark else None) from None


def _refuse_false_space(text: str, file: str, line: int) -> None:
    if found := _FALSE_SPACE.search(text):
        problem = f"a no-break or other special space (U+{ord(found[0]):04X}) is not a space to YAML"
        raise UsageError(f"{problem}; type a plain one", file, line)


class _Composer:
    def __init__(self, file: str, events: Iterator[Any]) -> None:
        self._file = file
        self._events = ((type(event).__name__, event) for event in events)
        self._anchors: dict[str, Node] = {}

    def document(self) -> Node | None:
        documents = [self._node(*next(self._events), 0) for kind, _ in self._events if kind == "DocumentStartEvent"]
        documents = [node for node in documents if node.value is not None]
        if len(documents) > 1:
            raise documents[1].error("a second YAML document starts here; keep to one")
        return documents[0] if documents else None

    def _node(self, kind: str, event: Any, depth: int) -> Node:
        node = Node(None, self._file, event.start_mark.line + 1)
        if depth > MAX_DEPTH:
            raise node.error(f"is nested deeper than the limit of {MAX_DEPTH} levels")
        if kind == "AliasEvent":
            if event.anchor not in self._anchors:
                raise node.error(f"'*{event.anchor}' is a YAML alias of nothing defined above; put a glob in quotes")
            return self._anchors[event.anchor]
        if event.tag:
            raise node.error(f"YAML tags such as '{event.tag}' are not supported; put the value in quotes")
        if kind != "ScalarEvent":
            children = []
            while not (inner := next(self._events))[0].endswith("EndEvent"):
                children.append(self._node(*inner, depth + 1))
            value = children if kind == "SequenceStartEvent" else _pairs(children)
            node = replace(node, value=value, size=1 + sum(child.size for child in children))
        elif event.style or event.value not in ("", "~", "null"):
            if not event.style:
                _refuse_false_space(event.value, self._file, node.line)
            node = replace(node, value=event.value)
        if node.size > MAX_VALUES:
            raise node.error(f"expands, through its aliases, to more than the limit of {MAX_VALUES:,} values")
        if event.anchor:
            self._anchors[event.anchor] = node
        return node


def _pairs(children: list[Node]) -> dict[str, Node]:
    merged: dict[str, Node] = {}
    own: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        name = key.text("a key")
        if name == "<<":
            for other in reversed(value.value if isinstance(value.value, list) else [value]):
                merged |= other.mapping("a merged value")
        elif name in own:
            raise key.error(f"duplicate key '{name}' (first on line {own[name].key_line})")
        else:
            own[name] = replace(value, key_line=key.line)
    return merged | own
