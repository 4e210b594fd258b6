"""Finding psybuild's output directories, its records and the compiler's records under a build directory."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from psybuild import files
from psybuild.errors import UsageError
from psybuild.records import codec
from psybuild.records.record import FORMAT, CompilerId, Record
from psybuild.report.model import Notice
from psybuild.report.remarks.memo import RecordFile, records_in
from psybuild.report.units import CompiledFile, GivenFlags, Unit
from psybuild.toolchain.flags import SUFFIXES

_SUMMARY = "psybuild.json"
_RECORD = ".opt.json"
# Directories to skip. Build systems compile their own test programs in some of them, with the user's flags.
_PRIVATE = frozenset((".psybuild", ".git", "CompilerIdFortran", "CMakeTmp", "CMakeScratch", "meson-private"))


@dataclass
class Build:
    """What was found under a build directory."""

    directory: str
    units: list[Unit] = field(default_factory=list)
    roots: list[str] = field(default_factory=list)
    sites: dict[str, str] = field(default_factory=dict)  # the site's directory, by target
    parent_sites: dict[str, tuple[str, ...]] = field(default_factory=dict)  # those that it extends, nearest first
    compilers: set[CompilerId] = field(default_factory=set)
    compiler_records: list[RecordFile] = field(default_factory=list)
    fortran: list[str] = field(default_factory=list)  # every Fortran file under the directory, copies included
    notices: list[Notice] = field(default_factory=list)

    def skip(self, id: str, path: str, why: str) -> None:
        self.notices.append(Notice(id, why, os.path.relpath(path, self.directory), incomplete=True))


def discover(directory: str, elsewhere: tuple[str, ...] = ()) -> Build:
    """Find the units and compiler records under a build directory. `elsewhere` is searched for the latter too."""
    build = Build(os.path.abspath(directory))
    summaries = []
    records = []
    for top in (directory, *elsewhere):
        if not os.path.isdir(top):
            raise UsageError("this is not a directory" if os.path.exists(top) else "there is no such directory", top)
        for parent, directories, names in os.walk(os.path.abspath(top)):
            directories[:] = sorted(set(directories) - _PRIVATE)
            build.compiler_records += records_in(parent, names)
            if top is directory:
                paths = [os.path.join(parent, name) for name in sorted(names)]
                build.fortran += [path for path in paths if path.lower().endswith(SUFFIXES)]
                records += [path for path in paths if path.endswith(_RECORD)]
                if _SUMMARY in names:
                    summaries.append(parent)
    build.compiler_records = list(dict.fromkeys(build.compiler_records))
    for out in summaries:
        _read_summary(build, out)
    for path in records:
        if not any(files.is_within(path, out) for out in summaries):
            _read_lone_record(build, path)
    _drop_duplicates(build)
    return build


def _read_summary(build: Build, out: str) -> None:
    target = _under(build, out)
    try:
        summary = json.loads(files.read(f"{out}/{_SUMMARY}"))
        if summary["format"] != 1:
            raise ValueError
        roots = [os.path.join(out, root) for root in summary["roots"]]
        transformed = [_from_entry(entry, roots[entry["root"]], out, target) for entry in summary["files"]]
        others = []
        for entry in summary["untransformed"]:
            others.append(Unit(str(entry["source"]), roots[entry["root"]], target=target, out=out))
        other_form = set(summary.get("other_form", ()))
        for unit in (*(units[0] for units in transformed if units), *others):
            unit.has_other_form = unit.name in other_form
        groups = [*transformed, *([unit] for unit in others)]
        for entry, units in zip([*summary["files"], *summary["untransformed"]], groups, strict=True):
            for unit in units:
                _note_flags(unit, entry, summary)
        build.compilers.add(codec.convert(CompilerId, summary["compiler"]))
        build.sites[target] = str(summary["site"])
        build.parent_sites[target] = tuple(map(str, summary.get("parent_sites", ())))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        build.skip("unreadable-build", f"{out}/{_SUMMARY}", "is damaged or of another version of psybuild; build again")
        return
    build.roots += roots
    build.units += [unit for units in transformed for unit in units] + [as_compiled(unit) for unit in others]


def _note_flags(unit: Unit, entry: dict[str, Any], summary: dict[str, Any]) -> None:
    if "enabled" not in entry:
        return
    unit.is_dormant = bool(entry.get("dormant"))
    enabled = tuple(map(str, entry["enabled"]))
    command = tuple(map(str, summary["compiler"]["command"]))
    unit.flags = GivenFlags(enabled, bool(summary["all_flags"]), command)


def _under(build: Build, path: str) -> str:
    return "" if path == build.directory else os.path.relpath(path, build.directory)


def as_compiled(unit: Unit) -> Unit:
    """Mark a unit as one whose source is given to the compiler as it is."""
    unit.listings = [CompiledFile(unit, unit.path)]
    return unit


def _from_entry(entry: dict[str, Any], root: str, out: str, target: str) -> list[Unit]:
    unit = Unit(str(entry["source"]), root, str(entry["mode"]), target, out)
    if entry["status"] == "failed" or not entry["record"]:
        unit.fault = "failed to build"
        return [unit]
    if unit.mode != "psyad":
        _read_record(unit, os.path.join(out, entry["record"]))
    # Adjoints and transformed kernels map to no original lines, so each is reported as a file of its own.
    mapped = {listing.path for listing in unit.listings}
    names = [
        name for name in entry["outputs"] if name.lower().endswith((".f90", ".f")) and f"{out}/{name}" not in mapped
    ]
    mode = "psyad" if unit.mode == "psyad" else "untransformed"
    rest = [] if unit.fault else [as_compiled(Unit(name, out, mode, target, out)) for name in names]
    return rest[:1] if unit.mode == "psyad" else [unit, *rest]  # an adjoint's test harness is no part of the model


def _read_record(unit: Unit, path: str) -> None:
    try:
        record = codec.loads(Record, files.read(path))
        if record.format != FORMAT or not (record.line_maps or record.generated):
            raise ValueError
    except OSError as error:
        unit.fault = f"its record {os.path.basename(path)} cannot be read: {error.strerror}"
    except (ValueError, RecursionError):
        unit.fault = f"its record {os.path.basename(path)} is truncated, or is not a record of this version of psybuild"
    else:
        unit.record = record
        unit.directory = os.path.dirname(path)
        paths = {os.path.basename(name): os.path.join(unit.directory, name) for name in record.generated}
        names = record.line_maps or paths
        unit.listings = [
            CompiledFile(unit, os.path.normpath(paths.get(name, f"{unit.directory}/{name}"))) for name in names
        ]


def _read_lone_record(build: Build, path: str) -> None:
    """Read a record that `psybuild-psyclone` wrote, which has no psybuild.json to say where its source is."""
    unit = Unit(_under(build, path), os.path.dirname(path))
    _read_record(unit, path)
    if not unit.record:
        build.skip("unreadable-record", path, "is truncated, or is not a record of this version of psybuild")
        return
    unit.name = unit.record.source
    unit.mode = unit.record.mode
    unit.target = _under(build, unit.directory)
    unit.root = os.path.normpath(os.path.join(unit.directory, os.path.dirname(unit.record.preprocessed)))
    build.compilers.add(unit.record.compiler)
    build.units.append(unit)


def _drop_duplicates(build: Build) -> None:
    """Keep one unit for an untransformed file that several targets compile."""
    seen: set[str] = set()
    kept = []
    for unit in build.units:
        if unit.mode != "untransformed" or unit.path not in seen:
            kept.append(unit)
        if unit.mode == "untransformed":
            seen.add(unit.path)
    build.units = kept
