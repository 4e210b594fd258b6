"""Finding a site's unused parts: scripts that never run and list entries that match no file."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from psybuild import files
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.sources import Source, under
from psybuild.errors import did_you_mean
from psybuild.sites.entries import Entries
from psybuild.sites.trees import walk

_DEFINES_TRANS = re.compile(
    rb"^(?:\xef\xbb\xbf)?(?:def +trans *\(|trans *[=:]|from .* import .*\btrans\b)", re.MULTILINE
)


@dataclass(frozen=True)
class Unused:
    subject: str
    message: str
    file: str
    line: int | None = None


def unused(plan: Plan, advise: bool) -> list[Unused]:
    """The unused scripts and entries, judged against the whole project, since one site may serve several targets."""
    plan = replace(plan, sources=project_sources(plan))
    return [*_scripts(plan, advise), *_entries(plan, advise)]


def project_sources(plan: Plan) -> tuple[Source, ...]:
    """The sources of the project's other targets, followed by this build's."""
    roots = (root for root in plan.request.other_roots if root not in plan.roots and os.path.isdir(root))
    return (*(source for root in roots for source in under(root, None, listed=False)), *plan.sources)


def _scripts(plan: Plan, advise: bool) -> Iterator[Unused]:
    decisions = {source: plan.selection.decide(source.name, source.path) for source in plan.sources}
    chosen = {choice.path for mode, choice in decisions.values() if mode} | {job.choice.path for job in plan.jobs}
    by_name = {source.name.rpartition(".")[0]: source for source in plan.sources}
    site = plan.site.directories[0]  # base sites are skipped, as other sites use them too
    scripts = [
        (mode, prefix + name)
        for mode in ("transmute", "psykal")
        if os.path.isdir(f"{site}/{mode}")
        for prefix, names in walk(f"{site}/{mode}")
        for name in names
    ]
    # A script that others link to does run.
    running = {os.path.realpath(path) for path in chosen if path}
    for mode, name in scripts:
        path = f"{site}/{mode}/{name}"
        bare, _, suffix = name.rpartition(".")
        directory, _, stem = bare.rpartition("/")
        if path in chosen or suffix.lower() not in ("py", "yaml", "yml") or name in ("global.py", "global.yaml"):
            continue
        if not os.path.exists(path):
            reason = f"it is a link to {os.readlink(path)}, which leads nowhere"
        elif bare not in by_name and (
            _is_helper(path) or (not os.path.islink(path) and os.path.realpath(path) in running)
        ):
            continue
        elif suffix not in ("py", "yaml"):
            reason = "scripts end in .py or .yaml"
        elif stem == "global":
            reason = f"a global script counts only directly in {mode}/"
        elif stem == "local" and mode == "psykal":
            reason = "PSyKAl mode has no local scripts"
        elif stem == "local":
            directories = {os.path.dirname(each) for each in by_name}
            reason = f"no transformed file in '{directory or '.'}' lacks a script of its own"
            if directory not in directories:
                reason = f"no source is in '{directory or '.'}'" + _advice(directory, directories, advise)
        elif bare in by_name:
            actual, choice = decisions[by_name[bare]]
            why = f"it goes through {actual} mode" if actual and actual != mode else choice.reason
            reason = f"{by_name[bare].name} does not get it: {why}"
        elif (unsuffixed := re.sub(r"(?i)\.(f\d*|for|ftn|fpp|xu?90)$", "", bare)) in by_name:
            meant = f"{os.path.basename(unsuffixed)}.{suffix}"
            reason = f"a script is named after its source without the suffix, so call this one {meant}"
        else:
            stem = os.path.basename(unsuffixed)
            moved = [each for each in by_name if each.rpartition("/")[2] == stem]
            advice = f"; did you mean '{moved[0]}'?" if moved else _advice(bare, by_name, advise)
            where = f"'{directory}'" if directory else "the top directory"
            reason = (
                f"no source in {where} is named '{stem}'{advice}" if moved else f"no source is named '{bare}'{advice}"
            )
        yield Unused(f"{mode}/{name}", f"this script never runs: {reason}", path)


def _is_helper(path: str) -> bool:
    """Whether a file is a module that scripts import or a data file, and so not itself a script."""
    text = files.read(path)
    return not (_DEFINES_TRANS.search(text) if path.lower().endswith(".py") else re.search(rb"(?m)\bhints *:", text))


def _entries(plan: Plan, advise: bool) -> Iterator[Unused]:
    selection = plan.selection
    adjoints = Entries(adjoint.entry for adjoint in plan.site.settings.psyad.values())
    for entries in (selection.include, selection.exclude, selection.no_script, adjoints):
        matched = {entry.text for source in plan.sources for entry in entries.matching(source.name, source.path)}
        for entry in {
            entry.text: entry for entry in reversed(entries.all) if entry.text not in matched
        }.values().__reversed__():
            text = entry.text.removeprefix("**/")
            known = [source.name if "/" in text or "." in text else source.stem for source in plan.sources]
            known += {os.path.dirname(source.name) + "/" for source in plan.sources}
            yield Unused(text, f"'{text}' matches no source{_advice(text, known, advise)}", entry.file, entry.line)


def _advice(word: str, known: Iterable[str], advise: bool) -> str:
    return did_you_mean(word, known) if advise else ""
