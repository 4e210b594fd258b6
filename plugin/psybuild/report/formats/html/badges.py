"""The states that charts and badges show, and the tags that the front page filters its rows by."""

from psybuild.report import kinds
from psybuild.report.model import SHARED, File, Finding, Loop

# In the order drawn, each with its label and its colour.
THREADING = {
    "threaded": ("threaded", "good"),
    "offloaded": ("offloaded", "device"),
    "orphaned": ("threaded by a caller", "other"),
    "inside": ("inside a parallel loop", "pale"),
    "ignored": ("directive ignored", "bad"),
    "lost": ("directive lost", "bad"),
    "refused": ("serial after a refusal", "warn"),
    "serial": ("serial", "grey"),
}
VECTORISATION = {
    "vectorised": ("vectorised", "good"),
    "library-call": ("library call", "other"),
    "unrolled": ("unrolled", "pale"),
    "missed": ("not vectorised", "warn"),
    "off": ("vectoriser off", "bad"),
    "outer": ("outer loop", "grey"),
    "silent": ("no remark", "faint"),
    "unknown": ("unknown", "faint"),
}


def threading(loop: Loop) -> str:
    """The loop's threading state, as a key of `THREADING`."""
    if loop.parallel.state != "serial":
        return loop.parallel.state
    if kinds.OF_LOOPS["lost"](loop):
        return "lost"
    return "inside" if loop.parallel.inside else "refused" if loop.script == "refused" else "serial"


def of_finding(finding: Finding) -> tuple[str, str]:
    """The label and colour of a finding's badge."""
    if finding.waived:
        return "waived", "grey"
    return {"violation": ("violation", "bad"), "not-proven": ("not proven", "warn")}.get(
        finding.verdict, ("note", "grey")
    )


def needs_a_look(loop: Loop) -> bool:
    """Whether the page's keyboard shortcuts for the next finding stop at this loop."""
    return bool(loop.advice or threading(loop) in ("lost", "ignored") or kinds.OF_LOOPS["refused"](loop))


def loop_tags(loop: Loop) -> list[str]:
    tags = [*kinds.of_loop(loop), f"threads-{threading(loop)}", f"vector-{loop.vector.state}"]
    if loop.parallel.state in SHARED:
        tags.append("parallel")
    if loop.vector.state == "missed":
        tags.append(f"cause-{loop.vector.cause}")
    return tags + [f"advice-{each.id}" for each in loop.advice]


def file_tags(file: File) -> list[str]:
    tags = {
        "transformed": file.mode != "untransformed",
        "unreadable": not file.readable,
        kinds.UNVERIFIED: file.verified is False,
        "refused-outside": any(step.outcome == "refused" for step in file.steps),
    }
    return [tag for tag, applies in tags.items() if applies]
