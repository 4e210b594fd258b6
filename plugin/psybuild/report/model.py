"""The joined report. These classes are its JSON form, which docs/report.schema.json describes.

A report holds no absolute path and no time, so that it can be committed as a baseline. New fields need a default.
"""

from dataclasses import dataclass, field

from psybuild.records.origins import Place
from psybuild.records.record import CodeBlock, CompilerId, Located, Pass, RecordedFinding, Transfer
from psybuild.report.remarks.remark import Frame

FORMAT = 1
MOST_WRITES = 16  # names in `Identity.writes`
SHARED = ("threaded", "offloaded", "orphaned")


@dataclass(frozen=True)
class Step:
    """A transformation that a script tried."""

    name: str
    outcome: str  # applied | refused
    script: Place | None = None
    reason: str = ""
    options: dict[str, str] = field(default_factory=dict)
    place: Place | None = None
    routine: str = ""
    hint: str = ""  # a rule that would lift the refusal
    promise: str = ""  # what must be true for that rule to be right
    variable: str = ""  # if one statement became several loops, the variable of the loop that it was tried on


@dataclass(frozen=True)
class Assumption:
    """What a script told PSyclone to take on trust."""

    text: str
    script: Place | None = None


@dataclass(frozen=True)
class Parallel:
    """How a loop is shared out."""

    state: str = "serial"  # threaded | offloaded | orphaned | ignored | serial
    directive: str = ""
    regions: tuple[str, ...] = ()  # the directives of the regions around it
    by: str = ""  # script | source
    collapsed: bool = False  # shared out by the directive of a loop around it
    inside: str = ""  # the state of a shared-out loop around it, or around every invoke of its kernel
    dropped: bool = False  # the source shares it out, and the generated code does not
    removed: bool = False  # the generated code has no such loop
    moved_in: bool = False  # its directive was dropped, but every innermost loop in it is still shared out
    serial_parts: tuple[Place, ...] = ()  # statements of it that the script split off into a serial loop

    @property
    def api(self) -> str:
        """omp or acc, or nothing if no directive bears on the loop."""
        return (self.directive or "".join(self.regions[-1:]))[2:5]


@dataclass(frozen=True)
class Finding(RecordedFinding):
    """A verifier's finding, with what the report adds."""

    directives: tuple[Located, ...] = ()  # those in force where it was found, on the lines of the generated file


@dataclass(frozen=True)
class Blame:
    """The statement that keeps a loop from being vectorised."""

    place: Place
    text: str = ""
    chain: tuple[Frame, ...] = ()
    inferred: bool = False  # found in the source, because the compiler names no statement


@dataclass(frozen=True)
class Vector:
    """What the compiler made of one copy of a loop."""

    state: str  # vectorised | missed | library-call | unrolled | outer | off | silent | unknown
    bits: int = 0
    lanes: int = 0
    versions: tuple[str, ...] = ()  # alias, stride: the run-time checks that choose the vector version
    epilogue: bool = False
    library_call: bool = False  # some of its statements became a library call
    cause: str = ""
    subject: str = ""
    reason: str = ""
    compiler_text: str = ""
    blame: Blame | None = None
    chain: tuple[Frame, ...] = ()  # where this copy was inlined


@dataclass(frozen=True)
class Call:
    callee: str
    inlined: bool
    place: Place
    routine: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Edit:
    """One line of a suggested patch."""

    place: Place
    old: str
    new: str


@dataclass(frozen=True)
class Advice:
    id: str
    text: str
    flag: str = ""
    patch: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Hotness:
    basis: str  # samples | iterations; both are measured
    count: int
    share: float


@dataclass(frozen=True)
class Identity:
    """The fingerprints by which the gate matches a loop between reports, wherever it has moved."""

    header: str = ""
    body: str = ""
    writes: tuple[str, ...] = ()
    statements: tuple[str, ...] = ()  # its assignments and calls outside its inner loops, each as `array:digest`


@dataclass(frozen=True)
class Loop:
    place: Place
    end_line: int
    routine: str
    kind: str  # do | while | concurrent | array | kernel
    variable: str  # for a kernel, its name
    depth: int
    text: str
    verdict: str = ""
    script: str = "untouched"  # applied | refused | untouched
    parallel: Parallel = Parallel()
    vector: Vector = Vector("unknown")
    copies: tuple[Vector, ...] = ()  # what became of it where it was inlined
    steps: tuple[Step, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    code_blocks: tuple[CodeBlock, ...] = ()
    findings: tuple[Finding, ...] = ()
    calls: tuple[Call, ...] = ()
    advice: tuple[Advice, ...] = ()
    hotness: Hotness | None = None
    generated: tuple[Place, ...] = ()
    identity: Identity = Identity()


@dataclass(frozen=True)
class File:
    source: str
    mode: str  # transmute | psykal | psyad | untransformed
    target: str = ""  # the directory of its psybuild.json, under the build directory
    script: str | None = None
    readable: bool = True  # False if it failed to build or cannot be read, so that its loops are unknown
    remarks: bool = False
    notes: tuple[str, ...] = ()
    loops: tuple[Loop, ...] = ()
    code_blocks: tuple[CodeBlock, ...] = ()  # all of the file's; the next four fields hold only what belongs to no loop
    steps: tuple[Step, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    findings: tuple[Finding, ...] = ()
    calls: tuple[Call, ...] = ()
    latent: tuple[str, ...] = ()  # the `Identity.body` of each statement that may be a loop in another build
    annotated: bool = False  # `annotate` applied hints to its text, without PSyclone
    transfers: tuple[Transfer, ...] = ()
    passes: tuple[Pass, ...] = ()
    verified: bool | None = None  # None if the verifier has nothing to check, or an earlier release did not say
    enabled: tuple[str, ...] | None = None  # which of "omp" and "acc" its compiler is known to enable
    dormant: bool = False  # its source has directives that the build keeps asleep
    whole_directives: bool = False  # False up to release 0.3, which left out the clauses that follow `!$omp &`

    def all_findings(self) -> list[Finding]:
        return [*self.findings, *(each for loop in self.loops for each in loop.findings)]


@dataclass(frozen=True)
class Notice:
    """A message about the report as a whole, or about one file. `incomplete` means that information is missing."""

    id: str
    text: str
    file: str = ""
    incomplete: bool = False

    @property
    def is_warning(self) -> bool:
        """Whether it means that the build, or what the report says of it, may be wrong."""
        return self.incomplete or self.id in ("directives-off", "flag-not-seen", "source-changed")


@dataclass(frozen=True)
class Report:
    format: int
    tool: str
    sites: tuple[str, ...] = ()
    compilers: tuple[CompilerId, ...] = ()
    psyclone: tuple[str, ...] = ()
    complete: bool = True
    filtered: bool = False
    notices: tuple[Notice, ...] = ()
    files: tuple[File, ...] = ()

    def all_loops(self) -> list[Loop]:
        return [loop for file in self.files for loop in file.loops]

    def hottest_first(self) -> list[tuple[File, Loop]]:
        """All loops with their files. Those that were not measured keep the order of the source."""
        pairs = [(file, loop) for file in self.files for loop in file.loops]
        return sorted(pairs, key=lambda pair: -pair[1].hotness.share if pair[1].hotness else 0)
