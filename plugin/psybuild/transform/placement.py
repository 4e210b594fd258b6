"""Whether statements can be added beside a loop."""

from psybuild.fortran import statements as s
from psybuild.program.flow import jump_targets
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Loop


def check_whole_lines(loop: Loop) -> None:
    """Refuses a loop unless lines can be added before and after it."""
    lines = loop.lines
    if not lines:
        raise Refusal("it is only part of a statement", loop.first)
    if not (lines[0].source.leads and lines[-1].source.trails):
        raise Refusal("it shares a line with another statement", loop.last if lines[0].source.leads else loop.first)
    if loop.outer and loop.outer.lines[-1:] == lines[-1:]:
        raise Refusal(f"it ends on the same label as the loop over {loop.outer.variable}", loop.last)
    if not lines[-1].source.first:
        raise Refusal("it ends on the routine's last line", lines[-1].number)
    if lines[0].label in jump_targets(loop.routine.scope):
        raise Refusal("a jump leads to its first line", loop.first)
    if behind := next((line for line in lines if line.conditional), None):
        raise Refusal("it holds a line that only OpenMP compiles", behind.number)
    for x in loop.around:
        if (isinstance(x, s.If) and x.where) or (isinstance(x, s.Do) and x.kind != "do"):
            raise Refusal(f"it is inside a '{'where' if isinstance(x, s.If) else keyword_of(x)}'", x.line)


def keyword_of(x: s.Do) -> str:
    return {"concurrent": "do concurrent", "forall": "forall"}.get(
        x.kind, "do while" if x.condition else "do with no count"
    )


def only_inner(loop: Loop) -> Loop:
    """The loop that makes up this one's whole body. Raises Refusal if the two are not perfectly nested."""
    if len(loop.inner) != 1 or s.nested(loop.statement) != (loop.inner[0].statement,) or not loop.inner[0].counts:
        raise Refusal(f"the loop over {loop.variable} does not hold just one loop")
    return loop.inner[0]
