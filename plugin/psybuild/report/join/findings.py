"""The verifier's findings, each with the directives that it is about, and under the loop that it is in."""

from collections import defaultdict
from collections.abc import Callable

from psybuild.records.origins import Place
from psybuild.records.record import Located, RecordedFinding
from psybuild.report.join.texts import CompiledText
from psybuild.report.join.written import WrittenLoop
from psybuild.report.model import Finding

# These checks compare the generated code with the original, so no directive is at fault.
_OF_CHANGES = (
    "dropped-",
    "changed-declaration",
    "changed-statement",
    "changed-storage",
    "changed-iterations",
    "repeated-",
    "reversed-",
)


def findings_by_loop(
    recorded: tuple[RecordedFinding, ...],
    texts: list[CompiledText],
    loops: list[WrittenLoop],
    loops_at: Callable[[CompiledText, int | None], list[WrittenLoop]],
) -> dict[WrittenLoop | None, list[Finding]]:
    """Group the findings by loop. Those in no loop are under None."""
    by_name = {text.listing.name: text for text in texts}
    found: dict[WrittenLoop | None, list[Finding]] = defaultdict(list)
    for each in recorded:
        text = by_name.get(each.generated.file) if each.generated else None
        index = text.forest.index_at(each.generated.line) if text and each.generated else None
        place = each.place or (text.place(index) if text and index is not None else None)
        if text and text.listing.is_psy_layer:
            owners = loops_at(text, index)
        else:
            owners = [loop for loop in loops if loop.place == each.loop]
            owners = owners or [loop for loop in loops if loop.holds(place)][-1:]
        directives = _directives(each, text, index) if text and not each.check.startswith(_OF_CHANGES) else ()
        found[owners[0] if owners else None].append(Finding(**{**vars(each), "place": place}, directives=directives))
    return found


def _directives(finding: RecordedFinding, text: CompiledText, index: int | None) -> tuple[Located, ...]:
    """The directives around a finding's statement or, if that follows the construct, around the construct's start."""
    start = text.index_of(finding.loop) if finding.loop and not text.listing.is_psy_layer else None
    for at in (index, start):
        if at is not None and (around := text.forest.directives_at(at)):
            return tuple(Located(str(each), Place(text.listing.name, each.line)) for each in around)
    return ()
