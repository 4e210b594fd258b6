"""What a build was asked to do. Every front (command line, CMake, Meson, Make) makes one of these."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Request:
    sources: tuple[str, ...]  # source roots
    site: str  # a directory, or a name
    out: str
    fc: tuple[str, ...] = ()  # the compiler's command; empty means $FC, else gfortran
    flags: tuple[str, ...] = ()  # with -D and -I
    compiler: str | None = None  # FAMILY[:VERSION], instead of what the compiler says
    # A build system's own list of files, each with the flags that only it gets. None means all under the roots.
    # A file may lie outside the roots. Kernels and modules are still looked for under the roots too.
    files: dict[str, tuple[str, ...]] | None = None
    # The flags of each file, from a build system that gives whole compile commands. `flags` then includes the site's,
    # and a file's flags here, if any, replace `flags`. A file not in `files` is another target's, and is only read;
    # its flags here lack the quiet flags that its own site adds.
    compiled: dict[str, tuple[str, ...]] | None = None
    # The build system gives the site's quiet flags only to the files that psybuild writes.
    spares_untransformed: bool = False
    is_library: bool = False  # the target is linked into programs that psybuild does not see with it
    # extra flags for single files, whether or not `files` is given
    own_flags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unsearched: tuple[str, ...] = ()  # roots in a build tree, which are not walked and only serve to name listed files
    other_roots: tuple[str, ...] = ()  # of the project's other targets, which the same site may serve
    site_parents: tuple[str, ...] = ()  # where `optimisation/` is looked for, before the defaults
    file_list: str | None = None
    python_path: tuple[str, ...] = ()
    verify: str | None = None  # off | warn | error, instead of the site's
    line_markers: bool = False
    # File pattern -> untouched | plain | first:K. $PSYBUILD_SWITCHES adds to these.
    switches: dict[str, str] = field(default_factory=dict)
    cache: bool = True
    accelerate: bool = True  # unless $PSYBUILD_NO_ACCELERATE is set
    jobs: int | None = None
    shard: tuple[int, int] | None = None
    time_limit: float | None = None
    foreground: str | None = None
    depfile: str | None = None
    verbose: bool = False
