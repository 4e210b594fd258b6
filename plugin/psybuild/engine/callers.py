"""Telling from the call stack whether the standard library is reading something for the script or for PSyclone."""

from collections.abc import Iterator
from types import FrameType

from psybuild.engine.hooks import journal
from psybuild.engine.invocation import TOOLS

# What these read for PSyclone decides only how help, colour and tracebacks look. A script may put them to any use.
_COSMETIC = frozenset(("argparse", "gettext", "termcolor.termcolor", "linecache", "_colorize", "pdb", "bdb"))


def library_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """The frames between a system call and the script, or PSyclone, that caused it."""
    while frame and not journal.is_user_code(frame) and not str(frame.f_globals.get("__name__")).startswith("psyclone"):
        yield frame
        frame = frame.f_back


def is_for_script(frame: FrameType) -> bool:
    between = list(library_frames(frame))
    cause = between[-1].f_back if between else frame
    return cause is not None and journal.is_user_code(cause)


def is_scripts_own(frame: FrameType) -> bool:
    """Whether the script made the call, and not through psybuild or another tool, whose use of the answer is known."""
    packages = {str(each.f_globals.get("__name__")).partition(".")[0] for each in library_frames(frame)}
    return packages.isdisjoint(TOOLS) and is_for_script(frame)


def is_cosmetic(frame: FrameType) -> bool:
    """Whether the read affects only help, colour, tracebacks or the debugger, and so is no dependency."""
    modules = [each.f_globals.get("__name__") for each in library_frames(frame)]
    if _COSMETIC.isdisjoint(modules):
        return False
    # Even for a script, argparse's language and width change only its help.
    is_width = any(each.f_code.co_name == "get_terminal_size" for each in library_frames(frame))
    is_help = "argparse" in modules and ("gettext" in modules or is_width)
    return is_help or "bdb" in modules or "pdb" in modules or not is_for_script(frame)
