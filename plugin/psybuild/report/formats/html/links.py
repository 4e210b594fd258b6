"""The HTML report's page names and anchors. They derive from names and code, not lines, so survive a rebuild."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator

from psybuild.records.origins import Place
from psybuild.report.model import File, Finding, Loop, Report


class Links:
    def __init__(self, report: Report) -> None:
        self.files = [file for file in report.files if file.loops or file.findings or file.mode != "untransformed"]
        self._names = {id(file): _name(file) for file in self.files}
        self._by_source = {file.source: file for file in self.files}
        self._anchors = {id(subject): anchor for file in self.files for subject, anchor in _anchors(file)}

    def name(self, file: File) -> str:
        """The name of a file's page, without its suffix."""
        return self._names[id(file)]

    def anchor(self, subject: Loop | Finding) -> str:
        return self._anchors[id(subject)]

    def to(self, file: File, subject: Loop | Finding | None = None) -> str:
        return f"{self.name(file)}.html" + (f"#{self.anchor(subject)}" if subject else "")

    def to_line(self, place: Place) -> str:
        """The link to a source line, or "" if its file has no page."""
        file = self._by_source.get(place.file)
        return f"{self.to(file)}#L{place.line}" if file else ""


def _name(file: File) -> str:
    return f"{_word(os.path.basename(file.source))[:100]}-{_digest(file.target, file.source, file.mode)}"


def _anchors(file: File) -> Iterator[tuple[Loop | Finding, str]]:
    """The anchor of each loop and finding.

    A loop's anchor ends with a digest of its body. After an edit, the page finds the loop by the rest of the anchor.
    """
    seen: Counter[str] = Counter()
    subjects: list[Loop | Finding] = [*file.loops, *file.all_findings()]
    for each in subjects:
        if isinstance(each, Loop):
            shape = _digest(each.identity.header, each.identity.writes)
            anchor = f"loop-{_word(each.routine)}-{_word(each.variable)}-{shape}-{each.identity.body[:6]}"
        else:
            anchor = f"{each.check}-{_word(each.routine)}-{_word(each.variable)}"
        seen[anchor] += 1
        if seen[anchor] > 1:
            anchor += f"_{seen[anchor]}"
        yield each, anchor


def _word(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:6]
