"""The flags that keep off the stack what the site's flag would put there, and what no added line can move.

Only the finished analysis knows whether any are needed, so CMake and Meson are given a file of flags to read.
"""

from psybuild.build.planning.plan import Plan
from psybuild.build.workspace.directory import Workspace
from psybuild.toolchain.words import LATE_FLAGS


def may_need_stack_flags(plan: Plan) -> bool:
    is_ours = plan.site_flags.quiet or plan.site.ready_made_flags
    return bool(is_ours and plan.toolchain.family.static_limit_flag) and any(job.rules for job in plan.jobs)


def stack_flags(workspace: Workspace) -> tuple[str, ...]:
    plan = workspace.plan
    if not may_need_stack_flags(plan):
        return ()
    limit = workspace.program.memo.value("stack-limit ")
    flags: tuple[str, ...] = (plan.toolchain.family.static_limit_flag.format(limit),) if limit else ()
    given = [plan.flags_for(source) for source in plan.sources if source.listed]
    # gfortran warns of any such limit beside -fopenmp, and has no option to silence that alone.
    if any("-Werror" in each.words and (limit or each.storage.is_limit_given) for each in given):
        flags += ("-Wno-error",)
    return flags


def is_stack_at_risk(workspace: Workspace) -> bool:
    """Whether a flag is needed, but none would be safe."""
    return may_need_stack_flags(workspace.plan) and workspace.program.memo.value("stack-limit ") is None


def file_of_flags(out: str) -> str:
    return f"{out}/.psybuild/{LATE_FLAGS}"
