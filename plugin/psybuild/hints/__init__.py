"""A site's optimisation, stated as checked values. docs/hints.md is the manual.

from psybuild.hints import at, loops, parallel, plan

trans = plan(at(loops("k"), hints=[parallel()]))
"""

from typing import TYPE_CHECKING

from psybuild.hints.conditions import Condition, compiler, site
from psybuild.hints.kinds import Hint
from psybuild.hints.plans import Plan, plan
from psybuild.hints.rules import Rule, at
from psybuild.hints.scopes import Scope, builtins, invokes, kernels, loops, routines
from psybuild.hints.vocabulary import (
    assume_independent,
    assume_on_device,
    assume_pure,
    assume_safe_codeblocks,
    asynchronous,
    collapse,
    colour,
    directive,
    expand,
    fuse,
    initialise,
    inline,
    interchange,
    offload,
    on_device,
    on_host,
    parallel,
    preserve,
    private,
    profile,
    proven,
    reductions,
    redundant,
    region,
    resolve_imports,
    schedule,
    serial,
    simd,
    split,
    threshold,
    tile,
    vector_length,
)
from psybuild.hints.yaml_file import load

__all__ = [
    "Condition",
    "Hint",
    "Plan",
    "Rule",
    "Scope",
    "assume_independent",
    "assume_on_device",
    "assume_pure",
    "assume_safe_codeblocks",
    "asynchronous",
    "at",
    "builtins",
    "collapse",
    "colour",
    "compiler",
    "directive",
    "expand",
    "fuse",
    "initialise",
    "inline",
    "interchange",
    "invokes",
    "kernels",
    "load",
    "loops",
    "offload",
    "on_device",
    "on_host",
    "parallel",
    "plan",
    "preserve",
    "private",
    "profile",
    "proven",
    "reductions",
    "redundant",
    "region",
    "resolve_imports",
    "routines",
    "schedule",
    "serial",
    "simd",
    "site",
    "split",
    "threshold",
    "tile",
    "vector_length",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name):
        from psybuild.hints.places import missing_name

        raise missing_name(name, __all__)
