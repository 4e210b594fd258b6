"""Parsing a site's `psyclone_args`. Options that name paths are kept separately, so that the files are tracked."""

import os
from dataclasses import dataclass

from psybuild.files import absolute
from psybuild.toolchain.words import split_words
from psybuild.yaml_nodes import Node

_PATH_OPTIONS = {"-c": "config", "--config": "config", "-d": "trees", "--directory": "trees"}
_PATH_OPTIONS |= {"-I": "search", "--include": "search"}
_REFUSED = {
    **dict.fromkeys(("-o", "-oalg", "-opsy", "-okern"), "psybuild names the outputs"),
    **dict.fromkeys(("-s", "--script"), "scripts are found by their place in the site"),
    **dict.fromkeys(("-api", "--psykal-dsl"), "set psykal.api instead"),
    **dict.fromkeys(("-v", "--version", "-h", "--help"), "it transforms nothing"),
    "--enable-cache": "it writes beside the sources, and psybuild keeps parses itself",
}


@dataclass(frozen=True)
class Arguments:
    file: str
    line: int
    words: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    trees: tuple[str, ...] = ()  # -d
    search: tuple[str, ...] = ()  # -I


def read_arguments(node: Node, key: str) -> tuple[Arguments]:
    given = split_words(node.value, key) if isinstance(node.value, str) else node.texts(key)
    found: dict[str, list[str]] = {"words": [], "config": [], "trees": [], "search": []}
    words = iter(given)
    for word in words:
        option, _, value = word.partition("=")
        if word.startswith("-I"):
            option = "-I"
            value = word[2:]
        if option in _REFUSED:
            raise node.error(f"{key} cannot hold {option}: {_REFUSED[option]}")
        if option not in _PATH_OPTIONS:
            found["words"].append(word)
            continue
        path = absolute(value or next(words, ""), os.path.dirname(node.file))
        if not os.path.exists(path):
            raise node.error(f"{option} in {key} names {path}, which does not exist")
        found[_PATH_OPTIONS[option]].append(path)
    return (Arguments(node.file, node.line, **{name: tuple(values) for name, values in found.items()}),)
