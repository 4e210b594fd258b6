"""One difference between two reports."""

from dataclasses import dataclass

from psybuild.records.origins import Place
from psybuild.report.model import File

FAST = ("vectorised", "library-call")


@dataclass(frozen=True)
class Change:
    effect: str  # lost, which fails the gate | gained | changed | unchecked
    file: File
    place: Place
    subject: str
    what: str
    reason: str = ""
    is_old: bool = False  # its place is in the old report
