"""What OpenMP and OpenACC directives do to the loops under them."""

import re
from dataclasses import dataclass, field

from psybuild.report.scan.spelling import Statement, words_and_clauses

_SHARING = {"do", "loop", "taskloop", "distribute"}
_WITH_WORK = _SHARING | {"target", "teams", "parallel", "simd", "workshare", "masked", "master", "kernels", "serial"}


@dataclass(frozen=True)
class Directive:
    family: str  # omp | acc
    words: tuple[str, ...]
    clauses: tuple[str, ...]
    is_end: bool
    line: int = field(default=0, compare=False)

    @property
    def on_loop(self) -> bool:
        return not _SHARING.isdisjoint(self.words) or "simd" in self.words

    @property
    def shares(self) -> bool:
        return not _SHARING.isdisjoint(self.words) and "seq" not in self.clauses

    @property
    def on_device(self) -> bool:
        return "target" in self.words or (self.family == "acc" and self.words[0] in ("parallel", "kernels"))

    @property
    def collapse(self) -> int:
        depth = re.search(r"\bcollapse\((?:force:)?(\d{1,2})\)", " ".join(self.clauses))
        return int(depth[1]) if depth else 1

    def __str__(self) -> str:
        return " ".join((f"!${self.family}", *self.words, *self.clauses))


def of(statement: Statement) -> Directive | None:
    """The statement's directive, if it shares out work or opens a region for that; otherwise None."""
    directive = statement.directive
    if not (directive and directive.known and directive.leaves[0] in _WITH_WORK):
        return None
    return Directive(directive.api, *words_and_clauses(directive), directive.end, statement.first)


def parallelism(own: Directive | None, around: list[Directive], is_array: bool, in_parallel_loop: bool) -> str:
    """threaded, offloaded, orphaned (shared out only if a caller has opened a region) or serial."""
    context = [*around, own] if own else around
    if own and own.shares:
        if any(each.on_device and each.family == own.family for each in context):
            return "offloaded"
        if any("serial" in each.words for each in context):
            return "serial"
        has_team = any(each.family == "omp" and {"parallel", "teams"} & set(each.words) for each in context)
        return "threaded" if has_team and own.family == "omp" else "orphaned"
    if in_parallel_loop or (own and own.family == "acc"):
        return "serial"
    if any(each.words == ("kernels",) for each in around):
        return "offloaded"
    return "threaded" if is_array and any("workshare" in each.words for each in around) else "serial"
