"""What `psybuild measure` found. It is kept in the build tree, for the report."""

from dataclasses import dataclass, field

FILE = ".psybuild/measured.json"


@dataclass(frozen=True)
class Timing:
    threads: int  # 0 for the serial build
    seconds: tuple[float, ...]
    speed_up: tuple[float, float, float] = (1, 1, 1)  # the estimate, then the ends of its 95% interval


@dataclass(frozen=True)
class LoopTime:
    source: str
    file: str  # under the source's root
    line: int
    label: str
    how: str  # serial, threaded, offloaded or transfer
    seconds: float  # excluding the timed loops that it contains or calls
    share: float
    detail: str  # what it gains, or what keeps it serial
    hint: str = ""
    promise: str = ""


@dataclass(frozen=True)
class Promise:
    """The result of checking, at run time, one of the site's promises or stated facts."""

    source: str
    file: str
    line: int
    subject: str
    outcome: str  # held, broken, not reached or not checked
    detail: str = ""


@dataclass(frozen=True)
class Measurement:
    format: int = 1
    fault: str = ""  # empty if the answers were the serial ones
    answers: str = ""  # how that was tested
    timings: tuple[Timing, ...] = ()
    parallel_share: float | None = None  # of the serial time, in loops that the site threads or offloads
    transfer_seconds: float | None = None
    loops: tuple[LoopTime, ...] = ()  # the costliest first, as timed on the most threads
    promises: tuple[Promise, ...] = ()
    records: dict[str, str] = field(default_factory=dict)  # the digest of each, by its path in the tree

    @property
    def limit(self) -> float | None:
        """The speed-up that the serial share allows, by Amdahl's law."""
        return None if self.parallel_share is None else 1 / max(1 - self.parallel_share, 0.001)
