"""Grouping the compilers' remarks by the file that they are about."""

import os
from collections import defaultdict
from dataclasses import dataclass, field, replace

from psybuild import files
from psybuild.errors import counted
from psybuild.records.origins import Place
from psybuild.report.builds import Build, as_compiled
from psybuild.report.model import Notice
from psybuild.report.remarks import memo
from psybuild.report.remarks.remark import Condensed, Frame, Remark, UnreadableRecord
from psybuild.report.resolve import Resolver
from psybuild.report.units import CompiledFile, Unit, View
from psybuild.toolchain.flags import SUFFIXES

_CLOCK_SLACK = 500_000_000  # nanoseconds; copying a build gives its files new times in any order


@dataclass(frozen=True)
class ResolvedRemark:
    """A remark whose blame and chains are on the user's lines. Its own line is still as `view` counts them."""

    remark: Remark
    view: View
    record: int


@dataclass
class Compiled:
    """The compiler's records and remarks for one compiled file."""

    records: list[Condensed] = field(default_factory=list)  # without their remarks
    remarks: list[ResolvedRemark] = field(default_factory=list)


def gather(build: Build, resolver: Resolver) -> dict[CompiledFile, Compiled]:
    compiled: dict[CompiledFile, Compiled] = defaultdict(Compiled)
    by_intel = {compiler.family for compiler in build.compilers} == {"intel"}
    for number, record in enumerate(build.compiler_records):
        try:
            condensed = memo.condensed(record, build.directory, by_intel)
            views = _views(build, resolver, condensed, record.path)
        except UnreadableRecord as error:
            build.skip("unreadable-remarks", record.path, f"{error}; skipped")
            continue
        if condensed.unread:
            samples = "; ".join(f"'{line}'" for line in condensed.unread_samples)
            text = f"has {counted(condensed.unread, 'line')} that psybuild does not understand, and left out: {samples}"
            build.notices.append(Notice("unread-remarks", text, os.path.relpath(record.path, build.directory)))
        for listing in {view.listing for view in views.values()}:
            compiled[listing].records.append(replace(condensed, remarks=(), files=()))
        for remark in condensed.remarks:
            if view := views.get(remark.place.file):
                compiled[view.listing].remarks.append(ResolvedRemark(_on_user_lines(remark, views), view, number))
    return dict(compiled)


def _views(build: Build, resolver: Resolver, condensed: Condensed, path: str) -> dict[str, View]:
    if not condensed.is_fortran:
        raise UnreadableRecord("is not about Fortran")
    views = {}
    names = condensed.files or _guessed_names(path)
    may_adopt = bool(condensed.files) or not any(resolver.resolve(name, path) for name in names)
    for name in names:
        found = resolver.resolve(name, path) or (_adopted(build, resolver, name, path) if may_adopt else [])
        if len(found) == 1:
            views[name] = found[0]
        elif found and condensed.files and name.lower().endswith(SUFFIXES):
            raise UnreadableRecord(f"is about {name}, and the build has several files of that name")
    if condensed.files and not views and not condensed.link_time:
        raise UnreadableRecord(f"is about {os.path.basename(condensed.files[0])}, which is no file of this build")
    for view in views.values():
        if memo.modified(view.listing.path) > memo.modified(path) + _CLOCK_SLACK:
            raise UnreadableRecord(f"is older than {view.listing.name}, which must be compiled again")
    return views


def _guessed_names(path: str) -> list[str]:
    """Guess the source from the record's own name, as at -O0 a record may mention no file."""
    stem = os.path.basename(path).partition(".")[0]
    stems = {stem, stem.removeprefix("meson-generated_"), stem.rpartition("-")[2]}
    stems |= {stem[at + 1 :] for at, letter in enumerate(stem) if letter == "_" and ".p/" in path}  # Meson's flattening
    suffixes = [cased for suffix in SUFFIXES for cased in (suffix, suffix.upper())]
    return [each + suffix for each in sorted(stems) for suffix in suffixes]


def _adopted(build: Build, resolver: Resolver, name: str, near: str) -> list[View]:
    """Add to the build a file that was compiled with remarks in a target that psybuild has no part in."""
    path = resolver.on_disk(name, near) if name.lower().endswith(SUFFIXES) else None
    if not path or any(unit.path == path for unit in build.units):
        return []
    roots = [root for root in (*build.roots, build.directory) if files.is_within(path, root)]
    if not roots and not files.is_within(path, os.path.dirname(build.directory)) and build.roots:
        return []
    root = roots[0] if roots else os.path.dirname(path)
    build.units.append(as_compiled(Unit(os.path.relpath(path, root), root)))
    resolver.add(build.units[-1])
    return resolver.resolve(name, near)


def _on_user_lines(remark: Remark, views: dict[str, View]) -> Remark:
    def moved(place: Place | None) -> Place | None:
        return views[place.file].place(place.line) if place and place.file in views else None

    def chain(frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
        return tuple(Frame(frame.routine, moved(frame.call)) for frame in frames)

    return replace(remark, blame=moved(remark.blame), chain=chain(remark.chain), blame_chain=chain(remark.blame_chain))
