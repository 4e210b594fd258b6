"""Caching kernel metadata. PSyclone parses the built-ins file, or a kernel's file, again for every call."""

import os
import re
from functools import cache
from typing import Any

import fparser.api
from fparser.common import base_classes
from psyclone import expression
from psyclone.domain.lfric.lfric_builtins import BUILTIN_DEFINITIONS_FILE
from psyclone.parse import kernel

from psybuild import files
from psybuild.cache.digests import digest
from psybuild.engine.accelerate import parses
from psybuild.engine.accelerate.sources import includes_others

_BUILT_INS = os.path.join(os.path.dirname(os.path.abspath(kernel.__file__)), BUILTIN_DEFINITIONS_FILE)
_ENTRY = re.compile(r"\s*(\w+\s*\((?:[^()'\"]|\([^()'\"]*\))*\))\s*(?:,(?=.*\w)|$)")


class _Api:
    """A caching `fparser.api` for PSyclone's kernel module alone, which can share trees as it only reads them."""

    def __init__(self) -> None:
        self._trees: dict[str, Any] = {}
        self._walks: dict[int, tuple[Any, list[Any]]] = {}

    def parse(self, path: str) -> Any:
        if path not in self._trees:
            text = files.read(path)
            if path == _BUILT_INS or includes_others(text):
                self._trees[path] = fparser.api.parse(path)
            else:
                slot = ["kernel", os.path.basename(path)]
                self._trees[path] = parses.remembered(slot, digest(text), lambda: fparser.api.parse(path))
        return self._trees[path]

    def walk(self, tree: Any) -> list[Any]:
        if id(tree) not in self._walks:
            self._walks[id(tree)] = tree, list(fparser.api.walk(tree))
        return self._walks[id(tree)][1]


class _Metadata:
    """A `FORT_EXPRESSION` that caches each `arg_type(...)` entry: a few dozen serve hundreds of kernels."""

    def __init__(self, grammar: Any) -> None:
        self._grammar = grammar
        self._entry = cache(lambda text: parses.remembered(["entry", text], "", lambda: grammar.parseString(text)[0]))

    def parseString(self, text: str) -> Any:
        body = text.strip()[2:-2]
        entries = []
        at = 0
        while entry := _ENTRY.match(body, at):
            entries.append(re.sub(r"\s*([(),])\s*", r"\1", entry[1]))
            at = entry.end()
        if not entries or at < len(body) or text.strip()[:2] + text.strip()[-2:] != "(//)":
            return self._grammar.parseString(text)
        return [expression.LiteralArray(["(/", *map(self._entry, entries), "/)"])]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._grammar, name)


def install() -> None:
    kernel.fpapi = _Api()
    expression.FORT_EXPRESSION = _Metadata(expression.FORT_EXPRESSION)
    base_classes.get_base_classes = cache(base_classes.get_base_classes)


def share_built_ins() -> None:
    """Parse the built-ins file in the parent, before the first algorithm, so that every child inherits the tree."""
    kernel.fpapi.walk(kernel.fpapi.parse(_BUILT_INS))
