"""What the readers of Intel's, Cray's and NVIDIA's remarks share. Those are sentences, in no documented format.

So each line is either understood, known to be of no use here, or counted as not understood.
"""

import re
from dataclasses import dataclass, field

from psybuild.report.remarks.remark import Condensed, Remark

_SAMPLES = 3
# A reason that none of these fits is given in the compiler's own words.
_CAUSES = (
    ("outer-vectorised", r"outer loop (?:was|is) (?:already )?vectori[sz]ed"),
    ("dependence", r"vector dependence|data dependenc|a recurrence was found|loop carried dependenc"),
    ("carried-scalar", r"scalar assignment|scalar dependence|live-out"),
    ("call", r"contains (?:a )?call|function call|call to (?:function|subroutine)"),
    ("early-exit", r"early exit|multiple exits|alternate exit"),
    ("trip-count", r"not countable|cannot be computed|cannot compute loop iteration count"),
    ("few-iterations", r"count (?:is )?too small|low trip count"),
    ("unprofitable", r"seem(?:s|ed) inefficient|not (?:be )?(?:profitable|beneficial)"),
    ("unsupported", r"unsupported data type|data type unsupported"),
)


def cause_of(reason: str) -> str:
    return next((cause for cause, pattern in _CAUSES if re.search(pattern, reason, re.IGNORECASE)), "other")


def lines_of(data: bytes) -> list[str]:
    return data.decode("utf-8-sig", errors="surrogateescape").replace("\r", "").replace("\f", "").split("\n")


@dataclass
class Reading:
    """The remarks, files and unrecognised lines collected while one record is read."""

    family: str
    remarks: list[Remark] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)

    def condensed(self) -> Condensed:
        files = self.files | {remark.place.file for remark in self.remarks}
        others = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp")
        return Condensed(
            family=self.family,
            is_fortran=not files or not all(name.endswith(others) for name in files),
            vectoriser_ran=any(remark.kind in ("vectorised", "missed") for remark in self.remarks),
            inliner_ran=any(remark.kind.endswith("inlined") for remark in self.remarks),
            files=tuple(sorted(files)),
            remarks=tuple(self.remarks),
            no_remark_means_not_run=False,
            unread=len(self.unread),
            unread_samples=tuple(" ".join(line.split())[:120] for line in list(dict.fromkeys(self.unread))[:_SAMPLES]),
        )
