"""The `Hint` class, and a table of the modes and scopes that accept each kind of hint."""

from dataclasses import dataclass, field
from typing import Any

from psybuild.hints.places import here
from psybuild.records.origins import Place

TRANSMUTE = ("transmute",)
PSYKAL = ("psykal",)
SHARING = ("parallel", "offload")


@dataclass(frozen=True)
class Hint:
    """One optimisation hint. Make it with the function named after its kind, which checks the value."""

    kind: str
    value: Any = None
    place: Place = field(default_factory=here, compare=False, repr=False)


@dataclass(frozen=True)
class Kind:
    modes: tuple[str, ...] = TRANSMUTE + PSYKAL
    scope: str = ""  # the only scope that can take it
    qualifies_sharing: bool = False  # it means nothing without `parallel` or `offload`
    lists_names: bool = False  # its value is a list of names, and the lists of several rules are joined
    only_on_text: bool = False  # it is refused where the file goes through PSyclone


KINDS = {
    "parallel": Kind(),
    "offload": Kind(),
    "serial": Kind(),
    "schedule": Kind(qualifies_sharing=True),
    "threshold": Kind(TRANSMUTE, qualifies_sharing=True, only_on_text=True),
    "simd": Kind(TRANSMUTE, only_on_text=True),
    "directive": Kind(TRANSMUTE, "loops", only_on_text=True),
    "vector_length": Kind(TRANSMUTE, qualifies_sharing=True, only_on_text=True),
    "region": Kind(qualifies_sharing=True),
    "collapse": Kind(TRANSMUTE, qualifies_sharing=True),
    "reductions": Kind(qualifies_sharing=True),
    "private": Kind(TRANSMUTE, qualifies_sharing=True, lists_names=True),
    "initialise": Kind(TRANSMUTE, lists_names=True),
    "asynchronous": Kind(),
    "proven": Kind(),
    "tile": Kind(TRANSMUTE, "loops"),
    "split": Kind(TRANSMUTE, "loops"),
    "interchange": Kind(TRANSMUTE, "loops"),
    "fuse": Kind(),
    "inline": Kind(lists_names=True),
    "profile": Kind(),
    "expand": Kind(TRANSMUTE, "routines"),
    "preserve": Kind(TRANSMUTE, "routines"),
    "resolve_imports": Kind(TRANSMUTE, "routines"),
    "colour": Kind(PSYKAL),
    "redundant": Kind(PSYKAL),
    "assume_independent": Kind(TRANSMUTE, lists_names=True),
    "on_host": Kind(TRANSMUTE, "routines", lists_names=True, only_on_text=True),
    "on_device": Kind(TRANSMUTE, "routines", lists_names=True, only_on_text=True),
    "assume_on_device": Kind(TRANSMUTE, "routines", lists_names=True, only_on_text=True),
    "assume_pure": Kind(TRANSMUTE, lists_names=True),
    "assume_safe_codeblocks": Kind(TRANSMUTE, qualifies_sharing=True),
}
