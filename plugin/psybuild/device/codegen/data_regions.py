"""Writes the data regions, and the enter and exit directives, that put arrays on the device and take them off."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from psybuild.device.codegen.emitter import Emitter
from psybuild.device.codegen.sections import footprint_of
from psybuild.device.dialect import IN, NEITHER, OUT, crossing
from psybuild.device.planning.regions import Stay
from psybuild.device.summary.model import Node
from psybuild.fortran.tree import Node as Code
from psybuild.program.data import Datum, locate
from psybuild.program.footprint import Sections
from psybuild.program.names import Scope
from psybuild.program.sections import Section


@dataclass(frozen=True)
class Held:
    """A stay on the device, with whether the array is copied in at its start and out at its end."""

    stay: Stay
    enters: bool  # copied in
    leaves: bool


def directed(stays: Sequence[Stay], nodes: Sequence[Node], emitter: Emitter) -> list[Held]:
    """Decides which of the stays over these nodes copy in and out. Scratch is only created on the device."""
    sites, found = [emitter.sites[each.number] for each in nodes], []
    scope, is_settled = sites[0].scope, all(each.is_needed and not each.is_written for each in stays)
    flow = None if is_settled else footprint_of(tuple(x for site in sites for x in site.statements), scope, False)
    is_whole = not is_settled and footprint_of(tuple(x for site in sites for x in site.statements), scope, True)
    for stay in stays:
        is_known = flow and (is_whole or stay.is_private)
        is_read = not (flow and is_known) or bool(_sections(stay.datum, flow.exposed, scope))
        is_needed = stay.is_needed or (is_read and stay.comes_again)
        sure = _sections(stay.datum, flow.certain, scope) if flow else []
        is_set = any(not any(each.spans) and each.path == stay.datum.path for each in sure) and not stay.exits
        is_spare = stay.is_fresh or (not is_read and (is_set or not is_needed) and stay.is_written)
        found.append(Held(stay, not is_spare, stay.is_written and is_needed))
    return found


def _sections(datum: Datum, sections: Sections, scope: Scope) -> list[Section]:
    def meets(section: Section) -> bool:
        variable = section.variable
        located = locate(section.reference(variable.name), scope) if variable.associate is not None else None
        return datum.meets(located.datum if located else Datum(variable.identity, section.path))

    return [each for found in sections.values() for each in found if meets(each)]


def region(held: Iterable[Held], first: Node, emitter: Emitter) -> tuple[list[Code], list[Code]]:
    """The opening and closing lines of a data region.

    A pointer is mapped through an associate name, as it may be pointed at another array inside the region.
    """
    scope, beside = emitter.sites[first.number].scope, emitter.first(first)
    groups: dict[str, dict[str, str]] = {}
    aliases: dict[str, str] = {}
    for each in held:
        item = emitter.item(each.stay.datum, scope, asks=each.stay.is_swapped)
        if item.needs_alias or each.stay.is_swapped or item.openers[:1] == (f"if (associated({item.whole})) then",):
            aliases[item.whole] = emitter.name(f"held {item.whole}", item.whole.rpartition("%")[2])
        test = " .and. ".join(opener[4:-6] for opener in item.openers)
        groups.setdefault(test, {})[aliases.get(item.whole, item.whole)] = crossing(each.enters, each.leaves)
    opening, closing = emitter.associate(beside, aliases), emitter.code(beside, *["end associate"] * bool(aliases))
    for test, ways in groups.items():
        opening += emitter.directive(
            beside, emitter.syntax.data, *emitter.syntax.maps(ways), f"if({test})" * bool(test)
        )
        closing[:0] = emitter.directive(beside, f"end {emitter.syntax.data}")
    if emitter.syntax.model == "omp" and emitter.sites[first.number].lines[0].text == "block":
        opening += emitter.code(beside, "continue")  # to OpenMP, a `block` that comes first is the whole region
    return opening, closing


def moves(verb: str, ways: dict[Datum, str], node: Node, emitter: Emitter, by_alias: bool = False) -> list[Code]:
    scope = emitter.sites[node.number].scope
    items = {emitter.item(datum, scope, asks=True): way for datum, way in ways.items()}
    return emitter.standalone(emitter.first(node), verb, items, by_alias)


def entering(held: Iterable[Held], node: Node, emitter: Emitter) -> list[Code]:
    return moves("enter", {each.stay.datum: IN if each.enters else NEITHER for each in held}, node, emitter)


def leaving(held: Sequence[Held], node: Node, emitter: Emitter) -> list[Code]:
    counted = {each.stay.datum: OUT if each.leaves else "release" for each in held if not each.stay.is_interrupted}
    interrupted = [each.stay.datum for each in held if each.stay.is_interrupted]
    return moves("exit", counted, node, emitter) + withdrawing(interrupted, node, emitter)


def withdrawing(data: Sequence[Datum], node: Node, emitter: Emitter) -> list[Code]:
    """Brings arrays to the host and takes them off the device, however many times they have entered it."""
    copies = moves("update", dict.fromkeys(data, OUT), node, emitter, by_alias=True)
    return copies + moves("exit", dict.fromkeys(data, "delete"), node, emitter)
