"""What PSyclone was working on when it failed, from the locals of its frames; None if no known local is found."""

from types import FrameType

from psyclone.psyir.nodes import Node

from psybuild.engine.hooks import features, journal
from psybuild.engine.hooks.targets import node_span, tree_span
from psybuild.engine.invocation import Fortran


def file_being_read(frames: list[tuple[FrameType, int]], known: dict[str, Fortran]) -> Fortran | None:
    for frame, _ in reversed(frames):
        if ".backend." in str(frame.f_globals.get("__name__")):
            return None  # it is writing
        for name in ("filepath", "filename", "file_path"):
            if isinstance(path := frame.f_locals.get(name), str) and path in known:
                return known[path]
        if type(owner := frame.f_locals.get("self")).__name__ == "FileInfo":
            return known.get(getattr(owner, "filename", ""))
        if frame.f_code.co_name == "create_coded_kernel_call" and {"modast", "module_name"} <= frame.f_locals.keys():
            name = f"/{frame.f_locals['module_name'].lower()}.f90"
            return next((fortran for path, fortran in known.items() if path.endswith(name)), None)
    return None


def line_in_hand(frames: list[tuple[FrameType, int]]) -> int | None:
    """The line of the statement that the innermost frame was working on."""
    for frame, _ in reversed(frames):
        for name in ("end_stmt", "node", "child", "decl", "statement", "self"):
            value = frame.f_locals.get(name)
            if isinstance(value, Node):
                span = None
                with features.PLACES.guarded():
                    span = node_span(value) or journal.current.locator.invoke_span(value)
            else:
                span = tree_span(value) if type(value).__module__.startswith("fparser.two") else None
            if span:
                return span[0]
    return None
