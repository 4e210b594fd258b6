"""The rules that can match each file, as a memoised answer, so that editing one rule reruns only its own files."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from psybuild.build.planning.job import Job
from psybuild.errors import UsageError
from psybuild.program.memo import UNSETTLED, Memo

if TYPE_CHECKING:
    from psybuild.hints.rules import Rule
    from psybuild.program.linked.build import Build
    from psybuild.transform.source import Source


def essence(job: Job, rules: "Sequence[Rule]") -> object:
    """All that a job's result takes from its script, given these of its rules. Line numbers are no part of it.

    Which parts of the rules share a line is, as results tell hints apart by their places.
    """
    from psybuild.hints.rules import places_of

    places = places_of(rules)
    layout = [(places.index(place), place.file == job.script) for place in places]
    switch = job.switch if job.device_model else ""
    return [repr(rules), layout, job.threads, job.device_model, job.shares_rules, bool(job.script), switch]


def relevant_positions(file: str, job: Job, memo: Memo, build: "Callable[[], Build]") -> list[int]:
    """The positions among the job's rules of those that can match its file."""
    rules = job.rules or ()
    every = list(range(len(rules)))
    if not job.shares_rules or all(rule.scope.kind == "routines" and not rule.scope.names for rule in rules):
        return every
    from psybuild.policy.relevance import relevant_rules

    try:
        names = memo.value(f"routines {file}")
        return every if names is None else relevant_rules(rules, names, cache(lambda: _source(file, build())))
    except MemoryError:
        raise
    except Exception:  # the file's own job meets the same error, and reports it
        memo.note({UNSETTLED: ""})
        return every


def routines_in(file: str, build: "Build") -> tuple[Any, object]:
    """The answer to `routines FILE`."""
    from psybuild.policy.relevance import routine_names

    try:
        names = routine_names(_source(file, build))
    except UsageError:
        names = None
    return names, names


def _source(file: str, build: "Build") -> "Source":
    from psybuild.reshaping.preparation import source_of

    source = source_of(file, build)
    if isinstance(source, UsageError):
        raise source
    return source
