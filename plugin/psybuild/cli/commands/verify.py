"""`psybuild verify`: check Fortran files for races, missing waits and changed meaning."""

import argparse
import os
import re
import sys
from dataclasses import dataclass, replace
from functools import partial

from psybuild.cli.verified_builds import OPENMP, as_compiled, other_builds, unseen_part
from psybuild.errors import PsybuildError, UsageError
from psybuild.files import absolute
from psybuild.fortran.lexing.encoding import decode
from psybuild.fortran.lexing.joining import physical_lines
from psybuild.fortran.tree import Tree, read_tree
from psybuild.records.finding import NOT_PROVEN, NOTE, VIOLATION, Verification, likeliest_first, worst
from psybuild.records.origins import Origins, Place
from psybuild.sites.entries import Entries
from psybuild.sites.facts import facts_about
from psybuild.sites.settings import Settings, Waiver
from psybuild.sites.site import load_site
from psybuild.toolchain.compiler import identify
from psybuild.toolchain.flags import Flags, understand
from psybuild.toolchain.headers import MAX_BYTES
from psybuild.toolchain.preprocess import preprocess
from psybuild.toolchain.words import split_words

_CPP = re.compile(r"^(?! {5}#)[ \t]*#[ \t]*(?:if|define|include)", re.M)
_LAST = likeliest_first(NOTE, "")
_INCLUDE = re.compile(r"""^[ \t]*include[ \t]*['"]""", re.I | re.M)


@dataclass(frozen=True)
class _Source:
    file: str
    text: str
    fixed: bool
    origins: Origins | None = None
    written: str = ""  # before the C preprocessor, if that ran

    @property
    def names(self) -> tuple[str, str]:
        """The relative and absolute paths, which a site's entries are matched against."""
        return os.path.relpath(self.file), os.path.abspath(self.file)

    def place(self, line: int) -> Place:
        found = self.origins and self.origins.place(line)
        if not found or found.file == os.path.basename(self.file):
            return Place(self.file, found.line if found else line)
        return Place(os.path.normpath(os.path.join(os.path.dirname(self.file), found.file)), found.line)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="Fortran; the files see each other's modules and procedures")
    add("--original", metavar="FILE", help="what the first FILE was generated from, to compare meaning")
    add("--strict", action="store_true", help="also fail if anything is not proven")
    add("--site", help="take this site's waivers and facts")
    add("--fc", metavar="CMD", default="", help="the compiler that preprocesses (default: $FC, then gfortran)")
    add("-D", metavar="MACRO", dest="macros", action="append", default=[], help="define a macro")
    add("-I", metavar="DIR", dest="includes", action="append", default=[], help="look here for included files")
    loudness = parser.add_mutually_exclusive_group()
    loudness.add_argument("-v", "--verbose", action="store_true", help="list every verdict, and what each wait drained")
    loudness.add_argument("-q", "--quiet", action="store_true", help="print one line for each routine")


def run(args: argparse.Namespace) -> int:
    from psybuild.verify import render

    files = list(dict.fromkeys(args.files))
    seen: dict[str, set[object]] = {file: set() for file in files}
    sources = _read_all(files, args, (OPENMP,))
    settings = Settings()
    if args.site:
        compiler = identify(split_words(args.fc, "--fc")).identity
        settings = load_site(args.site, [os.getcwd()], compiler).settings
    verifications = _verify(sources, args, settings, (OPENMP,), seen)
    complete = len(verifications) == len(files)
    for macros in other_builds([source.written for source in sources], args.macros) if complete else ():
        others = _read_all(files, args, macros)
        more = _verify(others, args, settings, macros, seen)
        verifications += more
        complete = complete and len(more) == len(files)
    if verifications and not args.quiet:
        print(f"psybuild: {render.totals(*verifications)}")
    if not complete:
        return UsageError.exit_status
    failing = (VIOLATION, NOT_PROVEN) if args.strict else (VIOLATION,)
    return int(any(each.verdict in failing for each in verifications))


def _read_all(files: list[str], args: argparse.Namespace, macros: tuple[str, ...]) -> list[_Source]:
    sources = []
    for file in files:
        try:
            sources.append(_read(file, args, macros))
        except UsageError as error:
            print(error, file=sys.stderr)
    return sources


def _original_tree(original: _Source) -> Tree:
    from psybuild.verify.api import OriginalError

    try:
        return read_tree(original.text, original.fixed)
    except UsageError as error:
        raise OriginalError(error.message, line=error.line) from None


def _verify(
    sources: list[_Source],
    args: argparse.Namespace,
    settings: Settings,
    macros: tuple[str, ...],
    seen: dict[str, set[object]],
) -> list[Verification]:
    """Check one build of the files, and print what no earlier build has shown."""
    from psybuild.program.linked.build import Texts
    from psybuild.verify import render
    from psybuild.verify.api import Options, OriginalError, verify

    original = _read(args.original, args, macros) if args.original else None
    facts = {each.file: facts_about(settings.facts, *each.names) for each in sources}
    build = Texts({source.file: (source.text, source.fixed) for source in sources}, facts=facts).build()
    offloads = any(re.search(r"(?i)\$acc|\$omp\s*target|call\s*acc_", each.text) for each in sources)
    verifications = []
    shown: list[tuple[tuple[int, int], list[str]]] = []
    for source in sources:
        before = original if source.file == args.files[0] else None
        where = partial(_place, source, before)
        try:
            options = Options(build, source.file, others_offload=offloads)
            result = read_tree(source.text, source.fixed)
            found = verify(result, _original_tree(before) if before else None, options=options)
        except UsageError as error:
            place = where(error.line or 0, isinstance(error, OriginalError))
            print(UsageError(error.message, place.file, place.line), file=sys.stderr)
            continue
        found = _waived(found, [each for each in settings.waive if Entries([each.entry]).matching(*source.names)])
        found = unseen_part(found, where, seen[source.file])
        verifications.append(found)
        if args.quiet:
            shown.append((_LAST, list(render.routine_lines(found, where))))
            continue
        shown += [(likeliest_first(x.verdict, x.check), list(render.finding_lines(x, where))) for x in found.findings]
        if args.verbose:
            shown.append((_LAST, list(render.detail_lines(found, where))))
    for _, lines in sorted(shown, key=lambda each: each[0]):
        for line in lines:
            print(line)
    return verifications


def _waived(found: Verification, waivers: list[Waiver]) -> Verification:
    """Turn waived findings into notes, and drop the verdict of any checked item that has no other finding."""
    findings = []
    touched = set()
    for finding in found.findings:
        if waiver := next((each for each in waivers if each.covers(finding)), None):
            touched.add((finding.routine, finding.loop_line))
            finding = replace(finding, verdict=NOTE, message=f"{finding.message} (waived: {waiver.reason})", fix="")
        findings.append(finding)
    checked = []
    for item in found.checked:
        left = {x.verdict for x in findings if (x.routine, x.loop_line) == (item.routine, item.line)} - {NOTE}
        if (item.routine, item.line) not in touched:
            checked.append(item)
        elif left:
            checked.append(replace(item, verdict=worst(left)))
    return replace(found, findings=tuple(findings), checked=tuple(checked))


def _place(source: _Source, original: _Source | None, line: int, in_original: bool) -> Place:
    return (original if in_original and original else source).place(line)


def _read(file: str, args: argparse.Namespace, macros: tuple[str, ...]) -> _Source:
    """Read a file, and preprocess it only if it has something to preprocess, as that needs a compiler."""
    try:
        with open(file, "rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the file: {error.strerror}", file) from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"is larger than the limit of {MAX_BYTES:,} bytes for a source file", file)
    lines = physical_lines(decode(data))
    source = _Source(file, "".join(f"{line}\n" for line in lines), Flags().is_fixed(file))
    cpp = bool(_CPP.search(source.text) or (args.macros and Flags().needs_cpp(file)))
    if not cpp and not _INCLUDE.search(source.text):
        return source
    words = (*(f"-D{macro}" for macro in (*macros, *args.macros)), *(f"-I{each}" for each in args.includes))
    flags = replace(understand(words), cpp=cpp, width=None)
    path = absolute(file)
    try:
        done = preprocess(identify(split_words(args.fc, "--fc")), path, os.path.dirname(path), flags)
    except PsybuildError as error:
        if cpp:
            raise UsageError(error.message, error.file or file, error.line) from None
        return source  # whatever the included file could decide is then not proven
    text = as_compiled(decode(done.text), macros)
    return _Source(file, text, done.fixed, done.origins, source.text if cpp else "")
