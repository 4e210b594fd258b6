"""The child-process step of an adjoint job: patch the kernel, run PSyAD, and patch its output."""

import difflib
import os
import re
from array import array
from dataclasses import replace

from psybuild import files
from psybuild.build.planning.adjoints import patches_of
from psybuild.build.planning.job import Job
from psybuild.build.steps.patches import patched
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.encoding import decodable
from psybuild.cache.facts import Fact
from psybuild.engine import command
from psybuild.engine.invocation import Fortran, Invocation, Outcome
from psybuild.errors import PsybuildError
from psybuild.fortran.lexing.skim import statements_in
from psybuild.fortran.parsing.expression_parser import TOKEN
from psybuild.fortran.parsing.lenient import bare
from psybuild.records.origins import Origins
from psybuild.records.record import Message
from psybuild.toolchain.preprocess import preprocess

_DEFAULT_REAL = re.compile(r"(?:\d+\.\d*|\.\d+)(?:e[-+]?\d+)?")


def differentiate(workspace: Workspace, job: Job, given: Invocation) -> Outcome:
    patches = patches_of(workspace.plan.site, job)
    facts: list[Fact] = []
    warnings: list[str] = []
    if "kernel" in patches:
        source = files.read(job.path)
        text, warnings = patched(source, job.name, patches["kernel"], given.stage)
        fortran = _preprocessed(workspace, job, text, _old_lines(source, text), given.stage, facts)
        path = f"{given.stage}/{os.path.basename(job.input)}"
        files.write_atomically(path, fortran.text)
        given = replace(given, arguments=(*given.arguments[:-1], path), input=path, fortran=fortran)
    outcome = command.transform(given, workspace.world)
    if outcome.record is None:
        return outcome

    content = {}
    maps = {}
    for name, data in outcome.files.items():
        what = "adjoint" if name == os.path.basename(job.fortran[0]) else "harness"
        new_name = os.path.basename(job.test) if job.test and what == "harness" else name
        content[new_name] = data
        lines = outcome.record.line_maps.get(name, ())
        if what in patches:
            content[new_name], more = patched(data, name, patches[what], given.stage)
            warnings += more
            old = _old_lines(data, content[new_name])
            lines = tuple(lines[line - 1] if 0 < line <= len(lines) else 0 for line in old)
        maps[new_name] = lines
    if rounded := _lost_kinds(given.fortran.text, content[os.path.basename(job.fortran[0])]):
        advice = "give the constants names in the kernel, or patch the adjoint"
        warnings.append(f"PSyAD wrote {', '.join(rounded)} with no kind, so in single precision; {advice}")
    notes = [Message("note", f"{os.path.basename(path)} patches the {what}") for what, path in patches.items()]
    notes += [Message("warning", text) for text in warnings]
    record = replace(outcome.record, generated=tuple(content), line_maps=maps, notes=(*outcome.record.notes, *notes))
    return replace(outcome, files=content, record=record, facts=outcome.facts + facts)


def _lost_kinds(linear: bytes, adjoint: bytes) -> list[str]:
    """The adjoint's new default-real literals that single precision cannot hold exactly.

    PSyAD multiplies expressions out through SymPy, which drops the kinds of literals.
    """

    def inexact(text: bytes) -> dict[float, str]:
        codes = (code for _, code in statements_in(text) if not bare(code).startswith("format("))
        literals = [token for code in codes for token in TOKEN.findall(code) if _DEFAULT_REAL.fullmatch(token)]
        return {float(each): each for each in literals if array("f", [float(each)])[0] != float(each)}

    own = inexact(linear)
    return [text for value, text in inexact(adjoint).items() if value not in own]


def _preprocessed(
    workspace: Workspace, job: Job, text: bytes, old: list[int], stage: str, facts: list[Fact]
) -> Fortran:
    """Preprocess the patched source, mapping its lines to the user's file. An added line maps to the one before it."""
    root = f"{stage}/source"
    world = workspace.world
    files.write_atomically(f"{root}/{job.name}", text)
    beside = replace(job.source, flags=(f"-I{os.path.dirname(job.path)}", *job.source.flags))

    def consult(path: str) -> None:
        if not files.is_within(path, stage):
            facts.append(("file", world.places.portable(path), world.look("file", path)))

    def original(file: str, line: int) -> tuple[str, int]:
        if file == job.name:
            return file, max(old[:line], default=1) or 1
        return os.path.relpath(os.path.join(root, file), job.source.root), line

    try:
        result = preprocess(
            workspace.plan.toolchain, f"{root}/{job.name}", root, workspace.plan.flags_for(beside), consult
        )
    except PsybuildError as error:
        file, line = original(os.path.relpath(error.file or job.path, root), error.line or 1)
        path = os.path.normpath(os.path.join(job.source.root, file))
        raise PsybuildError(f"once patched: {error.message}", path, error.line and line) from None
    places = map(result.origins.place, range(1, result.text.count(b"\n") + 1))
    runs = tuple((index, *original(place.file, place.line)) for index, place in enumerate(places, 1) if place)
    return decodable(Fortran(result.text, Origins(runs), job.source.root), result.fixed)


def _old_lines(before: bytes, after: bytes) -> list[int]:
    """For each line after a patch, its number before, or 0."""
    new = after.splitlines()
    old = [0] * len(new)
    for source, target, size in difflib.SequenceMatcher(None, before.splitlines(), new, False).get_matching_blocks():
        old[target : target + size] = range(source + 1, source + size + 1)
    return old
