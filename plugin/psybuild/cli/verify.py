"""`psybuild verify`: check Fortran files for races, missing waits and changed meaning."""

import argparse
import re
import sys
from pathlib import Path

from psybuild.errors import UsageError
from psybuild.records.finding import NOT_PROVEN, VIOLATION

_FIXED_FORM = {".f", ".for", ".ftn", ".f77", ".fpp"}
_MAX_BYTES = 64 * 2**20
_MODULE = re.compile(r"(?:^|;)[ \t]*module[ \t]+(\w+)[ \t]*(?=$|[!;])", re.I | re.M)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="preprocessed Fortran; the files see each other's modules"
    )
    parser.add_argument("--original", metavar="FILE", help="what the first FILE was generated from, to compare meaning")
    parser.add_argument("--strict", action="store_true", help="also fail if anything is not proven")
    loudness = parser.add_mutually_exclusive_group()
    loudness.add_argument("-v", "--verbose", action="store_true", help="list every verdict, and what each wait drained")
    loudness.add_argument("-q", "--quiet", action="store_true", help="print one line for each routine")


def run(args: argparse.Namespace) -> int:
    from psybuild.verify import render
    from psybuild.verify.api import OriginalError, verify_text

    original = _read(args.original) if args.original else None
    texts, unreadable = {}, False
    for file in dict.fromkeys(args.files):
        try:
            texts[file] = _read(file)
        except UsageError as error:
            print(error, file=sys.stderr)
            unreadable = True
    modules = {name.lower(): text for text in reversed(texts.values()) for name in _MODULE.findall(text)}
    verifications = []
    for file, text in texts.items():
        try:
            verification = verify_text(
                text,
                original=original if file == args.files[0] else None,
                fixed_form=_is_fixed_form(file),
                original_fixed_form=_is_fixed_form(args.original or ""),
                find_module=modules.get,
            )
        except UsageError as error:
            error.file = args.original if isinstance(error, OriginalError) else file
            print(error, file=sys.stderr)
            unreadable = True
            continue
        verifications.append(verification)
        lines = [
            line for finding in verification.findings for line in render.finding_lines(finding, file, args.original)
        ]
        lines += render.detail_lines(verification, file) if args.verbose else ()
        for line in render.routine_lines(verification, file) if args.quiet else lines:
            print(line)
    if verifications and not args.quiet:
        print(f"psybuild: {render.totals(*verifications)}")
    failing = (VIOLATION, NOT_PROVEN) if args.strict else (VIOLATION,)
    return UsageError.exit_status if unreadable else int(any(v.verdict in failing for v in verifications))


def _is_fixed_form(file: str) -> bool:
    return Path(file).suffix.lower() in _FIXED_FORM


def _read(file: str) -> str:
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the file: {error.strerror}", file) from None
    if len(text) > _MAX_BYTES:
        raise UsageError(f"the file is larger than {_MAX_BYTES // 2**20} MiB, the most that the verifier reads", file)
    return text
