"""What a build leaves for others to read: `psybuild.json`, the depfile and the closing lines."""

import json
import os
from collections import Counter
from dataclasses import replace

from psybuild import files
from psybuild.build.output.progress import Progress
from psybuild.build.output.stack_flags import is_stack_at_risk
from psybuild.build.planning.job import Job
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.site_warnings import site_warnings
from psybuild.build.planning.sources import Source
from psybuild.build.planning.unused import unused
from psybuild.build.steps.verification import identity
from psybuild.build.workspace.directory import PRIVATE, Workspace
from psybuild.errors import counted, diagnostic, some
from psybuild.sites.entries import Entries, Entry
from psybuild.toolchain.flags import is_fixed_form

SUMMARY = "psybuild.json"
REQUEST = f"{PRIVATE}/request.json"
_STATUSES = ("transformed", "cached", "up-to-date", "failed")


def write_summary(workspace: Workspace, jobs: list[Job], statuses: dict[str, str], has_front: bool) -> None:
    plan = workspace.plan
    roots = [*plan.roots, *([plan.out] if any(job.is_harness for job in jobs) else [])]
    entries = []
    for job in jobs:
        owned = workspace.state.built[job.base].outputs
        outputs = [name for name in owned if name not in (job.input, job.record) and not name.endswith(".rejected")]
        entries.append(
            {
                "source": job.name,
                "mode": job.mode,
                "script": job.choice.name,
                "status": statuses[job.base],
                "outputs": outputs,
                "root": roots.index(job.source.root),
                "record": job.record if job.record in owned else None,
                "enabled": plan.flags_for(job.source).directives,
                **_dormancy(workspace, job.source),
            }
        )
    transformed = {job.path for job in plan.jobs if job.mode != "psyad"}
    others = [source for source in plan.sources if source.listed and source.path not in transformed]
    summary = {
        "format": 1,
        "site": plan.site.directories[0],
        "parent_sites": plan.site.directories[1:],
        "roots": roots,
        "compiler": {**vars(plan.compiler), "command": plan.toolchain.command},
        "flags": (*plan.flags, *workspace.stack_flags),
        "files": entries,
        "other_form": [source.name for source in plan.sources if source.listed and _has_other_form(plan, source)],
        "untransformed": [_untransformed(workspace, each, roots.index(each.root)) for each in others],
        # Whether `enabled` reflects all the compile flags. `psybuild build` may be given only the macros.
        "all_flags": has_front
        or any(not flag.startswith(("-D", "-U", "-I")) for flag in plan.request.flags if flag.startswith("-")),
    }
    workspace.write(SUMMARY, json.dumps(summary).replace('{"source"', '\n {"source"').encode() + b"\n")


def _untransformed(workspace: Workspace, source: Source, root: int) -> dict[str, object]:
    entry = {"source": source.name, "root": root, "enabled": workspace.plan.flags_for(source).directives}
    if source.path in workspace.copies:
        entry["copy"] = workspace.copies[source.path]
    return entry | _dormancy(workspace, source)


def _dormancy(workspace: Workspace, source: Source) -> dict[str, bool]:
    text = workspace.texts.remembered(source)
    return {"dormant": True} if text and text.dormant else {}


def _has_other_form(plan: Plan, source: Source) -> bool:
    """Whether the source form differs from the usual one for its suffix, as `.ftn` does under Cray's compiler."""
    return plan.flags_for(source).is_fixed(source.path) != is_fixed_form(source.path)


def tell_the_search(workspace: Workspace, jobs: list[Job], statuses: dict[str, str]) -> None:
    """Report the build's inputs and results to the `bisect`, `measure` or `tune` that is running it."""
    from psybuild.build.output.steering import FileResult, TreeResult, tell_of_file, tell_of_tree
    from psybuild.sites.trees import walk

    plan = workspace.plan
    out = workspace.plan.out
    inputs = {
        *(source.path for source in plan.sources),
        *plan.settings_files,
        *(x for job in jobs for x in job.hint_files),
    }
    inputs |= {path for text in workspace.texts.current.values() for path in text.inputs}
    for site in plan.site.directories:
        inputs |= {f"{site}/{x}{name}" for x, names in walk(site) for name in names if name.endswith((".py", ".yaml"))}
    tell_of_tree(
        TreeResult(out, plan.site.directories[0], tuple(sorted(x for x in inputs if not files.is_within(x, out))))
    )
    for job in jobs:
        if job.mode != "psyad" and not job.is_harness:
            record = None if statuses[job.base] == "failed" else files.read(f"{out}/{job.record}")
            names = [name for name in job.fortran if name in workspace.state.built[job.base].outputs]
            seen = FileResult(job.name, job.path, job.source.root, job.mode, job.choice.path)
            tell_of_file(seen, record, [files.read(f"{out}/{name}") for name in names])


def write_request(workspace: Workspace) -> None:
    """Save the request, so that `explain` and the report can make the same plan later."""
    plan = workspace.plan
    request = replace(plan.request, fc=plan.toolchain.command, site=plan.site.directories[0], foreground=None)
    workspace.write(REQUEST, json.dumps({"directory": os.getcwd(), "request": vars(request)}).encode())


def show_closing_lines(
    workspace: Workspace, jobs: list[Job], progress: Progress, removed: int, has_front: bool
) -> None:
    plan = workspace.plan
    built = [workspace.state.built[job.base] for job in jobs]
    counts = Counter(progress.statuses.values())
    did_work = removed or counts["up-to-date"] < len(jobs) or not jobs
    if did_work and (idle := unused(plan, advise=False)):
        names = some([each.subject for each in idle])
        progress.warn(diagnostic("warning", f"no file uses the site's {names}; psybuild check says why"))
    if did_work and workspace.stack_flags and not has_front:
        needed = " ".join(workspace.stack_flags)
        progress.warn(f"psybuild: note: compile with {needed} too, or the site's flag may overflow the stack")
    if did_work and not counts["failed"] and is_stack_at_risk(workspace):
        message = (
            "the site's flag may put large arrays on the stack, and the size of one that threads need is not known"
        )
        progress.warn(diagnostic("warning", f"{message}; run with a larger 'ulimit -s'"))
    for warning in site_warnings(plan) if did_work else ():
        progress.warn(warning)
    if plan.verify != "off" and len(jobs) == len(plan.jobs) and not counts["failed"]:
        used = {waiver for each in built for waiver in each.waivers}
        for waiver in plan.site.settings.waive:
            entry = waiver.entry
            if identity(waiver) not in used and (plan.request.files is None or _is_ours(workspace, waiver.entry)):
                progress.warn(
                    diagnostic("warning", "this waiver matches no finding", files.shown(entry.file), entry.line)
                )
    parts = [f"{counts[status]} {status.replace('-', ' ')}" for status in _STATUSES if counts[status]]
    if removed:
        parts.append(f"{removed} removed")
    if violations := sum(each.violations for each in built):
        parts.append(counted(violations, "verifier violation"))
    progress.say(f"psybuild: {', '.join(parts) or 'no file to transform'} (site {plan.site.name}, {plan.compiler})")


def _is_ours(workspace: Workspace, entry: Entry) -> bool:
    """Whether this target should warn of an unused waiver. With a shared site, it may be for another target's file."""
    entries = Entries([entry])
    matching = [source for source in workspace.plan.sources if entries.matching(source.name, source.path)]
    return not matching or any(source.listed for source in matching)
