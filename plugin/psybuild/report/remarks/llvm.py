"""Reading what `flang -fsave-optimization-record` writes: one YAML document a remark."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from psybuild.records.origins import Place
from psybuild.report.remarks.causes import llvm_cause
from psybuild.report.remarks.remark import Condensed, Remark, UnreadableRecord
from psybuild.report.remarks.symbols import demangle, is_outlined, is_runtime

# Most documents are of no use here, and YAML is slow to parse, so they are chosen by their first lines.
_HEAD = re.compile(r"--- !\w+\nPass: +(\S+)\nName: +(.*)\n")
_WANTED = re.compile(
    r"loop-vectorize |inline |loop-idiom Process|loop-unroll FullyUnrolled|slp-vectorizer \w*Vectorized"
)
_RUNTIME_CALL = re.compile(r"Callee: +(?:_Fortran|__kmpc_|llvm\.)")
_FILE = re.compile(r"^DebugLoc: +\{ File: (.*?),\s+Line:", re.MULTILINE)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def condense(data: bytes) -> Condensed:
    text = _text(data)
    if text and not _HEAD.match(text):
        raise UnreadableRecord("is not an optimisation record of LLVM's in YAML")
    if text and not text.endswith("\n...\n"):
        raise UnreadableRecord("is truncated")
    try:
        chosen = list(documents(data, is_wanted))
        files = {str(yaml.load(name, _LOADER)) for name in set(_FILE.findall(text))}
        remarks = tuple(_remarks(chosen))
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError):
        raise UnreadableRecord("is damaged") from None
    vectoriser = [each["Name"] for each in chosen if each["Pass"] == "loop-vectorize"]
    return Condensed(
        family="llvm",
        is_fortran=not files or not all(name.endswith((".c", ".cc", ".cpp", ".cxx", ".h", ".hpp")) for name in files),
        vectoriser_ran=any(name != "MissedForceOnly" for name in vectoriser),
        block_vectoriser_ran="slp-vectorizer" in text,
        inliner_ran=bool(re.search(r"^Pass: +inline$", text, re.MULTILINE)),
        calls_listed=bool(vectoriser),
        runtimes=("omp",) if re.search("__kmpc_|omp_par|__tgt_|__omp_offloading", text) else (),
        files=tuple(sorted(files)),
        remarks=remarks,
    )


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def is_wanted(head: str) -> bool:
    return _WANTED.match(head) is not None


def documents(data: bytes, wanted: Callable[[str], bool]) -> Iterator[dict[str, Any]]:
    """Parse the YAML documents for which `wanted("<pass> <name>")` is true, skipping calls to the run-time library."""
    for document in _text(data).split("\n...\n")[:-1]:
        head = _HEAD.match(document)
        if not head:
            raise ValueError
        if wanted(f"{head[1]} {head[2]}") and not _RUNTIME_CALL.search(document):
            yield yaml.load(document, _LOADER)


def _remarks(documents: list[dict[str, Any]]) -> Iterator[Remark]:
    """Turn documents into remarks. LLVM gives a refusal's reasons first, at their statements, then the refusal."""
    reasons: list[tuple[str, str, Place | None]] = []
    for document in documents:
        name = document["Name"]
        where = document.get("DebugLoc")
        function = document["Function"]
        place = Place(str(where["File"]), int(where["Line"])) if where and int(where["Line"]) else None
        values = [(key, value) for each in document.get("Args", ()) for key, value in each.items() if key != "DebugLoc"]
        arguments = dict(values)
        text = "".join(value for _, value in values)
        details: dict[str, Any] | None = None
        if document["Pass"] == "inline":
            callee = arguments.get("Callee", "")
            inlined = "inlined into" in text and " not " not in text
            # Fortran's own routines have mangled names or an underscore; the rest are the maths library's.
            if callee.startswith("_Q") or (callee.endswith("_") and not is_runtime(callee)):
                reason = "" if inlined else re.split(r" because |: ", text, maxsplit=1)[-1]
                kind = "inlined" if inlined else "not-inlined"
                details = {"kind": kind, "subject": demangle(callee, external=True), "text": reason}
        elif document["Pass"] == "loop-idiom":
            details = {"kind": "library-call", "partial": True, "text": arguments.get("NewFunction", "")}
        elif document["Pass"] != "loop-vectorize":
            details = {"kind": "unrolled" if name == "FullyUnrolled" else "straight-line", "text": text}
        elif name == "Vectorized":
            width = re.search(r"\d+", arguments.get("VectorizationFactor", ""))
            details = {"kind": "vectorised", "lanes": int(width[0]) if width else 0, "text": text}
            reasons = []
        elif name in ("MissedDetails", "VectorizationNotBeneficial", "MissedExplicitlyDisabled"):
            why, said, blame = reasons[0] if reasons else (name, text, None)
            said = re.sub(r"^loop not vectorized: |Use #pragma[^\n]*\n?| Memory location is.*", "", said).strip(". ")
            details = {
                "kind": "missed",
                "cause": llvm_cause(why),
                "text": said,
                "blame": blame if blame != place else None,
            }
            reasons = []
        elif not name.startswith(("Interleav", "MissedForceOnly", "VectorMixedPrecision")):
            reasons.append((name, text, place))
        if details and place:
            yield Remark(place=place, routine=demangle(function, True), outlined=is_outlined(function), **details)
