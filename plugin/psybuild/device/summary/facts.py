"""The facts from one file that bear on the arrays of the whole build, wherever in the file they are found."""

from dataclasses import dataclass, field

from psybuild.device.arrays.association import Extents
from psybuild.device.arrays.private_components import Component
from psybuild.program.arrays.data import Datum


@dataclass
class GlobalFacts:
    # Other names, and addresses that get out.
    aliases: set[tuple[Datum, Datum]] = field(default_factory=set)
    escaping: dict[Datum, str] = field(default_factory=dict)  # arrays whose addresses escape, and why
    given_away: set[Datum] = field(default_factory=set)  # to unseen code, which may keep their addresses
    targets_given_away: set[Datum] = field(default_factory=set)  # those of them that a pointer may point at
    has_wild_pointers: bool = False  # that unseen code may have pointed at anything
    written_later: dict[Datum, str] = field(default_factory=dict)  # after the call that is given them has returned

    # How dummies and pointers lie over arrays.
    parts: set[tuple[Datum, Datum, str]] = field(default_factory=set)  # a dummy or a pointer, an array, and which part
    allocations: set[tuple[Datum, Extents]] = field(default_factory=set)  # arrays, each with one allocation's extents
    declared: set[tuple[Datum, Datum, Extents]] = field(default_factory=set)  # a dummy, its whole argument, its extents
    fits: set[tuple[Datum, str]] = field(default_factory=set)  # dummies, each with how it fits some call's argument
    pointers: set[Datum] = field(default_factory=set)  # to arrays
    nullified: set[Datum] = field(default_factory=set)  # those of them that start disassociated

    # Storage association.
    layouts: set[tuple[str, tuple[str, ...]]] = field(default_factory=set)  # a common block, and one unit's members
    equivalenced: set[Datum] = field(default_factory=set)
    overlaid: set[str] = field(default_factory=set)  # common blocks reached by `equivalence`, or past an end

    # Calls that no statement shows.
    passes_unseen: bool = False  # an unseen procedure is passed or pointed at
    callbacks: set[str] = field(default_factory=set)  # the keys of routines that are passed or pointed at
    bound: list[tuple[str, str]] = field(default_factory=list)  # each binding of a type, with a routine's key

    unread: set[str] = field(default_factory=set)  # the words in any code that cannot be read
    has_threads: bool = False  # on the host, by its own directives or by hints
    publishable: set[Component] = field(default_factory=set)  # the private components that can be made public
    extending: set[str] = field(default_factory=set)  # the names of the members that extended types add
