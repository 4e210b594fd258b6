"""What is kept of a compiler's record. Places are still the compiler's: its file names, and generated lines."""

from dataclasses import dataclass

from psybuild.records.origins import Place


class UnreadableRecord(Exception):
    """A compiler record cannot be read. The message completes a sentence that starts with the file's name."""


@dataclass(frozen=True)
class Frame:
    """One step of an inlining chain: the routine that code was inlined into, and the call."""

    routine: str
    call: Place | None = None


@dataclass(frozen=True)
class Remark:
    kind: str  # vectorised | missed | library-call | unrolled | stride | straight-line | inlined | not-inlined
    place: Place
    routine: str = ""  # the routine being compiled; after inlining, not the one at `place`
    outlined: bool = False  # in the body of an OpenMP or OpenACC region
    text: str = ""  # the compiler's own words
    cause: str = ""
    subject: str = ""  # the callee or the array concerned
    blame: Place | None = None
    blame_chain: tuple[Frame, ...] = ()
    chain: tuple[Frame, ...] = ()
    bits: int = 0
    lanes: int = 0
    epilogue: bool = False
    alias_check: bool = False
    partial: bool = False  # only some statements became a library call, or only what vectorising left was unrolled
    outer: bool = False  # known to be about a loop with another inside it
    count: int = 0  # iterations, only if they were measured


@dataclass(frozen=True)
class Condensed:
    """What the report needs from one compiler record: its remarks, and which passes ran."""

    family: str
    is_fortran: bool = True
    link_time: bool = False
    vectoriser_ran: bool = False
    block_vectoriser_ran: bool = False
    inliner_ran: bool = False
    calls_listed: bool = False  # every remaining call has a remark, so `runtimes` is complete
    runtimes: tuple[str, ...] = ()  # omp, acc: those that the code calls; outlined: it has the body of a region
    files: tuple[str, ...] = ()  # all that it mentions
    remarks: tuple[Remark, ...] = ()
    lacks_reasons: bool = False  # GCC's dump was missing, so the text of some reason had to be guessed
    no_remark_means_not_run: bool = True  # True if a pass that left no remark can be taken not to have run
    unread: int = 0  # lines that were not understood
    unread_samples: tuple[str, ...] = ()
