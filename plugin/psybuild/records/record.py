"""The optimisation record, `<stem>.opt.json`: what a script or its hints did to one file.

A record is deterministic and holds no absolute path. Fortran files are named relative to the source's root,
and scripts relative to the site. New fields need a default, so that stored records keep opening.
"""

from dataclasses import dataclass, field

from psybuild.records.origins import Origins, Place

FORMAT = 1
UNREAD = "Unread"  # the kind of a target that cannot be read: a routine, or with no routine the whole file


@dataclass(frozen=True)
class Target:
    """What a transformation was aimed at, on the user's own lines. In a PSy layer those are the invoke's."""

    kind: str
    routine: str = ""
    file: str = ""
    line: int = 0
    end_line: int = 0
    variable: str = ""
    kernels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Transformation:
    name: str
    outcome: str  # applied | refused
    targets: tuple[Target, ...] = ()
    options: dict[str, str] = field(default_factory=dict)
    reason: str = ""
    script: Place | None = None
    hint: str = ""  # a rule to add to the hint file, if one would lift the refusal
    promise: str = ""  # what must be true for that rule to be right


@dataclass(frozen=True)
class CodeBlock:
    """Fortran that PSyclone does not understand and copies through."""

    target: Target
    reason: str
    text: str


@dataclass(frozen=True)
class Message:
    level: str  # debug | info | note | warning | error | critical
    text: str
    script: Place | None = None
    place: Place | None = None  # in the Fortran


@dataclass(frozen=True)
class Located:
    text: str
    place: Place | None = None


@dataclass(frozen=True)
class RecordedFinding:
    """A verifier finding, moved to the user's own lines. `waived` holds the site's reason."""

    check: str
    verdict: str  # violation | not-proven | note
    routine: str
    variable: str
    message: str
    fix: str = ""
    place: Place | None = None
    loop: Place | None = None
    generated: Place | None = None
    related: tuple[Located, ...] = ()
    waived: str = ""


@dataclass(frozen=True)
class Transfer:
    """A copy of an array between the host and a device, made only if the array is on the device at that point."""

    routine: str
    name: str
    direction: str  # to | from the device
    place: Place  # of the statement beside which it is copied
    reason: str
    section: str = ""  # empty for all of it
    cause: Place | None = None  # the host's statement that forces it
    repeated: bool = False  # it is inside a loop, here or in a caller
    conditional: bool = False  # it is on a branch, here or in the callers


@dataclass(frozen=True)
class Pass:
    """One iteration of an outermost loop that launches kernels, such as a time loop."""

    routine: str
    place: Place
    end_line: int
    kernels: int  # the most that it launches, if each loop inside it runs once
    reaches: tuple[str, ...] = ()  # routines, each as `file:name`
    unplanned: tuple[str, ...] = ()  # routines under it that PSyclone writes, or that have directives of their own


@dataclass(frozen=True)
class CompilerId:
    family: str
    version: str


@dataclass(frozen=True)
class Record:
    source: str
    mode: str  # transmute | psykal | psyad
    format: int = FORMAT
    site: str = ""
    script: str | None = None
    script_reason: str = ""
    compiler: CompilerId = CompilerId("unknown", "")
    psyclone: str = ""
    annotated: bool = False  # directives were added to the text, and PSyclone had no part
    unread: str = ""  # why the file could not be read, and so was only copied
    transformations: tuple[Transformation, ...] = ()
    transfers: tuple[Transfer, ...] = ()
    passes: tuple[Pass, ...] = ()
    code_blocks: tuple[CodeBlock, ...] = ()
    unresolved_imports: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()  # the kernels and modules that PSyclone was given
    printed: str = ""
    logged: tuple[Message, ...] = ()
    notes: tuple[Message, ...] = ()
    verified: bool = False
    findings: tuple[RecordedFinding, ...] = ()
    # Files, relative to the record. Only psybuild-psyclone has any that are not beside it.
    preprocessed: str = ""
    generated: tuple[str, ...] = ()
    # For each line of each generated file, the line of the preprocessed file that it came from, or 0.
    # An algorithm comes before its PSy layer.
    line_maps: dict[str, tuple[int, ...]] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)
    # Lines of the PSy layer that run a kernel or open a loop around one, with the kernel: LineRecorder.kernel_lines.
    kernel_lines: tuple[tuple[int, str], ...] = ()

    def original(self, generated: str, line: int) -> Place | None:
        """The place in the user's source that a line of a generated file came from."""
        lines = self.line_maps.get(generated, ())
        return self.origins.place(lines[line - 1]) if 0 < line <= len(lines) else None
