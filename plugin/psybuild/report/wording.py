"""The sentences that every format shares."""

import re

from psybuild.records.record import RecordedFinding
from psybuild.report.model import Call, File, Hotness, Loop, Parallel, Report, Step, Vector
from psybuild.report.remarks.remark import Frame

_VECTOR = {
    "library-call": "replaced by a library call",
    "unrolled": "unrolled completely",
    "outer": "an outer loop",
    "off": "not vectorised: the vectoriser never ran",
    "silent": "no remark from the compiler, which removed, merged or replaced it",
    "unknown": "",
}
DROPPED = "the source's directive is not in the generated code"
REMOVED = "the script removed the loop"
_VERSIONS = {"alias": "aliasing", "stride": "unit stride"}
# PSyclone follows its reason with a dump of the code, and with options that would override it.
_AFTERWORD = re.compile(r"(?: in:)?\n(?!Error|Warning|Info).*| ?\(use the .*", re.DOTALL)
_ASIDE = re.compile(r"(?<=') in '[^']*=[^']*'| Variable: '[^']*'\.?")


def title(loop: Loop) -> str:
    names = {"kernel": f"kernel {loop.variable}", "array": "array statement", "while": "do while"}
    return names.get(loop.kind, f"do {loop.variable}")


def verdict(loop: Loop, file: File) -> str:
    """Of an outer loop's vectorisation, the loops inside it have the news."""
    is_news = loop.vector.state != "outer" and not loop.parallel.removed
    hint = (
        f"this hint would {'offload' if step.name == 'offload' else 'thread'} it: {step.hint}"
        if (step := liftable(loop))
        else ""
    )
    parts = threading(loop, file), vectorisation(loop.vector) * is_news, hint
    return "; ".join(filter(None, parts))


def liftable(loop: Loop) -> Step | None:
    """The refusal that keeps the loop serial, if a hint would lift it."""
    return next((step for step in loop.steps if step.hint and loop.script == "refused"), None)


def gist(loop: Loop) -> str:
    """What the badges of a loop leave unsaid."""
    parallel, vector = loop.parallel, loop.vector
    parts = [short_reason(step) for step in loop.steps if step.outcome == "refused" and loop.script == "refused"][-1:]
    parts += [REMOVED] if parallel.removed else [DROPPED] * parallel.dropped
    if parallel.state != "serial":
        clauses = re.findall(r"\b(?:schedule|collapse|reduction)\(.*?\)", parallel.directive)
        parts.append(", ".join([f"by the {parallel.by}", *(["collapsed"] if parallel.collapsed else clauses)]))
    if vector.state == "missed":
        parts.append(vector.reason)
    elif vector.state == "vectorised":
        parts.append(vectorisation(vector).partition(", ")[2])
    return "; ".join(filter(None, parts))


def threading(loop: Loop, file: File) -> str:
    parallel = loop.parallel
    if parallel.state != "serial":
        return sharing(parallel)
    if parallel.removed:
        return REMOVED
    if loop.script == "refused":
        step = next(step for step in reversed(loop.steps) if step.outcome == "refused")
        return f"{DROPPED}, and " * parallel.dropped + f"{step.name} was refused: {short_reason(step)}"
    if parallel.dropped:
        return f"{_serial(parallel)}: {DROPPED}"
    state = _serial(parallel)
    if loop.script == "applied":
        return f"{state}, after {', '.join(dict.fromkeys(step.name for step in loop.steps))}"
    if parallel.inside:
        return state
    if file.mode == "psyad":
        return "serial, in an adjoint"
    if file.annotated:
        return "serial, as no hint selects " + ("it" if loop.kind != "array" else "such a statement")
    return "serial, no script touched it" + " (it has a CodeBlock)" * bool(file.script and loop.code_blocks)


def _serial(parallel: Parallel) -> str:
    return (
        f"inside {'an' if parallel.inside[0] == 'o' else 'a'} {parallel.inside} loop" if parallel.inside else "serial"
    )


def sharing(parallel: Parallel) -> str:
    if parallel.state == "ignored":
        return "not threaded: the compiler ignored its directive"
    state = "shared out if its caller is in a parallel region" if parallel.state == "orphaned" else parallel.state
    return (
        f"{state}{' (collapsed)' * parallel.collapsed}, by {'the script' if parallel.by == 'script' else 'the source'}"
    )


def directives(parallel: Parallel) -> str:
    return " > ".join(filter(None, (*parallel.regions, parallel.directive)))


def refusal(step: Step) -> str:
    return f"{step.name} was refused{f' at {step.script}' * bool(step.script)}: {short_reason(step)}"


def short_reason(step: Step) -> str:
    text = " ".join(_AFTERWORD.sub("", step.reason).replace("\nError:", "").split())
    text = (
        re.sub(r"^Loop cannot be parallelised because:? ", "", _ASIDE.sub("", text)).rstrip(".") or "no reason is given"
    )
    return text if len(text) <= 400 else text[:397] + "..."


def vectorisation(vector: Vector) -> str:
    if vector.state == "missed":
        return f"not vectorised: {vector.reason}"
    if vector.state != "vectorised":
        return ", and ".join(filter(None, (_VECTOR.get(vector.state), vector.reason)))
    parts = [f"vectorised {width(vector)}".strip()]
    parts += (
        [f"versioned for {' and '.join(_VERSIONS.get(each, each) for each in vector.versions)}"]
        if vector.versions
        else []
    )
    parts += ["with a vectorised epilogue"] * vector.epilogue + ["partly a library call"] * vector.library_call
    return ", ".join(parts)


def width(vector: Vector) -> str:
    parts = [f"{vector.lanes} wide"] * bool(vector.lanes) + [f"({vector.bits} bits)"] * bool(vector.bits)
    return " ".join(parts)


def chain(frames: tuple[Frame, ...]) -> str:
    return ", then ".join(f"inlined into {frame.routine}" + f" at {frame.call}" * bool(frame.call) for frame in frames)


def call(made: Call) -> str:
    if made.inlined:
        return f"'{made.callee}' was inlined"
    return f"'{made.callee}' was not inlined" + f": {made.reason}" * bool(made.reason)


def hotness(measured: Hotness) -> str:
    if measured.basis == "samples":
        return f"{measured.share:.1%} of samples"
    return f"{measured.count:,} iterations"


def finding(found: RecordedFinding) -> str:
    kind = {"violation": "", "not-proven": "not proven: "}.get(found.verdict, "")
    return f"{kind}{found.message}" + f" (waived: {found.waived})" * bool(found.waived)


def is_violation(found: RecordedFinding) -> bool:
    return found.verdict == "violation" and not found.waived


def about(report: Report) -> str:
    parts = [f"site {site}" for site in report.sites] + [
        f"{each.family} {each.version}".strip() for each in report.compilers
    ]
    return ", ".join([*parts, *(f"PSyclone {version}" for version in report.psyclone)])
