"""Running the `psyclone` command's own `main` on one file, observed. Call only in a fresh child."""

import importlib
import os
import sys
import traceback
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from psyclone import generator
from psyclone.version import __VERSION__

from psybuild import files, script
from psybuild.cache.facts import World
from psybuild.engine import accelerate, failures, output
from psybuild.engine.hooks import features, journal
from psybuild.engine.hooks.searches import hide_config_search, watch_searches
from psybuild.engine.hooks.staging import Staging
from psybuild.engine.hooks.survey import Survey
from psybuild.engine.hooks.targets import Locator
from psybuild.engine.inputs import Inputs
from psybuild.engine.invocation import TOOLS, Failure, Invocation, Outcome
from psybuild.engine.line_map.mapping import LineRecorder
from psybuild.engine.watching import Watcher
from psybuild.fortran.lexing.encoding import decode, readable
from psybuild.records.origins import Place
from psybuild.records.record import Message, Record

_RECURSION_LIMIT = 6000


def enter(run: Invocation) -> None:
    """Make this process look as the `psyclone` command's would."""
    for name in os.environ.keys() - run.environment.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in run.environment.items() if os.environ.get(name) != value})
    sys.path[:0] = run.python_path
    sys.argv = ["psyclone", *run.arguments]
    sys.setrecursionlimit(_RECURSION_LIMIT)
    if run.script and (stem := os.path.basename(run.script)[:-3]) not in TOOLS:
        sys.modules.pop(stem, None)  # PSyclone 3.3 imports a script by name, and we have imported more than it does
    journal.current = journal.Journal(locator=Locator(run.fortran.origins), script=run.script or "", allowed=run.first)
    script._enter(run.context, None)
    if run.accelerate:
        accelerate.enter(run.parses)


def transform(run: Invocation, world: World) -> Outcome:
    tool = importlib.import_module("psyclone.psyad.main").main if run.record.mode == "psyad" else generator.main
    if run.first is not None and not features.CUT.fits():
        return Outcome(failure=Failure(features.CUT.notice()), stderr=f"{features.CUT.notice()}\n".encode(), status=1)
    enter(run)
    inputs = Inputs(world, [run.stage + "/", run.input, f"{run.parses}/"])
    hide_config_search(inputs)
    staging = Staging(run.modules, run, inputs) if run.modules else None
    if staging is None:
        watch_searches(inputs, world.places)
    script._enter(run.context, staging.text if staging else None)
    survey = Survey(run.input, run.record.mode == "transmute")
    lines = LineRecorder()
    logged = output.collect_logging()
    streams = f"{run.stage}/stdout", f"{run.stage}/stderr"
    stopped: BaseException | None = None
    with nullcontext() if run.foreground else output.redirected(*streams):
        Watcher(inputs).start()
        try:
            tool(list(run.arguments))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            stopped = error
        with inputs.paused():
            status = _status(stopped)
            generated = {name: data for name, data in _collect(f"{run.stage}/out").items() if name != run.drop}
            inputs.pin(readable(decode(b"".join(generated.values()))))
        facts = inputs.finish()
    stdout, stderr = (b"" if run.foreground else _head(path) for path in streams)
    outcome = Outcome(
        generated,
        None,
        facts,
        inputs.unrepeatable,
        wrote=bool(inputs.written),
        stdout=stdout,
        stderr=stderr,
        status=status,
    )
    if staging and staging.must_start_over:
        return Outcome(start_over=True)
    if stopped:
        said = (stderr or stdout[-2000:]).decode(errors="replace")
        failure = failures.explain(stopped, said, run, staging.staged if staging else {})
        last = [f" (it had logged: {each.text[:300]})" for each in logged if each.level in ("error", "critical")][-1:]
        message = _without_stage(failure.message + "".join(last), run)
        return replace(outcome, failure=replace(failure, message=message))
    if run.modules and not generated:
        return replace(outcome, failure=Failure.of(run.fortran.error("PSyclone wrote no output")))

    fortran = {name: readable(decode(data)) for name, data in generated.items() if "/" not in name}
    line_maps = lines.maps(readable(decode(run.fortran.text)), fortran) if fortran else {}
    notes = [*journal.current.notes, *(staging.notes if staging else []), *_remarks(run, survey, inputs, fortran)]
    record = replace(
        run.record,
        psyclone=__VERSION__,
        transformations=tuple(journal.current.transformations),
        code_blocks=tuple(survey.code_blocks),
        unresolved_imports=tuple(sorted(survey.unresolved_imports() | (staging.missing() if staging else set()))),
        modules=staging.seen() if staging else (),
        printed=_printed(stdout, stderr, logged),
        logged=tuple(logged),
        notes=(*run.record.notes, *notes),
        generated=tuple(fortran),
        line_maps=line_maps,
        kernel_lines=lines.kernel_lines(fortran),
        origins=run.fortran.origins,
    )
    return replace(outcome, record=_relative(record, run, world))


def _status(stopped: BaseException | None) -> int:
    """The exit status that Python would give for this exception, printing what it would print."""
    if not isinstance(stopped, SystemExit):
        if stopped:
            traceback.print_exception(stopped)
        return int(stopped is not None)
    if stopped.code is None or isinstance(stopped.code, int):
        return stopped.code or 0
    print(stopped.code, file=sys.stderr)
    return 1


def _collect(directory: str) -> dict[str, bytes]:
    paths = sorted(os.path.join(parent, name) for parent, _, names in os.walk(directory) for name in names)
    return {os.path.relpath(path, directory): files.read(path) for path in paths}


def _head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(50 * output.MAX_CHARACTERS)


def _printed(stdout: bytes, stderr: bytes, logged: list[Message]) -> str:
    text = output.plain(stderr.decode(errors="replace"))
    for message in logged:  # logging's default handler prints these too
        text = text.replace(f"{message.level.upper()}:root:{message.text}\n", "", 1)
    return output.plain(stdout.decode(errors="replace") + text)


def _remarks(run: Invocation, survey: Survey, inputs: Inputs, fortran: dict[str, str]) -> list[Message]:
    remarks = [Message("note", notice) for notice in features.notices(run.record.mode)]
    if run.record.mode == "psykal" and not journal.current.locator.invokes and features.INVOKES.fits():
        remarks.append(Message("note", "the algorithm has no invoke, so there is no PSy layer"))
    elif survey.script_loaded and not survey.script_ran:
        remarks.append(Message("note", "the script's FILES_TO_SKIP lists this file, so it was copied"))
    elif survey.script_loaded and not survey.script_changed:
        applied = any(each.outcome == "applied" and each.script for each in journal.current.transformations)
        if not applied:
            remarks.append(Message("note" if run.context.shared else "warning", "the script changed nothing"))
    if inputs.written:
        names = ", ".join(sorted(set(inputs.written))[:5])
        remarks.append(Message("note", f"the run wrote {names}, which a result from the cache does not write again"))
    if "changed during the run" not in inputs.unrepeatable and inputs.unrepeatable:
        remarks.append(Message("warning", f"always rerun: {inputs.unrepeatable}"))
    return remarks


def _without_stage(text: str, run: Invocation) -> str:
    text = text.replace(run.input, os.path.basename(run.input))
    return text.replace(f"{run.stage}/modules/", "").replace(f"{run.stage}/out/", "").replace(run.stage, "")


def _relative(record: Record, run: Invocation, world: World) -> Record:
    def text(value: str) -> str:
        return world.places.shorten(_without_stage(value, run))

    def place(at: Place | None) -> Place | None:
        return at and Place(record.script if at.file == run.script and record.script else text(at.file), at.line)

    def entries(given: tuple[Any, ...], field: str) -> tuple[Any, ...]:
        return tuple(replace(each, script=place(each.script), **{field: text(getattr(each, field))}) for each in given)

    return replace(
        record,
        transformations=entries(record.transformations, "reason"),
        logged=entries(record.logged, "text"),
        notes=entries(record.notes, "text"),
        printed=text(record.printed),
    )
