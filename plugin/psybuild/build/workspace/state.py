"""What an output directory remembers between builds, in `.psybuild/state.json`. Losing it costs only time."""

import json
from dataclasses import dataclass, field
from typing import Any

from psybuild import files
from psybuild.cache.facts import Fact

_FORMAT = 1


@dataclass
class Built:
    """One job's last result."""

    outputs: dict[str, str] = field(default_factory=dict)  # every file that it owns, with its digest
    key: list[Fact] = field(default_factory=list)  # empty unless the outputs are a finished result
    facts: list[Fact] = field(default_factory=list)
    finish: list[Fact] = field(default_factory=list)  # what verifying and publishing relied on
    why: str = ""  # why it was last rebuilt
    unrepeatable: str = ""
    violations: int = 0
    waivers: list[str] = field(default_factory=list)  # digests of the waivers that it used
    hint_files: str = ""  # a digest of those whose line numbers its record has
    rule_positions: list[int] = field(default_factory=list)  # see `rule_lines.py`


@dataclass
class State:
    built: dict[str, Built] = field(default_factory=dict)  # by the job's base
    digests: dict[str, str] = field(default_factory=dict)
    texts: dict[str, list[Any]] = field(default_factory=dict)
    flags: dict[str, list[str]] = field(default_factory=dict)
    modules: dict[str, list[str]] = field(default_factory=dict)


def load(path: str) -> State:
    try:
        stored = json.loads(files.read(path))
        if stored.pop("format") != _FORMAT:
            return State()
        fact = [tuple(each) for each in stored.pop("facts")].__getitem__
        built = {
            base: Built(outputs, list(map(fact, key)), list(map(fact, facts)), list(map(fact, finish)), *rest)
            for base, (outputs, key, facts, finish, *rest) in stored.pop("built").items()
        }
        return State(built, **stored)
    except (OSError, ValueError, TypeError, LookupError, AttributeError):
        return State()


def save(state: State, path: str, scratch: str) -> None:
    numbers: dict[Fact, int] = {}  # files share most of their facts

    def numbered(value: Any) -> Any:
        is_facts = isinstance(value, list) and value and isinstance(value[0], tuple)
        return [numbers.setdefault(fact, len(numbers)) for fact in value] if is_facts else value

    built = {base: [numbered(value) for value in vars(each).values()] for base, each in state.built.items()}
    stored = {**vars(state), "format": _FORMAT, "built": built, "facts": list(numbers)}
    files.write_atomically(path, json.dumps(stored, separators=(",", ":")).encode(), scratch)
