"""`psybuild verify`: check Fortran files for races, missing waits and changed meaning."""

import argparse
import os
import re
import sys
from dataclasses import dataclass, replace
from functools import partial

from psybuild.cli.variants import OPENMP, as_compiled, other_builds, unseen_part
from psybuild.errors import PsybuildError, UsageError
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Verification
from psybuild.records.origins import Origins, Place
from psybuild.toolchain.compiler import identify, split_words
from psybuild.toolchain.flags import Flags, understand
from psybuild.toolchain.preprocess import MAX_BYTES, preprocess

_CPP = re.compile(r"^(?! {5}#)[ \t]*#[ \t]*(?:if|define|include)", re.M)
_INCLUDE = re.compile(r"""^[ \t]*include[ \t]*['"]""", re.I | re.M)


@dataclass(frozen=True)
class _Source:
    file: str
    text: str
    fixed: bool
    origins: Origins | None = None
    written: str = ""  # before the C preprocessor, if that ran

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
    verifications = _verify(sources, args, (OPENMP,), seen)
    complete = len(verifications) == len(files)
    for macros in other_builds([source.written for source in sources], args.macros) if complete else ():
        others = _read_all(files, args, macros)
        more = _verify(others, args, macros, seen)
        verifications, complete = verifications + more, complete and len(more) == len(files)
    if verifications and not args.quiet:
        print(f"psybuild: {render.totals(*verifications)}")
    if not complete:
        return UsageError.exit_status
    return int(any(each.verdict == VIOLATION or (args.strict and each.verdict == NOT_PROVEN) for each in verifications))


def _read_all(files: list[str], args: argparse.Namespace, macros: tuple[str, ...]) -> list[_Source]:
    sources = []
    for file in files:
        try:
            sources.append(_read(file, args, macros))
        except UsageError as error:
            print(error, file=sys.stderr)
    return sources


def _verify(
    sources: list[_Source], args: argparse.Namespace, macros: tuple[str, ...], seen: dict[str, set[object]]
) -> list[Verification]:
    """Check one build of the files, and print what no earlier build has shown."""
    from psybuild.program.build import Texts
    from psybuild.verify import render
    from psybuild.verify.api import OriginalError, verify_text

    original = _read(args.original, args, macros) if args.original else None
    verifications = []
    build = Texts({source.file: (source.text, source.fixed) for source in sources}).build()
    for source in sources:
        before = original if source.file == args.files[0] else None
        where = partial(_place, source, before)
        try:
            found = verify_text(
                source.text,
                original=before.text if before else None,
                fixed_form=source.fixed,
                original_fixed_form=bool(before and before.fixed),
                build=build,
                file=source.file,
            )
        except UsageError as error:
            place = where(error.line or 0, isinstance(error, OriginalError))
            print(UsageError(error.message, place.file, place.line), file=sys.stderr)
            continue
        found = unseen_part(found, where, seen[source.file])
        verifications.append(found)
        lines = [line for finding in found.findings for line in render.finding_lines(finding, where)]
        lines += render.detail_lines(found, where) if args.verbose else ()
        for line in render.routine_lines(found, where) if args.quiet else lines:
            print(line)
    return verifications


def _place(source: _Source, original: _Source | None, line: int, in_original: bool) -> Place:
    return (original if in_original and original else source).place(line)


def _read(file: str, args: argparse.Namespace, macros: tuple[str, ...]) -> _Source:
    """A compiler is needed only for a file that has something to preprocess."""
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as stream:
            source = _Source(file, stream.read(MAX_BYTES + 1), Flags().is_fixed(file))
    except OSError as error:
        raise UsageError(f"cannot read the file: {error.strerror}", file) from None
    if len(source.text) > MAX_BYTES:
        raise UsageError(f"is larger than the limit of {MAX_BYTES:,} bytes for a source file", file)
    cpp = bool(_CPP.search(source.text) or (args.macros and Flags().needs_cpp(file)))
    if not cpp and not _INCLUDE.search(source.text):
        return source
    words = (*(f"-D{macro}" for macro in (*macros, *args.macros)), *(f"-I{each}" for each in args.includes))
    flags, path = replace(understand(words), cpp=cpp, width=None), os.path.abspath(file)
    try:
        done = preprocess(identify(split_words(args.fc, "--fc")), path, os.path.dirname(path), flags)
    except PsybuildError as error:
        if cpp:
            raise UsageError(error.message, error.file or file, error.line) from None
        return source  # whatever the included file could decide is then not proven
    text = as_compiled(done.text.decode(errors="replace"), macros)
    return _Source(file, text, done.fixed, done.origins, source.text if cpp else "")
