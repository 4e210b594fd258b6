"""Stopping a script after its first K transformations, with a tree that is right as far as it goes.

A parallel region and the work-sharing in it are made by separate transformations, in either order. Half of that
is no smaller optimisation: it is a race, or Fortran that PSyclone refuses to write.
"""

from typing import Any

from psyclone.psyir import nodes

from psybuild.engine.hooks import features
from psybuild.engine.hooks.probing import class_or_none

_REGIONS, _SHARING = (tuple(map(class_or_none, needs)) for needs in (features.REGIONS, features.SHARING))
_TEAMS = (*_REGIONS, *map(class_or_none, features.TEAMS))


class StopScript(BaseException):
    """Ends a script that has applied as many transformations as `first:K` allows."""


def completes_a_region(target: Any) -> bool:
    return isinstance(target, nodes.Node) and bool(target.ancestor(_REGIONS)) and not target.ancestor(_SHARING)


def drop_halves(psyir: Any) -> None:
    """Remove each parallel region with no work-sharing in it, and each work-sharing directive outside a region."""
    for directive in psyir.root.walk((*_REGIONS, *_SHARING)):
        if isinstance(directive, _SHARING):
            whole = directive.ancestor(_TEAMS, include_self=True)
        else:
            whole = directive.walk(_SHARING)
        if not whole:
            siblings = directive.parent.children
            position = directive.position
            for statement in reversed(directive.detach().dir_body.pop_all_children()):
                siblings.insert(position, statement)
