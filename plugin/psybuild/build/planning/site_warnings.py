"""Warnings about a site that does less than its author meant, though the build succeeds."""

import os
import re
from collections.abc import Iterator

from psybuild import files
from psybuild.build.planning.plan import Plan
from psybuild.errors import diagnostic
from psybuild.sites.trees import walk
from psybuild.toolchain.families import KNOWN, UNKNOWN
from psybuild.toolchain.flags import Flags, understand

_NO_CONTENT = re.compile(rb"(?m)\A\xef\xbb\xbf|#.*|^---|^\.\.\.")


def site_warnings(plan: Plan) -> Iterator[str]:
    for path in filter(_is_empty, _hint_files(plan)):
        message = "this hint file is empty, so it asks for nothing; write [] in it if that is meant"
        yield diagnostic("warning", message, files.shown(path))
    if message := _missing_flags(plan):
        yield diagnostic("warning", message)


def _hint_files(plan: Plan) -> list[str]:
    tops = filter(
        os.path.isdir, (f"{site}/{mode}" for site in plan.site.directories for mode in ("transmute", "psykal"))
    )
    return [f"{top}/{prefix}{x}" for top in tops for prefix, names in walk(top) for x in names if x.endswith(".yaml")]


def _is_empty(path: str) -> bool:
    return os.path.isfile(path) and not _NO_CONTENT.sub(b"", files.read(path)).strip()


def _missing_flags(plan: Plan) -> str:
    """A warning if the site enables directives only for other compilers, or has no section for an unknown one."""
    others = plan.site.settings.other_flags
    name = plan.site.name
    if others is None or not plan.jobs:
        return ""
    is_unknown = plan.compiler.family == UNKNOWN.name
    command = os.path.basename(plan.toolchain.command[-1])
    who = f"psybuild does not know the compiler '{command}', so" if is_unknown else f"under {plan.compiler},"
    given = [plan.flags_for(plan.jobs[0].source), understand(plan.compile_flags)]
    if any(_has_directives(understand(others, family)) for family in KNOWN) and not any(map(_has_directives, given)):
        advice = f"add the flag to site.yaml, as 'compilers: {{{plan.compiler.family}: {{flags: [...]}}}}'"
        return f"{who} the site '{name}' gives no flag for OpenMP or OpenACC, and directives will be ignored; {advice}"
    if is_unknown and not plan.compile_flags and not any(map(_has_directives, given)):
        return f"{who} no section of the site '{name}' applies; --compiler names its family"
    return ""


def _has_directives(flags: Flags) -> bool:
    return bool(flags.directives)
