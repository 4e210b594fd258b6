"""LFRic's `psyclone_transmute_file_list.mk`, read as data. Anything that only make could evaluate is refused."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from psybuild.errors import UsageError, did_you_mean
from psybuild.sites.entries import Entry

MAX_BYTES = 1_000_000
MAX_WORDS = 200_000

_METHOD = "TRANSMUTE_INCLUDE_METHOD"
_METHODS = ("specify_include", "specify_exclude")
_LISTS = ("PSYCLONE_PHYSICS_FILES", "PSYCLONE_PASS_NO_SCRIPT", "PSYCLONE_DIRECTORIES", "PSYCLONE_PHYSICS_EXCEPTION")
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*(=|::?=|\+=|\?=)")
_REFERENCE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}")


@dataclass(frozen=True)
class FileList:
    include: tuple[Entry, ...]
    exclude: tuple[Entry, ...]
    no_script: tuple[Entry, ...]


def read_file_list(path: str) -> FileList:
    variables = _Variables(path)
    for pieces in _statements(path):
        variables.assign(pieces)
    variables.check_names()
    files, no_script, directories, exceptions = (tuple(variables.words(name)) for name in _LISTS)
    method = (variables.words(_METHOD) or [Entry(_METHODS[0])])[-1]
    if method.text not in _METHODS:
        message = f"{_METHOD} must be {' or '.join(_METHODS)}, not '{method.text}'"
        raise UsageError(message, method.file or None, method.line)
    if method.text == "specify_include":
        return FileList(files, (), no_script)
    # LFRic looks for a directory of that name at any depth.
    return FileList(tuple(replace(d, text=f"**/{d.text.strip('/')}/") for d in directories), exceptions, no_script)


def _statements(path: str) -> Iterator[list[tuple[int, str]]]:
    """Logical lines without their comments, each as its numbered physical lines."""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read this file list: {error.strerror}", path) from None
    if len(text) > MAX_BYTES:
        raise UsageError(f"is larger than the limit of {MAX_BYTES:,} bytes for a file list", path)
    if "\0" in text:
        raise UsageError("holds NUL bytes, as UTF-16 does; save it as UTF-8", path)
    pieces: list[tuple[int, str]] = []
    commented = False
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = line.rstrip()
        code, comment, _ = line.removesuffix("\\").partition("#")
        if code.strip() and not commented:
            pieces.append((number, code.strip()))
        commented = commented or bool(comment)  # as in make, a backslash continues a comment too
        if not line.endswith("\\"):
            if pieces:
                yield pieces
            pieces = []
            commented = False


class _Variables:
    def __init__(self, path: str) -> None:
        self._path = path
        self._values: dict[str, list[Entry]] = {}
        self._lines: dict[str, int] = {}
        self._used: set[str] = set()
        self._work = 0

    def assign(self, pieces: list[tuple[int, str]]) -> None:
        number = pieces[0][0]
        whole = " ".join(text for _, text in pieces)
        assignment = _ASSIGNMENT.match(whole)
        if not assignment:
            if re.fullmatch(r"export(\s+\w+)*", whole):
                return
            raise UsageError(
                f"'{whole[:60]}' is not an assignment; a file list is read as data, so it can hold no rules, "
                "conditionals or includes (is a backslash missing on the line above?)",
                self._path,
                number,
            )
        name, operator = assignment.groups()
        words = []
        skip = assignment.end()
        for line, text in pieces:
            words += [Entry(word, self._path, line) for word in text[max(skip, 0) :].split()]
            skip -= len(text) + 1
        self._used.update(a or b for a, b in _REFERENCE.findall(whole))
        self._lines.setdefault(name, number)
        if operator == "+=":
            words = self._raw(name) + words
        elif operator == "?=" and (name in self._values or name in os.environ):
            return
        self._values[name] = self._expand(words, ()) if ":" in operator else words

    def check_names(self) -> None:
        for name, line in self._lines.items():
            if name not in (*_LISTS, _METHOD, *self._used) and (advice := did_you_mean(name, (*_LISTS, _METHOD), 0.9)):
                raise UsageError(f"nothing reads the variable {name}{advice}", self._path, line)

    def words(self, name: str) -> list[Entry]:
        return self._expand(self._raw(name), (name,))

    def _raw(self, name: str) -> list[Entry]:
        if name in self._values:
            return self._values[name]
        return [Entry(word, f"${name}") for word in os.environ.get(name, "").split()]

    def _expand(self, words: list[Entry], within: tuple[str, ...]) -> list[Entry]:
        expanded = []
        for word in words:
            self._work += 1
            reference = _REFERENCE.fullmatch(word.text)
            name = reference and (reference[1] or reference[2])
            if name in within or len(within) > 32 or self._work > MAX_WORDS:
                problem = f"'{word.text}' refers to itself, or expands to more than {MAX_WORDS:,} words"
            elif name:
                expanded += self._expand(self._raw(name), (*within, name))
                continue
            elif "$" in word.text or "=" in word.text:
                problem = f"cannot evaluate '{word.text}'; a file list holds names and whole $(VARIABLE) references"
            else:
                expanded.append(word)
                continue
            raise UsageError(problem, word.file, word.line)
        return expanded
