"""Reading the `facts` section of site.yaml: what the user states to be true of variables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from psybuild.records.stated import KINDS, StatedFact
from psybuild.sites.entries import Entries, Entry
from psybuild.yaml_nodes import Node

_NAME = re.compile(r"[a-z][\w$]*(%[a-z][\w$]*)*", re.A)
_VALUE = re.compile(r"-?\d{1,18}|true|false")


@dataclass(frozen=True)
class SiteFact:
    fact: StatedFact
    entry: Entry | None  # the files that it is about; None for all


def read_facts(node: Node, key: str) -> Iterator[SiteFact]:
    for item in node.items(key):
        given = item.mapping("a fact", (*KINDS, "reason", "file", "routine"))
        reason = _text(given, "reason")
        file = _text(given, "file")
        routine = _text(given, "routine")
        if not reason.strip() or given.keys().isdisjoint(KINDS):
            raise item.error(f"a fact needs a reason, and one of {', '.join(KINDS)}")
        for kind in (each for each in given if each in KINDS):
            for name, value in _subjects(kind, given[kind]):
                if not _NAME.fullmatch(name) or (kind == "constant" and "%" in name):
                    raise given[kind].error(f"'{name}' is not the name of a variable")
                fact = StatedFact(kind, name, reason, routine.lower(), value)
                yield SiteFact(fact, Entry(file, item.file, item.line) if file else None)


def _text(fact: dict[str, Node], key: str) -> str:
    return fact[key].text(f"a fact's {key}") if key in fact else ""


def _subjects(kind: str, node: Node) -> Iterator[tuple[str, str]]:
    if kind != "constant":
        yield from (("".join(name.lower().split()), "") for name in node.texts(kind))
        return
    for name, given in node.mapping("constant, as in 'constant: {levels: 70}',").items():
        value = given.text(f"the value of {name}").lower().strip(".")
        if not _VALUE.fullmatch(value):
            raise given.error(f"the value of {name} must be an integer, true or false")
        yield name.lower(), value


def facts_about(facts: Iterable[SiteFact], name: str, path: str) -> tuple[StatedFact, ...]:
    """The facts that apply to a source. `name` is its path relative to its root, and `path` is absolute."""
    return tuple(each.fact for each in facts if not each.entry or Entries([each.entry]).matching(name, path))
