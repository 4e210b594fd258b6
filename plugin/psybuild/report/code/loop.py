"""A loop of a text, with its directives and what they make of it."""

from dataclasses import dataclass, field

from psybuild.program.scopes.names import Scope
from psybuild.report.code import directives
from psybuild.report.code.directives import Applied


@dataclass(eq=False)
class Loop:
    """A `do` loop, or a statement that is one to the compiler."""

    start: int  # indices of its first and last statements
    stop: int
    kind: str  # do | while | concurrent | array
    variable: str
    scope: Scope
    parent: "Loop | None"
    own: Applied | None = None
    regions: tuple[Applied, ...] = ()
    parallel: str = "serial"
    collapsed: bool = False  # into its parent
    children: list["Loop"] = field(default_factory=list)

    @property
    def routine(self) -> str:
        return self.scope.unit.name if self.scope.unit.is_routine else ""

    def ancestors(self) -> list["Loop"]:
        found = []
        loop = self.parent
        while loop:
            found.append(loop)
            loop = loop.parent
        return found

    def nest(self) -> list["Loop"]:
        """Itself and all the loops inside it."""
        found = [self]
        for each in found:
            found += each.children
        return found


def decide_parallelism(loop: Loop) -> None:
    ancestors = loop.ancestors()
    around = [each.directive for each in loop.regions]
    for distance, outer in enumerate(ancestors, 1):
        if outer.own:
            around.append(outer.own.directive)
            loop.collapsed |= loop.kind == "do" and directives.collapsed_loops(outer.own.directive) > distance
    in_parallel_loop = any(each.parallel != "serial" for each in ancestors)
    own = loop.own.directive if loop.own else None
    loop.parallel = directives.parallelism(own, around, loop.kind == "array", in_parallel_loop)
