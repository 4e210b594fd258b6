"""Writes the data constructs, and the enter and exit directives, that put arrays on the device and take them off."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from psybuild.device.codegen.emitter import Around, Emitter
from psybuild.device.codegen.footprints import footprint_of
from psybuild.device.dialect import ALLOC, DELETE, FROM, RELEASE, TO, if_clause, map_type_for
from psybuild.device.planning.plan import DataRegion
from psybuild.device.summary.model import SummaryNode
from psybuild.fortran.tree import Node
from psybuild.program.arrays.data import Datum, locate
from psybuild.program.arrays.sections import Section
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.footprint import Footprint, Sections


class MappedRegion(NamedTuple):
    """A data region, with whether its array is copied at either end."""

    region: DataRegion
    copies_in: bool
    copies_out: bool

    @property
    def datum(self) -> Datum:
        return self.region.datum


def with_map_types(regions: Sequence[DataRegion], nodes: Sequence[SummaryNode], emitter: Emitter) -> list[MappedRegion]:
    """Decides which of the regions over these nodes copy in and out. Scratch is only created on the device."""
    if all(region.is_live_out and not region.is_written for region in regions):
        return [MappedRegion(region, not region.is_fresh, False) for region in regions]
    scope = emitter.location(nodes[0]).scope
    statements = emitter.statements(nodes)
    complete = footprint_of(statements, scope, has_calls=True)
    footprint = complete or footprint_of(statements, scope, has_calls=False)
    assert footprint
    return [_mapped(region, footprint, complete is not None, scope) for region in regions]


def _mapped(region: DataRegion, footprint: Footprint, is_complete: bool, scope: Scope) -> MappedRegion:
    """Unless the footprint `is_complete`, callees may read more than it shows."""
    datum = region.datum
    is_read = not (is_complete or region.is_private) or bool(_sections_of(datum, footprint.exposed, scope))
    is_live_out = region.is_live_out or (is_read and region.is_reentered)
    certain = _sections_of(datum, footprint.certain, scope)
    is_all_set = not region.exits and any(not any(each.spans) and each.path == datum.path for each in certain)
    is_dead_on_entry = region.is_written and not is_read and (is_all_set or not is_live_out)
    return MappedRegion(region, not (region.is_fresh or is_dead_on_entry), region.is_written and is_live_out)


def _sections_of(datum: Datum, sections: Sections, scope: Scope) -> list[Section]:
    def meets(section: Section) -> bool:
        variable = section.variable
        located = locate(section.reference(variable.name), scope) if variable.associate is not None else None
        return datum.meets(located.datum if located else Datum(variable.identity, section.path))

    related = (held for each, held in sections.items() if each.identity == datum.root or each.associate is not None)
    return list(filter(meets, chain(*related)))


def data_constructs(regions: Iterable[MappedRegion], first: SummaryNode, emitter: Emitter) -> Around:
    """One construct for the arrays that need no test, and one for each test.

    A pointer is mapped through an associate name, as it may be pointed at another array inside the region.
    """
    location = emitter.location(first)
    beside = emitter.first_row(first)
    dialect = emitter.dialect
    by_condition: dict[str, dict[str, str]] = {}
    aliases: dict[str, str] = {}
    for region, copies_in, copies_out in regions:
        item = emitter.item(region.datum, location.scope, inquires=region.is_swapped)
        is_pointer = "pointer" in emitter.local_name(region.datum, location.scope).symbols[-1].attributes
        if item.needs_alias or region.is_swapped or is_pointer:
            aliases[item.whole] = emitter.name(f"held {item.whole}", item.name)
        condition = " .and. ".join(enclosure.condition for enclosure in item.enclosures)
        map_types = by_condition.setdefault(condition, {})
        map_types[aliases.get(item.whole, item.whole)] = map_type_for(copies_in, copies_out)
    opening, closing = emitter.associate(beside, aliases)
    for condition, map_types in by_condition.items():
        clauses = dialect.map_clauses(map_types)
        opening.append(emitter.directive(beside, dialect.data_construct, *clauses, if_clause(condition)))
        closing.insert(0, emitter.directive(beside, f"end {dialect.data_construct}"))
    if dialect.model == "omp" and location.lines[0].text == "block":
        opening += emitter.code(beside, "continue")  # to OpenMP, a `block` that comes first is the whole region
    return Around(opening, closing)


def enter_data(data: Iterable[Datum], node: SummaryNode, emitter: Emitter) -> list[Node]:
    return _standalone("enter", dict.fromkeys(data, TO), node, emitter)


def enter_regions(regions: Iterable[MappedRegion], node: SummaryNode, emitter: Emitter) -> list[Node]:
    map_types = {mapped.datum: TO if mapped.copies_in else ALLOC for mapped in regions}
    return _standalone("enter", map_types, node, emitter)


def exit_regions(regions: Sequence[MappedRegion], node: SummaryNode, emitter: Emitter) -> list[Node]:
    counted = {each.datum: FROM if each.copies_out else RELEASE for each in regions if not each.region.is_interrupted}
    interrupted = [each.datum for each in regions if each.region.is_interrupted]
    return _standalone("exit", counted, node, emitter) + evict(interrupted, node, emitter)


def evict(data: Sequence[Datum], node: SummaryNode, emitter: Emitter) -> list[Node]:
    """Brings arrays to the host and takes them off the device, however many times they have entered it."""
    copies = _standalone("update", dict.fromkeys(data, FROM), node, emitter, by_alias=True)
    return copies + _standalone("exit", dict.fromkeys(data, DELETE), node, emitter)


def delete(data: Sequence[Datum], node: SummaryNode, emitter: Emitter) -> list[Node]:
    """Takes arrays off the device that are about to be freed."""
    by_alias = not emitter.dialect.maps_components
    return _standalone("exit", dict.fromkeys(data, DELETE), node, emitter, by_alias)


def _standalone(
    verb: str, map_types: dict[Datum, str], node: SummaryNode, emitter: Emitter, by_alias: bool = False
) -> list[Node]:
    scope = emitter.location(node).scope
    items = {emitter.item(datum, scope, inquires=True): map_type for datum, map_type in map_types.items()}
    return emitter.standalone(emitter.first_row(node), verb, items, by_alias)
