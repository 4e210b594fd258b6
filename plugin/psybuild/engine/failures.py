"""From whatever stopped PSyclone to one short message, on a line that the user wrote."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from types import FrameType

from psybuild import files
from psybuild.engine.hooks import journal
from psybuild.engine.hooks.frames import file_being_read, line_in_hand
from psybuild.engine.hooks.transformations import transformations
from psybuild.engine.invocation import Failure, Fortran, Invocation
from psybuild.errors import PsybuildError, did_you_mean
from psybuild.fortran.lexing.encoding import decode, readable

_MAX_MESSAGE = 600
_LINE_LIMIT = 132


def explain(error: BaseException, said: str, run: Invocation, staged: dict[str, Fortran]) -> Failure:
    """Describe why a run failed. `said` is what PSyclone printed, as it turns most exceptions into text and an exit."""
    chain = list(_chain(error))
    frames = [(frame, line) for each in chain for frame, line in traceback.walk_tb(each.__traceback__)]
    cause = next((each for each in chain if not _is_psyclones_exit(each)), None)
    if type(cause).__name__ == "BdbQuit":
        return _in_debugger(run)
    if isinstance(cause, PsybuildError):
        if cause.file:
            return Failure.of(cause)
        place = _script_line(cause, run.script) or (run.script, None)
        return Failure(cause.message, place[0], place[1], cause.exit_status)
    if cause and (in_script := _in_script(cause, run)):
        return in_script
    if any(frame.f_globals.get("__name__") == "argparse" for frame, _ in frames):
        return Failure(f"psyclone_args: {said.strip().rpartition('error: ')[2]}", status=2)
    if type(cause).__name__ == "ConfigurationError":
        return Failure(_short(str(cause)), status=2)
    if "does not contain a callable" in str(cause):
        return Failure("defines no function trans(psyir)", run.script)
    fortran = file_being_read(frames, {run.input: run.fortran, **staged}) or run.fortran
    return Failure.of(_in_fortran(chain, frames, _short(str(cause) if cause else said), fortran, run))


def _in_debugger(run: Invocation) -> Failure:
    if run.foreground:
        message = "the debugger was quit"
    else:
        message = f"the script starts a debugger, which has no terminal here{_foreground(run)}"
    at = journal.current.debugged
    return Failure(message, at.file, at.line) if at else Failure(message, run.script)


def _foreground(run: Invocation) -> str:
    return f"; run psybuild build with --foreground {run.record.source}" if run.modules else ""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _is_psyclones_exit(error: BaseException) -> bool:
    return isinstance(error, SystemExit) and not _script_line(error, None)


def _script_line(error: BaseException, script: str | None) -> tuple[str, int, str] | None:
    """The file and innermost line of the script in a traceback, and a remark naming a helper's line if it raised."""
    user = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if journal.is_user_code(frame) and not file.endswith("/psybuild_hints.py"):
            user.append((file, line))
    if isinstance(error, SyntaxError) and error.filename and error.lineno and os.path.isfile(error.filename):
        user.append((error.filename, error.lineno))
    if not user:
        return None
    innermost = user[-1]
    own = next((place for place in reversed(user) if place[0] == script), innermost)
    remark = "" if own == innermost else f" (raised at {files.shown(innermost[0])}:{innermost[1]})"
    return *own, remark


def _in_script(error: BaseException, run: Invocation) -> Failure | None:
    place = _script_line(error, run.script)
    if place is None:
        return None
    if isinstance(error, SystemExit):
        text = f"the script exited ({error.code!r}) before PSyclone wrote its output"
    elif isinstance(error, EOFError) and "reading a line" in str(error) and not run.foreground:
        text = f"the script asks for input, and has no terminal here{_foreground(run)}"
    elif isinstance(error, MemoryError):
        text = OUT_OF_MEMORY
    else:
        detail = error.msg if isinstance(error, SyntaxError) else str(error).removeprefix("Transformation Error: ")
        text = _short(f"{type(error).__name__}: {detail}".removesuffix(": "))
        if isinstance(error, ImportError | AttributeError):
            text = re.sub(r" \(/.*?\)", "", text) + _import_advice(error)
    return Failure(text + place[2], place[0], place[1])


OUT_OF_MEMORY = "ran out of memory; the site's memory_limit sets how much a file may use"


def _import_advice(error: ImportError | AttributeError) -> str:
    """Name the import that works with the installed PSyclone."""
    if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("psyclone"):
        return "; add its directory to the site's python_path"
    missing = re.search(
        r"cannot import name '(\w+)' from 'psyclone|'psyclone[\w.]*' has no attribute '(\w+)'", str(error)
    )
    if missing:
        names = [missing[1] or missing[2]]
    elif isinstance(error, ModuleNotFoundError):
        names = re.findall(r"\w+Trans\b", traceback.extract_tb(error.__traceback__)[-1].line or "")
    else:
        return ""
    known = {each.__name__: each for each in transformations() if each.__module__.startswith("psyclone.")}
    for name in names:
        renamed = re.sub(r"^Dynamo(0p3)?", "LFRic", name)
        if renamed in known:
            homes = [n for n, m in list(sys.modules.items()) if vars(m).get(renamed) is known[renamed]]
            packages = [home for home in homes if re.fullmatch(r"psyclone(\.\w+)*\.transformations", home)]
            own = [home for home in packages if known[renamed].__module__.startswith(home)]
            home = min(own or packages or [known[renamed].__module__], key=len)
            return f"; with this PSyclone, write: from {home} import {renamed}"
    return did_you_mean(names[0], known) if names else ""


def _in_fortran(
    chain: list[BaseException], frames: list[tuple[FrameType, int]], text: str, fortran: Fortran, run: Invocation
) -> PsybuildError:
    lines = readable(decode(fortran.text)).split("\n")
    kinds = {type(each).__name__ for each in chain}
    if "MemoryError" in kinds:
        return fortran.error(OUT_OF_MEMORY)
    if "RecursionError" in kinds:
        return fortran.error("nests constructs or expressions too deeply for PSyclone; see the limits in the manual")
    if re.search(r"line.length limit", text):
        number = next((n for n, line in enumerate(lines, 1) if len(line) > _LINE_LIMIT), None)
        advice = "shorten it, or allow it with 'psyclone_args: [-l, output]'"
        return fortran.error(f"this line is longer than {_LINE_LIMIT} characters once preprocessed; {advice}", number)
    for each in reversed(chain):
        if at := re.search(r"at line (\d+)\n>>>(.*)\n?(.*)", str(each)):
            detail = f" ({at[3].strip()})" if "NoMatch" not in type(each).__name__ and at[3].strip() else ""
            return fortran.error(
                f"syntax error{detail}, or Fortran that PSyclone cannot parse: {at[2].strip()}", int(at[1])
            )
    line = line_in_hand(frames) if fortran is run.fortran else None
    if line and not text:
        return fortran.error(f"syntax error, or Fortran that PSyclone cannot parse: {lines[line - 1].strip()}", line)
    for name in re.findall(r"'(\w{3,})'", text):
        mentions = [n for n, each in enumerate(lines, 1) if re.search(rf"(?i)^(?!\s*use\b)[^!]*\b{name}\b", each)]
        line = line or next(iter(mentions), None)
    if line and "already present in SymbolTable" in text and re.search(r"\*\s*\)", lines[line - 1]):
        text = "it cannot take an assumed-size array among other names; declare that array on a line of its own"
    raised = next((f"it raised {kind}, with no text" for kind in sorted(kinds - {"SystemExit"})), "it gave no reason")
    return fortran.error(f"PSyclone failed: {text.removeprefix('PSyclone ') or raised}", line)


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MAX_MESSAGE else f"{text[: _MAX_MESSAGE - 200]} [...] {text[-193:]}"
