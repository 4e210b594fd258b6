"""Puts each call back in place of the lines that are claimed to stand for it."""

from collections.abc import Callable, Sequence

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.parser import parse_body
from psybuild.fortran.rewriting import map_bodies
from psybuild.program.scopes.names import Scope
from psybuild.records.finding import NOT_PROVEN
from psybuild.transform.storage import Inlined
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.inlining.hoisting import with_call_for_result
from psybuild.verify.meaning.inlining.region import Region
from psybuild.verify.meaning.inlining.statements import first_difference, without_idle_labels
from psybuild.verify.meaning.storage.routine import Unproven

_MARK = "inlined$"  # with a number, the procedure that stands for a region while the routine is parsed


def check_inlinings(
    claims: Sequence[Inlined], old: Scope, new: Scope, is_added: Callable[[str], bool], results: Results
) -> bool:
    """Whether the routine is its original with these calls inlined. Each that is not proven is reported."""
    lines, regions = _marked(claims, new.unit.lines)
    folder = _Folder(regions, old, is_added, results)
    body = folder.folded(parse_body(lines), new, "")
    if folder.is_proven and (line := first_difference(without_idle_labels(old.unit.body), without_idle_labels(body))):
        folder.report(line if line > 0 else new.unit.line, "with its calls put back, the routine is not its original")
    return folder.is_proven


def _marked(claims: Sequence[Inlined], lines: list[Line]) -> tuple[list[Line], dict[str, tuple[Inlined, list[Line]]]]:
    marked: list[Line] = []
    regions = {}
    done = growth = 0
    for claim in sorted(claims, key=lambda each: each.position):
        start = max(claim.position + growth + claim.lines.start, done)
        if region := lines[start : start + len(claim.lines)]:
            mark = f"{_MARK}{start}"
            regions[mark] = claim, region
            marked += [*lines[done:start], Line(region[0].number, f"call{mark}")]
            done = start + len(region)
        growth += claim.growth
    return marked + lines[done:], regions


class _Folder:
    def __init__(
        self,
        regions: dict[str, tuple[Inlined, list[Line]]],
        old: Scope,
        is_added: Callable[[str], bool],
        results: Results,
    ) -> None:
        self._regions = regions
        self._old = old
        self._is_added = is_added
        self._results = results
        self.is_proven = True

    def folded(self, body: s.Body, scope: Scope, unfit: str) -> s.Body:
        """`unfit` names a construct around the body whose statements do not simply run one after another."""
        done: list[s.Statement] = []
        waiting = list(reversed(body))
        while waiting:
            x = waiting.pop()
            if not (isinstance(x, s.Call) and x.callee.name in self._regions):
                inner = scope.block(x) if isinstance(x, s.Block) else scope
                done.append(self._with_folded_bodies(x, inner, unfit or _unfit(x)))
                continue
            try:
                if unfit:
                    raise Unproven(f"it is inside {unfit}")
                waiting.append(self._call(x, waiting, scope))
            except Unproven as reason:
                self.report(x.line, str(reason))
        return tuple(done)

    def _with_folded_bodies(self, x: s.Statement, scope: Scope, unfit: str) -> s.Statement:
        return map_bodies(x, lambda body: self.folded(body, scope, unfit))

    def _call(self, mark: s.Call, following: list[s.Statement], scope: Scope) -> s.Statement:
        """The statement that a region stands for. For a function, that is the next one, which is taken."""
        claim, lines = self._regions[mark.callee.name]
        region = Region(claim, lines, scope, self._old, self._is_added)
        region.check()
        if not region.result:
            return s.Call(mark.line, claim.call)
        if not following:
            raise Unproven("no statement uses its result")
        return with_call_for_result(following.pop(), claim.call, region.result, scope)

    def report(self, line: int, message: str) -> None:
        self.is_proven = False
        self._results.checked(line, "changes")
        self._results.add("changed-statement", NOT_PROVEN, line, "", message, "leave the call as it was", line)


def _unfit(x: s.Statement) -> str:
    if isinstance(x, s.Construct):
        return "a directive's region"
    if (isinstance(x, s.If) and x.where) or (isinstance(x, s.Do) and x.kind != "do"):
        return "a 'where', a 'forall' or a 'do concurrent'"
    return ""
