"""The sentences that every format shares."""

import re

from psybuild.records.record import RecordedFinding
from psybuild.report.directive_flags import NAMES
from psybuild.report.model import Advice, Call, File, Hotness, Loop, Parallel, Report, Step, Vector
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
_MOVED_IN = "the loops inside it are shared out instead"
_LONG_LIST = re.compile(r"\(((?:[^(),]+,){6}[^()]*)\)")
_VERSIONS = {"alias": "aliasing", "stride": "unit stride"}
_LEAD_IN = re.compile(r"^\s*Loop cannot be parallelised because:?\s+")
# A line after a colon is the reason itself, unless that colon announces the code.
_CODE_DUMP = re.compile(r"(?: in:|(?<!:))\n(?!Error|Warning|Info|The ).*| ?\(use the .*", re.DOTALL)
_REPETITION = re.compile(r"(?<=') in '[^']*=[^']*'| Variable: '[^']*'\.?| Use '\w+' option if .*")


def title(loop: Loop) -> str:
    names = {"kernel": f"kernel {loop.variable}", "array": "array statement", "while": "do while"}
    return names.get(loop.kind, f"do {loop.variable}")


def verdict(loop: Loop, file: File) -> str:
    """One line on a loop. An outer loop's vectorisation is left to the verdicts of the loops inside it."""
    parts = [threading(loop, file)]
    if loop.vector.state != "outer" and not loop.parallel.removed:
        parts.append(vectorisation(loop.vector))
    if step := hinted_refusal(loop):
        verb = "offload" if step.name == "offload" else "thread"
        parts.append(f"this hint would {verb} it: {step.hint}")
    return "; ".join(filter(None, parts))


def hinted_refusal(loop: Loop) -> Step | None:
    """The refusal that keeps the loop serial, if a hint would lift it."""
    return next((step for step in loop.steps if step.hint and loop.script == "refused"), None)


def why(loop: Loop) -> str:
    """The reasons behind a loop's states, for where those are shown as badges."""
    parallel = loop.parallel
    vector = loop.vector
    parts = []
    if parallel.removed:
        parts.append(REMOVED)
    elif parallel.dropped:
        parts.append(DROPPED)
    if parallel.moved_in:
        parts.append(_MOVED_IN)
    parts.append(split_off(parallel))
    if refused := refusals(loop):
        step = refused[-1]
        lead = "" if loop.script == "refused" else f"{step.name}{part_of(step)} was refused: "
        parts.append(lead + short_reason(step))
    if parallel.state == "ignored":
        parts.append(f"it was compiled with no flag for {NAMES[parallel.api]}")
    elif parallel.state != "serial":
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
        return ", but ".join(filter(None, (sharing(parallel), split_off(parallel))))
    if parallel.removed:
        return REMOVED
    if loop.script == "refused":
        step = next(step for step in reversed(loop.steps) if step.outcome == "refused")
        refused = f"{step.name} was refused: {short_reason(step)}"
        return f"{DROPPED}, and {refused}" if parallel.dropped else refused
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
    if file.script and loop.code_blocks:
        return "serial, no script touched it (it has a CodeBlock)"
    return "serial, no script touched it"


def refusals(loop: Loop) -> list[Step]:
    """The loop's refusals, except those of a transformation that was then applied to another part of it."""
    applied = {step.name for step in loop.steps if step.outcome == "applied" and loop.script == "applied"}
    return [step for step in loop.steps if step.outcome == "refused" and step.name not in applied]


def part_of(step: Step) -> str:
    return f" on its loop over {step.variable}" if step.variable else ""


def split_off(parallel: Parallel) -> str:
    lines = [str(place.line) for place in parallel.serial_parts]
    if not lines:
        return ""
    noun = "line" if len(lines) == 1 else "lines"
    return f"the script split off {noun} {', '.join(lines)} to run serially"


def subject(loop: Loop) -> str:
    return f"{title(loop)} in {loop.routine}" if loop.routine else title(loop)


def _serial(parallel: Parallel) -> str:
    if not parallel.inside:
        return "serial"
    article = "an" if parallel.inside.startswith("o") else "a"
    return f"inside {article} {parallel.inside} loop"


def sharing(parallel: Parallel) -> str:
    if parallel.state == "ignored":
        return "not threaded: the compiler ignored its directive"
    state = "shared out if its caller is in a parallel region" if parallel.state == "orphaned" else parallel.state
    if parallel.collapsed:
        state += " (collapsed)"
    author = "the script" if parallel.by == "script" else "the source"
    return f"{state}, by {author}"


def directives(parallel: Parallel) -> str:
    return " > ".join(filter(None, (*parallel.regions, parallel.directive)))


def abridged(directive: str, keep: str = "") -> str:
    """A directive with its long lists of variables cut short. The name `keep` is never cut."""

    def shortened(clause: re.Match[str]) -> str:
        names = clause[1].split(",")
        shown = names[:6]
        if keep in names[6:]:
            shown.append(keep)
        return f"({','.join(shown)},...)"

    return _LONG_LIST.sub(shortened, directive)


def refusal(step: Step) -> str:
    where = f" at {step.script}" if step.script else ""
    return f"{step.name} was refused{where}: {short_reason(step)}"


def short_reason(step: Step) -> str:
    """A refusal's reason, without PSyclone's dump of the code or its advice on options that override the refusal."""
    text = _LEAD_IN.sub("", step.reason)
    text = " ".join(_REPETITION.sub("", _CODE_DUMP.sub("", text)).replace("\nError:", "").split())
    text = text.removeprefix("Error: ").rstrip(".") or " ".join(step.reason.split()) or "no reason is given"
    return text if len(text) <= 400 else text[:397] + "..."


def vectorisation(vector: Vector) -> str:
    if vector.state == "missed":
        return f"not vectorised: {vector.reason}"
    if vector.state != "vectorised":
        return ", and ".join(filter(None, (_VECTOR.get(vector.state), vector.reason)))
    parts = [f"vectorised {width(vector)}".strip()]
    if vector.versions:
        parts.append(f"versioned for {' and '.join(_VERSIONS.get(each, each) for each in vector.versions)}")
    if vector.epilogue:
        parts.append("with a vectorised epilogue")
    if vector.library_call:
        parts.append("partly a library call")
    return ", ".join(parts)


def width(vector: Vector) -> str:
    parts = []
    if vector.lanes:
        parts.append(f"{vector.lanes} wide")
    if vector.bits:
        parts.append(f"({vector.bits} bits)")
    return " ".join(parts)


def chain(frames: tuple[Frame, ...]) -> str:
    return ", then ".join(map(_inlined_into, frames))


def _inlined_into(frame: Frame) -> str:
    where = f" at {frame.call}" if frame.call else ""
    return f"inlined into {frame.routine}{where}"


def advice(given: Advice) -> str:
    return f"{given.text} ({given.flag})" if given.flag else given.text


def call(made: Call) -> str:
    if made.inlined:
        return f"'{made.callee}' was inlined"
    reason = f": {made.reason}" if made.reason else ""
    return f"'{made.callee}' was not inlined{reason}"


def hotness(measured: Hotness) -> str:
    if measured.basis == "samples":
        return f"{measured.share:.1%} of samples"
    return f"{measured.count:,} iterations"


def finding(found: RecordedFinding) -> str:
    text = f"not proven: {found.message}" if found.verdict == "not-proven" else found.message
    return f"{text} (waived: {found.waived})" if found.waived else text


def is_violation(found: RecordedFinding) -> bool:
    return found.verdict == "violation" and not found.waived


def about(report: Report) -> str:
    parts = [f"site {site}" for site in report.sites]
    parts += [f"{each.family} {each.version}".strip() for each in report.compilers]
    parts += [f"PSyclone {version}" for version in report.psyclone]
    return ", ".join(parts)
