"""Which of the user's promises a loop rests on, for its record."""

from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.names import prefixes_of
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of


def promises_used(analysis: LoopAnalysis, hinted: HintedSource) -> list[Given]:
    """The loop's `assume_*` hints that bear on it, with their globs expanded."""
    loop = analysis.loop
    hints = hinted.of(loop)
    subjects = {"assume_independent": _written_designators(analysis), "assume_pure": _callee_names(analysis, hinted)}
    used = []
    for kind, spellings in subjects.items():
        if names := _matched(hinted.names(loop, kind), spellings):
            used.append(replace(hints[kind], value=names))
    if "assume_safe_codeblocks" in hints and any(_is_opaque(statement) for statement, _ in analysis.statements):
        used.append(hints["assume_safe_codeblocks"])
    return used


def _written_designators(analysis: LoopAnalysis) -> list[list[str]]:
    written = analysis.written_names
    return [prefixes_of(ref) for ref, _, _ in analysis.references if ref.name in written]


def _callee_names(analysis: LoopAnalysis, hinted: HintedSource) -> list[list[str]]:
    if hinted.names(analysis.loop, "assume_pure"):  # the promise hides the calls that it is about
        analysis = analysis_of(analysis.loop, hinted.source.program())
    direct = [[callee.name] for callee, _ in analysis.callees]
    return direct + [[callee.name] for callee in analysis.side_effects.unseen]


def _matched(patterns: tuple[str, ...], subjects: list[list[str]]) -> tuple[str, ...]:
    """For each subject that a pattern matches, the first of its spellings that does."""
    names = set()
    for spellings in subjects:
        matching = [spelling for spelling in spellings if matches(patterns, [spelling])]
        names.update(matching[:1])
    return tuple(sorted(names))


def _is_opaque(statement: s.Statement) -> bool:
    return isinstance(statement, s.Action) or (isinstance(statement, s.Assign) and statement.pointer)
