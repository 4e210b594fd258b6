"""Faster PSyIR walks. To choose a directive's clauses, PSyclone walks the whole routine for each use of a variable."""

import sys
from typing import Any

from psyclone.psyir.nodes import Node
from psyclone.psyir.nodes.data_sharing_attribute_mixin import DataSharingAttributeMixin

_walk = Node.walk
_abs_position = Node.abs_position.fget
_number = Node.compute_cached_abs_positions
_infer = DataSharingAttributeMixin.infer_sharing_attributes

# The root of the tree that is read-only while clauses are chosen. Other trees may be copied or built meanwhile.
_still: Any = None
_walks: dict[tuple[Any, int, Any], Any] = {}
_within: dict[int, int] = {}  # positions in the directive, by id


class _OutsideError(Exception):
    """Raised for an access outside the directive's subtree, such as one in a declared array bound."""


def install() -> None:
    Node.walk = walk
    Node.has_descendant = has_descendant
    Node.abs_position = property(abs_position)
    Node.compute_cached_abs_positions = compute_cached_abs_positions
    DataSharingAttributeMixin.infer_sharing_attributes = infer_sharing_attributes


def infer_sharing_attributes(directive: Any) -> Any:
    global _still
    _still = directive.root
    try:
        # PSyclone would number the whole file for each directive, to compare nodes inside it with each other.
        _within.update((id(node), position) for position, node in enumerate(_found(directive, Node)))
        return _infer(directive)
    except _OutsideError:
        _within.clear()
        return _infer(directive)
    finally:
        _still = None
        _walks.clear()
        _within.clear()


def walk(self: Any, my_type: Any, stop_type: Any = None, depth: int | None = None) -> Any:
    """A faster `Node.walk`. PSyclone's version copies a list at every level of the tree."""
    if depth is not None:
        return _walk(self, my_type, stop_type, depth)
    return _found(self, my_type, stop_type) if _still is None or stop_type else _remembered(_found, self, my_type)[:]


def has_descendant(self: Any, descendant_type: Any) -> Any:
    return _holds(self, descendant_type) if _still is None else _remembered(_holds, self, descendant_type)


def _remembered(search: Any, node: Any, wanted: Any) -> Any:
    found = _walks.get((search, id(node), wanted))
    if found is None:
        found = search(node, wanted)
        if node.root is _still:
            _walks[search, id(node), wanted] = found
    return found


def _holds(top: Any, wanted: Any) -> bool:
    level = [top]
    for node in level:
        if isinstance(node, wanted):
            return True
        level += node._children
    return False


def _found(top: Any, wanted: Any, stop_type: Any = None) -> list[Any]:
    found: list[Any] = []
    pending = [top]
    take = pending.pop
    add = pending.extend
    keep = found.append
    while pending:
        node = take()
        if isinstance(node, wanted):
            keep(node)
        children = node._children
        if children and not (stop_type and isinstance(node, stop_type)):
            add(children[::-1])
    return found


def abs_position(self: Any) -> Any:
    if _within and sys._getframe(1).f_code is _infer.__code__:
        if id(self) not in _within:
            raise _OutsideError
        return _within[id(self)]
    root = self
    while root._parent is not None:
        root = root._parent
    return _abs_position(self) if root is self or root._cached_abs_position is None else self._cached_abs_position


def compute_cached_abs_positions(self: Any) -> None:
    if _within and sys._getframe(1).f_code is _infer.__code__:
        return
    root = self.root
    if root._cached_abs_position is not None:
        return
    self._cached_abs_position = None
    position = Node.START_POSITION
    pending = [root]
    take = pending.pop
    add = pending.extend
    while pending:
        node = take()
        node._cached_abs_position = position
        position += 1
        if node._children:
            add(node._children[::-1])
    if self._cached_abs_position is None:  # not yet among its parent's children: let PSyclone raise its error
        root._cached_abs_position = None
        _number(self)
