"""Puts back the user's own lines where a transformation turned out not to be needed."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from psybuild.fortran.tree import Node, Tree


@dataclass(frozen=True, eq=False)
class Replacement:
    old: tuple[Node, ...]
    new: tuple[Node, ...]

    def holds_any(self, keys: Container[int]) -> bool:
        """Whether one of its new lines has one of these keys."""
        return any(line.key in keys for node in self.new for line in node.lines)


def undo(tree: Tree, replacements: Iterable[Replacement]) -> tuple[Tree, list[Replacement]]:
    """Undoes those replacements whose nodes still stand together, unchanged. Returns the tree, and the others."""
    identities = [node.identity for node in tree.nodes]
    positions = {identity: at for at, identity in enumerate(identities)}
    undone: dict[int, Replacement] = {}
    left = []
    for replacement in replacements:
        wanted = [node.identity for node in replacement.new]
        start = positions.get(wanted[0], len(identities))
        if identities[start : start + len(wanted)] == wanted:
            undone[start] = replacement
        else:
            left.append(replacement)
    nodes = list(tree.nodes)
    for start in sorted(undone, reverse=True):
        nodes[start : start + len(undone[start].new)] = undone[start].old
    return Tree(nodes, tree.fixed_form) if undone else tree, left
