"""What OpenMP and OpenACC directives do to the loops under them, and how a report writes them."""

import re
from typing import NamedTuple

from psybuild.fortran.lexing.directives import Clause, Directive
from psybuild.fortran.lexing.text import split

_SHARING = ("do", "loop", "taskloop", "distribute")
_WITH_WORK = (*_SHARING, "target", "teams", "parallel", "simd", "workshare", "masked", "master", "kernels", "serial")
_UNORDERED = re.compile(r"(first|last)?private|shared|reduction|map|present|copy(in|out)?|create")


class Applied(NamedTuple):
    """A directive that applies to a loop or a region, at its line."""

    line: int
    directive: Directive

    def __str__(self) -> str:
        return canonical(self.directive)


def canonical(directive: Directive) -> str:
    """The directive with its clauses and their lists in order, so that reordering them is no change."""
    clauses = sorted({_canonical_clause(clause) for clause in directive.clauses})
    return " ".join((f"!${directive.name}", *clauses))


def _canonical_clause(clause: Clause) -> str:
    argument = clause.argument
    if argument and _UNORDERED.fullmatch(clause.name):
        *modifiers, names = split(argument, ":")
        argument = ":".join((*modifiers, ",".join(sorted(split(names)))))
    return f"{clause.name}({argument})" if argument else clause.name


def has_work(directive: Directive) -> bool:
    """Whether it shares out work, or opens a region for that."""
    return directive.known and directive.leaves[0] in _WITH_WORK


def shares_iterations(directive: Directive) -> bool:
    return directive.has(*_SHARING) and not directive.all("seq")


def collapsed_loops(directive: Directive) -> int:
    depth = re.fullmatch(r"(?:force:)?(\d{1,2})", directive.argument("collapse") or "")
    return int(depth[1]) if depth else 1


def parallelism(own: Directive | None, around: list[Directive], is_array: bool, in_parallel_loop: bool) -> str:
    """threaded, offloaded, orphaned (shared out only if a caller has opened a region) or serial."""
    if own and shares_iterations(own):
        return _shared_by(own, [*around, own])
    if in_parallel_loop or (own and own.api == "acc"):
        return "serial"
    if any(each.leaves == ("kernels",) for each in around):
        return "offloaded"
    return "threaded" if is_array and any(each.has("workshare") for each in around) else "serial"


def _shared_by(own: Directive, context: list[Directive]) -> str:
    same_api = [each for each in context if each.api == own.api]
    offloading = ("parallel", "kernels") if own.api == "acc" else ("target",)
    if any(each.has(*offloading) for each in same_api):
        return "offloaded"
    if any(each.has("serial") for each in context):
        return "serial"
    has_team = own.api == "omp" and any(each.has("parallel", "teams") for each in same_api)
    return "threaded" if has_team else "orphaned"
