"""Reading what `gfortran -fsave-optimization-record` writes."""

import gc
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import Any

from psybuild.records.origins import Place
from psybuild.report.remarks import gcc_vectoriser as vectoriser
from psybuild.report.remarks.causes import gnu_cause
from psybuild.report.remarks.gcc_vectoriser import Entry, text_of
from psybuild.report.remarks.remark import Condensed, Frame, Remark, UnreadableRecord
from psybuild.report.remarks.symbols import demangle, is_outlined, is_runtime

_MEASURED = ("precise", "adjusted")  # GCC's other qualities of count are guesses
_OPEN, _NEXT, _NEXT_OPEN = map(re.compile, (r"\s*\[\s*", r"\s*,\s*", r"\s*,\s*\[\s*"))
_END = re.compile(r"\s*(?:,\s*\[\s*)?]\s*]\s*$")  # after the last entry, or with none


def condense(data: bytes, dump: bytes | None) -> Condensed:
    collecting = gc.isenabled()
    gc.disable()  # a million objects with no cycles: collecting would take as long as parsing
    try:
        # A Latin-1 file name is written as it is.
        return _condense(_values(gzip.decompress(data).decode(errors="surrogateescape")), dump)
    except EOFError:
        raise UnreadableRecord("is truncated") from None
    except (OSError, zlib.error):
        raise UnreadableRecord("is damaged, or is not gzipped") from None
    except json.JSONDecodeError:
        raise UnreadableRecord("is truncated, or is not JSON") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UnreadableRecord("is not an optimisation record of GCC's in a known format") from None
    finally:
        if collecting:
            gc.enable()


def _values(text: str) -> Iterator[Any]:
    """Parse the values of `[about, passes, [entry, ...]]` one by one. A large file parsed whole takes gigabytes."""
    decode = json.JSONDecoder(strict=False).raw_decode
    at = 0
    for opening in chain((_OPEN, _NEXT, _NEXT_OPEN), repeat(_NEXT)):
        if _END.match(text, at):
            return
        if not (found := opening.match(text, at)):
            raise ValueError if text[at:].strip() else EOFError
        value, at = decode(text, found.end())
        yield value


def _condense(entries: Iterator[Any], dump: bytes | None) -> Condensed:
    about, passes = islice(entries, 2)
    if about["format"] != "1":
        raise ValueError
    language = about["generator"]["name"]
    names = dict(_pass_names(passes))
    reader = _Reader(dump)
    seen = set()
    files = set()
    for entry in entries:
        name = names.get(entry.get("pass"), "").rstrip("0123456789")
        seen.add(name)
        if "location" in entry:
            files.add(entry["location"]["file"])
        if name == "vect":
            reader.vectoriser(entry)
        elif name in ("inline", "einline"):
            reader.inliner(entry, early=name == "einline")
        elif entry["kind"] == "success":
            reader.other(entry, name)
    return Condensed(
        family="gnu",
        is_fortran="Fortran" in language or "GIMPLE" in language,
        link_time="GIMPLE" in language,
        vectoriser_ran="vect" in seen,
        block_vectoriser_ran="slp" in seen,
        inliner_ran=bool({"inline", "einline"} & seen),
        calls_listed=bool({"vect", "slp"} & seen),
        runtimes=tuple(sorted(reader.runtimes)),
        files=tuple(sorted(map(str, files))),
        remarks=tuple(reader.remarks),
        lacks_reasons=reader.lacks_reasons,
    )


def _pass_names(passes: list[Entry]) -> Iterator[tuple[str, str]]:
    for each in passes:
        yield each["id"], each["name"]
        yield from _pass_names(each.get("children", []))


def _place(location: Entry | None) -> Place | None:
    return Place(str(location["file"]), int(location["line"])) if location and location["line"] else None


def _chain(entry: Entry) -> tuple[Frame, ...]:
    """An entry's inlining chain. GCC lists the statement's own routine first, then each caller with its call site."""
    links = entry.get("inlining_chain", [])
    return tuple(Frame(demangle(outer["fndecl"]), _place(outer.get("site"))) for outer in links[1:])


class _Reader:
    def __init__(self, dump: bytes | None) -> None:
        self.remarks: list[Remark] = []
        self.runtimes: set[str] = set()
        self.lacks_reasons = False
        self._dumped = vectoriser.read_dump((dump or b"").decode(errors="replace"))
        self._attempt: Entry = {}
        self._stated: Entry | None = None
        self._vectorised: int | None = None  # the remark for this attempt's success

    def add(self, kind: str, entry: Entry, **details: Any) -> bool:
        place = _place(entry.get("location"))
        function = entry.get("function", "")
        if is_outlined(function):
            self.runtimes.add("outlined")
        if place:
            count = entry.get("count", {})
            measured = int(count["value"]) if count.get("quality") in _MEASURED else 0
            remark = Remark(kind, place, demangle(function, external=True), is_outlined(function), count=measured)
            self.remarks.append(replace(remark, chain=_chain(entry), **details))
        return place is not None

    def vectoriser(self, entry: Entry) -> None:
        kind = entry["kind"]
        text = text_of(entry).strip().partition("\n")[0]
        if kind == "scope" and "analyze_loop_nest" in text:
            self._attempt = entry
            self._stated = None
            self._vectorised = None
        elif kind == "failure" and text.startswith("couldn't vectorize loop"):
            self._missed(entry)
        elif kind == "failure":
            self._stated = entry
        elif kind == "success" and "loop vectorized" in text:
            if self._vectorised is not None:
                self._amend(epilogue=True)
                return
            size = re.search(r"using (?:masked )?(\d+) byte", text)
            details = {"bits": 8 * int(size[1]) if size else 0, "lanes": vectoriser.lanes(self._attempt)}
            if self.add("vectorised", entry, text=text, outer=vectoriser.is_outer(self._attempt, ""), **details):
                self._vectorised = len(self.remarks) - 1
        elif self._vectorised is not None:
            successes = (each for each in (entry, *vectoriser.descendants(entry)) if each["kind"] == "success")
            if any("because of possible aliasing" in text_of(each) for each in successes):
                self._amend(alias_check=True)

    def _amend(self, **changes: Any) -> None:
        if self._vectorised is not None:
            self.remarks[self._vectorised] = replace(self.remarks[self._vectorised], **changes)

    def _missed(self, entry: Entry) -> None:
        queue = self._dumped.get(entry.get("function", "").lstrip("*"))
        text, at, guessed = vectoriser.true_reason(self._attempt, self._stated, queue.popleft() if queue else [])
        self.lacks_reasons |= guessed
        cause, subject = gnu_cause(text)
        blame = _place(at.get("location")) if at else None
        is_own = at is not None and at.get("location") == entry.get("location") and "stmt" not in text
        # A work-shared loop is placed on a statement, which may well be the one at fault.
        is_own = is_own and cause not in ("dependence", "call", "io", "runtime-call", "math-call", "carried-scalar")
        self.add(
            "missed",
            entry,
            text=re.sub(r"^not vectorized[:,] *", "", text).rstrip(". ")[:300],
            cause=cause,
            subject=subject,
            blame=None if is_own else blame,
            outer=vectoriser.is_outer(self._attempt, text),
            **({"blame_chain": _chain(at)} if at and not is_own else {}),
        )
        self._attempt = {}
        self._stated = None

    def inliner(self, entry: Entry, early: bool) -> None:
        nodes = [part["symtab_node"] for part in entry["message"] if isinstance(part, dict) and "symtab_node" in part]
        if len(nodes) < 2 or entry["kind"] not in ("success", "failure"):
            return
        inlined = entry["kind"] == "success"
        callee, caller = nodes[:2] if inlined else nodes[1::-1]
        self.runtimes.update(
            name for name, mark in (("omp", "GOMP_|omp_get_"), ("acc", "GOACC_")) if re.search(mark, callee)
        )
        # What the early inliner declines, the main one considers again.
        if not is_runtime(callee) and not caller.startswith("main/") and (inlined or not early):
            reason = "" if inlined else text_of(entry).partition("\n")[0].partition(f"{callee}, ")[2]
            kind = "inlined" if inlined else "not-inlined"
            self.add(kind, entry, routine=demangle(caller), subject=demangle(callee), text=reason)

    def other(self, entry: Entry, name: str) -> None:
        text = text_of(entry).strip().partition("\n")[0]
        if name == "ldist" and (split := re.search(r"split to (\d+) loops and ([1-9]\d*) library calls", text)):
            self.add("library-call", entry, text=text, partial=split[1] != "0")
        elif name == "lversion" and "strides are 1" in text:
            self.add("stride", entry, text=text)
        elif name.startswith("cunroll") and re.search("completely unrolled|never loops", text):
            self.add("unrolled", entry, text=text.partition(" (header")[0], partial=name != "cunrolli", count=0)
        elif name == "slp" and "vectorized" in text:
            self.add("straight-line", entry, count=0)
