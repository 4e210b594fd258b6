"""Explaining why a job's last result is out of date."""

from psybuild.build.lookup.commands import LINES, RULES, SOURCE
from psybuild.build.planning.job import Job
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.whole_program import KIND
from psybuild.cache.facts import Fact
from psybuild.errors import PsybuildError

_READABLE = ("the site", "the compiler", "the choice of script", "PSyclone's options", "PSyAD's options", "its switch")


def why_stale(workspace: Workspace, job: Job, key: list[Fact]) -> str | None:
    built = workspace.state.built.get(job.base)
    if built is None or not built.key:
        return "its last run did not succeed" if built and built.why else "it had not been built in this directory"
    if key != built.key:
        return _key_change(workspace, job, built.key, key)
    if built.unrepeatable:
        return built.unrepeatable
    if broken := workspace.world.first_broken(built.facts):
        return workspace.world.describe_change(broken) + _behind(workspace, broken)
    damaged = workspace.first_damaged(built)
    return damaged and f"its output {damaged} was edited or removed"


def _key_change(workspace: Workspace, job: Job, old: list[Fact], new: list[Fact]) -> str:
    before = {subject: value for _, subject, value in old}
    subject, value = next(((s, v) for _, s, v in new if before.get(s) != v), ("its mode", ""))
    if subject in (SOURCE, LINES):
        return workspace.texts.reasons.get(job.path) or f"{subject} of {job.path} changed"
    if subject == "the script":
        return f"the script {job.choice.path} changed"
    if subject == RULES:
        return f"a rule that can match it changed, in {job.script} or a file that it includes"
    if subject in _READABLE:
        was, now = (text.replace("{site}/", "") or "none" for text in (before.get(subject, ""), value))
        return f"{subject} changed from {was} to {now}"
    config = workspace.plan.site.settings.config
    return f"{subject} ({config or 'psyclone.cfg'}) changed" if "configuration" in subject else f"{subject} changed"


def _behind(workspace: Workspace, fact: Fact) -> str:
    """ " (path)" for the source of a changed kernel, module or summary, or "" if there is none."""
    kind, name, _ = fact
    try:
        find = {"kernel": workspace.library.find_kernel, "module": workspace.library.find_module}.get(kind)
        source = workspace.program.file_behind(name) if kind == KIND else find and find(name)
    except PsybuildError:
        return ""
    return f" ({workspace.texts.reasons.get(source.path) or source.path})" if source else ""
