"""Collects one routine's findings, and gives a verdict to each thing that was checked."""

from collections.abc import Iterable
from dataclasses import replace

from psybuild.records.finding import NOT_PROVEN, NOTE, VIOLATION, Checked, Finding, Related, Verification, Wait, worst
from psybuild.verify.model.graph import Access, Node
from psybuild.verify.symbolic.solver import Answer


def verdict_of(answer: Answer) -> str:
    return VIOLATION if answer == Answer.CERTAIN else NOT_PROVEN


def anchor_of(node: Node) -> int:
    """The line that identifies the construct that a finding at this node is about."""
    regions = [region for region in node.context.regions if region.loops or region.thread]
    return regions[-1].anchor if regions else node.context.regions[-1].anchor if node.context.regions else node.line


def describe(access: Access) -> str:
    action = "writes" if access.write else "reads"
    if access.via:
        return f"'{access.via}' {action} {access.text}"
    return f"{access.text} is {'written' if access.write else 'read'}"


def name_of(access: Access) -> str:
    """The variable as the routine itself spells it."""
    written = getattr(access.expr, "name", "")
    return written if written and not access.via else access.variable.name


def cite(access: Access, remark: str = "") -> list[Related]:
    """Notes that point to an access, and to its line in an inlined callee."""
    lines = [Related(access.node.line, f"{describe(access)} here{remark}")]
    if access.node.inner_line:
        lines.append(Related(access.node.inner_line, f"the access in '{access.node.via}'"))
    return lines


class Results:
    def __init__(self, routine: str) -> None:
        self.routine = routine
        self.clear()

    def clear(self) -> None:
        self.findings: dict[tuple[str, int, str], Finding] = {}
        self.kinds: dict[int, str] = {}
        self.verdicts: dict[int, set[str]] = {}
        self.waits: list[Wait] = []

    def checked(self, anchor: int, kind: str) -> None:
        """Register a construct as checked. It is safe unless a finding says otherwise."""
        self.kinds.setdefault(anchor, kind)

    def taint(self, anchor: int, verdict: str) -> None:
        """Give a construct a verdict with no finding of its own, as when another finding reports its fault."""
        self.verdicts.setdefault(anchor, set()).add(verdict)

    def doubt(self, anchors: range) -> None:
        """Downgrade the violations found in these constructs to not proven."""
        for key, finding in self.findings.items():
            if finding.loop_line in anchors and finding.verdict == VIOLATION:
                self.findings[key] = replace(finding, verdict=NOT_PROVEN)
        self.verdicts.update({anchor: {NOT_PROVEN} for anchor in self.verdicts if anchor in anchors})

    def add(
        self,
        check: str,
        verdict: str,
        line: int,
        variable: str,
        message: str,
        fix: str,
        anchor: int | None,
        related: Iterable[Related] = (),
        in_original: bool = False,
        tolerable: bool = False,
    ) -> None:
        if anchor is not None and verdict != NOTE:
            self.taint(anchor, verdict)
        earlier = self.findings.get((check, line, variable))
        if earlier is None or (verdict == VIOLATION and earlier.verdict != VIOLATION) or earlier.tolerable > tolerable:
            cited = tuple(dict.fromkeys(related))
            finding = Finding(
                check, verdict, self.routine, line, variable, message, fix, anchor, cited, in_original, tolerable
            )
            self.findings[check, line, variable] = finding

    def finish(self) -> Verification:
        anchors = sorted({*self.kinds, *self.verdicts})
        checked = [
            Checked(self.routine, line, self.kinds.get(line, "statement"), worst(self.verdicts.get(line, set())))
            for line in anchors
        ]
        findings = sorted(self.findings.values(), key=lambda f: (f.in_original, f.line, f.check, f.variable))
        return Verification(tuple(findings), tuple(checked), tuple(sorted(self.waits, key=lambda wait: wait.line)))
