"""Loading hint files without running them, to find their mistakes. Call only in a child."""

import os
import runpy
import sys
from collections.abc import Callable
from contextlib import suppress

from psybuild import script
from psybuild.errors import UsageError
from psybuild.hints import Plan, load
from psybuild.script import Context


def check_plans(
    scripts: dict[str, Context], python_path: Callable[[str], tuple[str, ...]], environment: dict[str, str]
) -> None:
    os.environ.update(environment)
    sys.dont_write_bytecode = True
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    path = list(sys.path)
    for file, context in scripts.items():
        own = [os.path.dirname(file), *python_path(context.mode)]
        sys.path[:] = [*own, *path]
        script._enter(context, None)
        before = set(sys.modules)
        plan = _load(file)
        if isinstance(plan, Plan):
            plan.check(context.mode)
        # Unload this script's helpers, as another directory's may have the same names.
        for name in sys.modules.keys() - before:
            with suppress(AttributeError, TypeError):
                if str(sys.modules[name].__file__).startswith(tuple(own)):
                    del sys.modules[name]


def _load(file: str) -> object:
    try:
        return load(file) if file.endswith(".yaml") else runpy.run_path(file, run_name="script").get("trans")
    except UsageError as error:
        raise UsageError(error.message, error.file or file, error.line) from None
    except (Exception, SystemExit):  # no fault of the hints: the file's own run reports it
        return None
