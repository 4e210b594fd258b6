"""Finding the rules of a per-file script that no longer match anything in that file."""

import re
from collections.abc import Iterator

from psybuild.build.planning.job import Job
from psybuild.build.planning.unused import Unused
from psybuild.build.workspace.directory import Workspace
from psybuild.errors import PsybuildError, UsageError
from psybuild.fortran.lexing.encoding import decode
from psybuild.hints import matching
from psybuild.hints.rules import Rule
from psybuild.hints.values import matches
from psybuild.hints.yaml_file import read_plan
from psybuild.policy.matching_tree import MatchingTree
from psybuild.reshaping.preparation import source_of


def stale_hints(workspace: Workspace) -> Iterator[Unused]:
    for job in (each for each in workspace.plan.jobs if each.script and not each.choice.shared):
        for rule in _idle_in_algorithm(workspace, job) if job.mode == "psykal" else _idle_in_text(workspace, job):
            if rule.place.file == job.script:
                yield Unused(str(rule.scope), rule.scope.matches_nothing_in(job.name), job.script, rule.place.line)


def _idle_in_text(workspace: Workspace, job: Job) -> list[Rule]:
    """The rules that match nothing in the source. Skipped under `expand`, whose loops the source does not show."""
    if job.rules is None or any(hint.kind == "expand" for rule in job.rules for hint in rule.hints):
        return []
    source = source_of(workspace.program.name_of(job.source), workspace.program.build)
    return (
        [] if isinstance(source, UsageError) else [x for x in job.rules if not matching.select(x, MatchingTree(source))]
    )


def _idle_in_algorithm(workspace: Workspace, job: Job) -> list[Rule]:
    """The rules whose kernels or built-ins are not named in the algorithm or the modules that it uses.

    This goes by the text alone, without generating the PSy layer.
    """
    try:
        rules = read_plan(job.script, lambda node: repr).rules if job.script and job.script.endswith(".yaml") else []
        words = set(re.findall(r"\w+", decode(workspace.texts.fortran(job.source).text).lower()))
        for module in sorted(words):
            found = workspace.library.find_definition(f"module {module}")
            words |= set(re.findall(r"\w+", decode(workspace.texts.fortran(found).text).lower())) if found else set()
    except PsybuildError:  # the build reports it
        return []
    return [
        x
        for x in rules
        if x.scope.kind in ("kernels", "builtins") and x.scope.names and not matches(x.scope.names, words)
    ]
