"""What `measure` and `tune` ask a build to add to its Fortran, and what the build tells them in return.

A loop's name is `<source>|<file>:<line>|<kernel>`, by the place where the user wrote it. It is the same in every build.
"""

import base64
import re
from dataclasses import dataclass, field

from psybuild.records import codec
from psybuild.records.origins import Place
from psybuild.records.record import Target

ALL = "*"
# What a slot counts.
TIME = "time"
BUSY = "busy"
CLAIM = "claim"
SERIAL = "serial"
THREADED = "threaded"
KERNEL = "offloaded"
TRANSFER = "transfer"
_COMMENT = "!psybuild-probes "


@dataclass(frozen=True)
class Claim:
    """A promise or stated fact to check at run time, at a loop whose proof rests on it."""

    loop: str
    kind: str
    names: tuple[str, ...]
    value: str = ""


@dataclass(frozen=True)
class Probes:
    """The instrumentation that a build is asked to add."""

    directory: str  # where each process of the model keeps its counts; empty if nothing is counted
    timed: tuple[str, ...] = ()  # loops, or ALL
    in_detail: bool = False  # also time each thread, and wait for each kernel
    backwards: tuple[str, ...] = ()  # parallel loops to run in reverse order, or ALL
    claims: tuple[Claim, ...] = ()
    described: tuple[str, ...] = ()

    def for_source(self, source: str) -> "Probes":
        def own(loops: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(each for each in loops if each == ALL or source_of(each) == source)

        claims = tuple(each for each in self.claims if source_of(each.loop) == source)
        timed = own(self.timed)
        return Probes(
            self.directory, timed, self.in_detail and bool(timed), own(self.backwards), claims, own(self.described)
        )


@dataclass(frozen=True)
class Nest:
    """A loop as the user wrote it, with all that tuning needs to know."""

    loop: str
    scope: str  # the scope that selects it in a hint file
    inner: "tuple[Nest, ...]" = ()
    holds_one_loop: bool = False  # and nothing else
    along_memory: int = 0  # how many references have its counter in their first subscript
    is_exact: bool = True  # vectorising it would give bitwise identical results
    callees: tuple[tuple[str, str], ...] = ()  # each as its source and its name, to any depth
    twin: str = ""  # the next loop, if it has the same bounds
    trips: int = 0  # its number of iterations, if that is a constant


@dataclass(frozen=True)
class Probed:
    """A loop or transfer that has been given a timer."""

    loop: str
    label: str  # as in "do j in smooth"
    how: str
    digest: str  # of its lines, without the probes
    shares_fork: bool = False  # it is in the same parallel region as the loop before it


@dataclass(frozen=True)
class Catalogue:
    """The list of the probes in one generated file. It is stored in that file's comments, so it cannot go stale."""

    key: int = 0  # of its first slot
    slots: tuple[tuple[str, str], ...] = ()  # each as what it counts, and for which loop or claim
    loops: tuple[Probed, ...] = ()
    backwards: tuple[str, ...] = ()
    partly_checked: tuple[str, ...] = ()  # claims
    nests: dict[str, Nest] = field(default_factory=dict)  # by name, for the loops in `Probes.described`

    def as_comments(self) -> list[str]:
        text = base64.b64encode(codec.dumps(self)).decode()
        return [_COMMENT + text[at : at + 52] for at in range(0, len(text), 52)] + [_COMMENT + "."]


def catalogues_in(fortran: str) -> list[Catalogue]:
    texts = "".join(re.findall(f"(?m)^{_COMMENT}(.*)", fortran)).split(".")[:-1]
    return [codec.loads(Catalogue, base64.b64decode(each)) for each in texts]


def loop_name(source: str, place: Place | Target, kernel: str = "") -> str:
    return f"{source}|{place.file}:{place.line}|{kernel}"


def claim_name(claim: Claim) -> str:
    return f"{claim.loop} {claim.kind} {','.join(claim.names)}"


def source_of(loop: str) -> str:
    return loop.partition("|")[0]


def place_of(loop: str) -> Place:
    file, _, line = loop.partition("|")[2].rpartition("|")[0].rpartition(":")
    return Place(file, int(line))


def kernel_of(loop: str) -> str:
    """The kernel in a loop's name, without the number that is added when one invoke runs it twice."""
    return loop.rpartition("|")[2].partition("#")[0]
