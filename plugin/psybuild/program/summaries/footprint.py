"""What a run of statements has read and written so far."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from psybuild.program import work
from psybuild.program.arrays.sections import MAX_SECTIONS, Section, Sweep, contains, widened, with_section
from psybuild.program.scopes.names import Variable
from psybuild.program.summary import Work

Sections = dict[Variable, tuple[Section, ...]]
_MAX_KEPT = 12 * MAX_SECTIONS


@dataclass
class Footprint:
    exposed: Sections = field(default_factory=dict)  # upward-exposed reads: perhaps not set by these statements
    written: Sections = field(default_factory=dict)
    certain: Sections = field(default_factory=dict)  # written on every path that gets this far
    work: Work = field(default_factory=dict)
    ended: bool = False  # no path gets this far

    def read(self, section: Section) -> None:
        if section in self.exposed.get(section.variable, ()):
            return
        if not any(contains(each, section) for each in self.certain.get(section.variable, ())):
            _add(self.exposed, section)

    def write(self, section: Section) -> None:
        if section in self.certain.get(section.variable, ()):
            return
        _add(self.written, section if section.exact else section._replace(exact=True))
        if section.exact:
            known = self.certain.get(section.variable, ())
            self.certain[section.variable] = with_section(known, section, surely=True)[-_MAX_KEPT:]

    def join_unknown_path(self) -> None:
        """Allow for a jump to here, on a path that may have written nothing."""
        self.certain = {}
        self.ended = False

    def may_do(self, other: "Footprint") -> None:
        """Append the footprint of statements that run only on some paths."""
        for section in flattened(other.exposed):
            self.read(section._replace(exact=False))
        for section in flattened(other.written):
            _add(self.written, section)

    def branches(self, first: "Footprint", second: "Footprint") -> None:
        """Append the footprints of two alternative branches."""
        self.may_do(first)
        self.may_do(second)
        alive = [each for each in (first, second) if not each.ended]
        if alive:
            for section in common(alive[0].certain, alive[-1].certain):
                self.write(section)
        else:
            self.ended = True
        work.add(self.work, max(first.work, second.work, key=work.nominal))

    def repeats(self, body: "Footprint", sweep: Sweep, completes: bool) -> None:
        """Append a loop, given the footprint of its body. `completes` says that no iteration is cut short."""
        for variable, sections in body.exposed.items():
            each_sets = body.certain.get(variable, ()) if completes else ()
            for section in sections:
                exposed = sweep.not_set_earlier(section, each_sets)
                for each in (*sweep.ends(exposed), exposed):
                    self.read(sweep.over(each))
        for section in flattened(body.written):
            _add(self.written, sweep.over(section)._replace(exact=True))
        if not completes:
            return
        for section in flattened(body.certain):
            if (swept := sweep.over(section)).exact:
                self.write(swept)


def flattened(sections: Sections) -> Iterator[Section]:
    return chain.from_iterable(sections.values())


def by_variable(sections: Iterable[Section]) -> Sections:
    found: Sections = {}
    for section in sections:
        found[section.variable] = (*found.get(section.variable, ()), section)
    return found


def common(first: Sections, second: Sections) -> list[Section]:
    """The sections of either set that are contained in a section of the other."""
    return [*_contained(first, second), *_contained(second, first)]


def _contained(inner: Sections, outer: Sections) -> Iterator[Section]:
    for section in flattened(inner):
        if any(contains(other, section) for other in outer.get(section.variable, ())):
            yield section


def _add(sections: Sections, section: Section) -> None:
    known = sections.get(section.variable, ())
    if section not in known:
        known = with_section(known, section)
        sections[section.variable] = known if len(known) <= _MAX_KEPT else tuple(widened(known))
