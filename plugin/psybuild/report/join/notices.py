"""What a report says of the build as a whole: which remarks are missing, and which flags."""

from collections import Counter
from collections.abc import Iterator

from psybuild.report.builds import Build
from psybuild.report.directive_flags import NAMES
from psybuild.report.flags import remark_flags
from psybuild.report.model import SHARED, File, Notice
from psybuild.report.remarks.remark import Condensed
from psybuild.toolchain.families import family_named


def notices_about(build: Build, reports: list[File], records: list[Condensed]) -> Iterator[Notice]:
    families = sorted({compiler.family for compiler in build.compilers} | {record.family for record in records})
    flags = " ".join(next(filter(None, map(remark_flags, families)), ()))
    yield from _of_missing_remarks(build, reports, records, families, flags)
    yield from _of_passes(reports, records, flags)
    yield from _of_directives(reports)
    if any(record.lacks_reasons for record in records):
        text = "GCC's records lack the text of some reasons, so those are inferred"
        yield Notice("inexact-reasons", f"{text}; compile with {' '.join(remark_flags('gnu'))}")


def _of_missing_remarks(
    build: Build, reports: list[File], records: list[Condensed], families: list[str], flags: str
) -> Iterator[Notice]:
    if not families:
        yield Notice("no-sources", "no source was found: there is no record of psybuild's, and no remark names a file")
    elif not flags and not records:
        text = f"psybuild reads the remarks of most families, but not of this compiler ({', '.join(families)})"
        yield Notice("unsupported-compiler", f"{text}: nothing is known of vectorisation or inlining")
    elif not build.compiler_records:
        text = f"ask for remarks in the build system (REMARKS in CMake), or compile with {flags}"
        if any(family_named(name).remarks_stray for name in families):
            text += " through 'psybuild remarks'"
        yield Notice("no-remarks", f"the build has no compiler remarks, so nothing is known of vectorisation: {text}")
    elif records and (silent := [file.source for file in reports if file.loops and not file.remarks]):
        names = ", ".join(silent[:3])
        if len(silent) > 3:
            names += f" and {len(silent) - 3} more"
        yield Notice("some-remarks", f"there are no compiler remarks for {names}: not compiled, or not with {flags}")


def _of_passes(reports: list[File], records: list[Condensed], flags: str) -> Iterator[Notice]:
    if off := sum(loop.vector.state == "off" for file in reports for loop in file.loops):
        text = f"the vectoriser never ran on {off} of the loops; -O3 turns it on"
        yield Notice("vectoriser-off", f"{text} (with -flto, the link needs {flags} too)")
    if records and not any(
        each.inliner_ran or each.vectoriser_ran or not each.no_remark_means_not_run for each in records
    ):
        yield Notice("inliner-off", "the inliner never ran, or found no call; -O2 turns it on")
    if any(record.link_time for record in records):
        yield Notice(
            "link-time-calls", "GCC keeps no record of what it inlines at link time, so such calls are not listed"
        )


def _of_directives(reports: list[File]) -> Iterator[Notice]:
    ignored = 0
    lacking_a_flag: Counter[str] = Counter()
    for file in reports:
        for parallel in (loop.parallel for loop in file.loops):
            if parallel.state == "ignored":
                ignored += 1
            elif parallel.state in SHARED and file.enabled is not None and parallel.api not in file.enabled:
                lacking_a_flag[parallel.api] += 1
    if ignored:
        text = f"the directives of {ignored} of the loops were ignored"
        yield Notice("directives-off", f"{text}: compile with the compiler's flag for OpenMP or OpenACC")
    for api, count in sorted(lacking_a_flag.items()):
        text = f"psybuild was given no flag that turns {NAMES[api]} on, so {count} of the loops"
        yield Notice("flag-not-seen", f"{text} run in parallel only if you compile with one; name it in --fflags")
