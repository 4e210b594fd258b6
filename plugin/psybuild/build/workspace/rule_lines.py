"""Putting the lines of the site's rules into a record, which can be done again when an edit only moves them.

A job's result does not hold those lines. It names each place by its position among the places of the relevant rules.
"""

from collections.abc import Sequence
from dataclasses import replace

from psybuild import files
from psybuild.build.planning.job import Job
from psybuild.build.workspace.directory import Workspace
from psybuild.hints.rules import Rule, places_of
from psybuild.records import codec
from psybuild.records.origins import Place
from psybuild.records.record import Message, Record

_NOWHERE = -1


def without_lines(record: Record, relevant: Sequence[Rule]) -> Record:
    places = places_of(relevant)

    def numbered(place: Place | None) -> Place | None:
        return place and Place("", places.index(place))

    steps = tuple(replace(each, script=numbered(each.script)) for each in record.transformations)
    notes = tuple(replace(each, script=numbered(each.script)) for each in record.notes)
    return replace(record, transformations=steps, notes=notes)


def positions_in(record: Record) -> list[int]:
    """For a record that is without lines, the position of the place of each transformation and then of each note."""
    places = [each.script for each in record.transformations] + [each.script for each in record.notes]
    return [place.line if place else _NOWHERE for place in places]


def with_lines(record: Record, positions: list[int], workspace: Workspace, job: Job) -> Record:
    """The record with today's places, and with a note in place of any earlier one for each rule that cannot match."""
    relevant, idle = workspace.program.rules_of(job)
    places = places_of(relevant)

    def shown(place: Place) -> Place:
        own = job.choice.name if place.file == job.script else None
        # A path in a ready-made site starts at the site's name, wherever psybuild is installed.
        return Place(own or workspace.world.places.shorten(place.file.rpartition("/site-configs/")[2]), place.line)

    known = {at: shown(places[at]) for at in set(positions) - {_NOWHERE}}
    scripts = [known.get(at) for at in positions]
    steps = [replace(each, script=place) for each, place in zip(record.transformations, scripts, strict=False)]
    notes = [replace(each, script=place) for each, place in zip(record.notes, scripts[len(steps) :], strict=False)]
    notes += [Message("note", rule.scope.matches_nothing_in(job.name), shown(rule.scope.place)) for rule in idle]
    return replace(record, transformations=tuple(steps), notes=tuple(notes))


def move_lines(workspace: Workspace, job: Job) -> None:
    """Revise the record of a job that is up to date, after an edit of its hint files."""
    record = codec.loads(Record, files.read(f"{workspace.plan.out}/{job.record}"))
    record = with_lines(record, workspace.state.built[job.base].rule_positions, workspace, job)
    workspace.revise(job.base, job.record, codec.dumps(record))
