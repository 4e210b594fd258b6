"""Walking the PSyIR. To choose one directive's clauses, PSyclone walks the whole routine for each use of a variable."""

from typing import Any

from psyclone.psyir.nodes import Node
from psyclone.psyir.nodes.data_sharing_attribute_mixin import DataSharingAttributeMixin

_walk, _has_descendant, _abs_position = Node.walk, Node.has_descendant, Node.abs_position.fget
_number, _infer = Node.compute_cached_abs_positions, DataSharingAttributeMixin.infer_sharing_attributes

# While clauses are chosen, the tree with this root is only read. Other trees may be copied or built meanwhile.
_still: Any = None
_walks: dict[tuple[int, Any], list[Any]] = {}


def install() -> None:
    Node.walk, Node.has_descendant, Node.abs_position = walk, has_descendant, property(abs_position)
    Node.compute_cached_abs_positions = compute_cached_abs_positions
    DataSharingAttributeMixin.infer_sharing_attributes = infer_sharing_attributes


def infer_sharing_attributes(directive: Any) -> Any:
    global _still
    _still = directive.root
    try:
        return _infer(directive)
    finally:
        _still = None
        _walks.clear()


def walk(self: Any, my_type: Any, stop_type: Any = None, depth: int | None = None) -> Any:
    """PSyclone's copies a list at every level of the tree."""
    if depth is not None:
        return _walk(self, my_type, stop_type, depth)
    return _found(self, my_type, stop_type) if _still is None or stop_type else _remembered(self, my_type)[:]


def has_descendant(self: Any, descendant_type: Any) -> Any:
    return _has_descendant(self, descendant_type) if _still is None else bool(_remembered(self, descendant_type))


def _remembered(node: Any, wanted: Any) -> list[Any]:
    found = _walks.get((id(node), wanted))
    if found is None:
        found = _found(node, wanted, None)
        if node.root is _still:
            _walks[id(node), wanted] = found
    return found


def _found(top: Any, wanted: Any, stop_type: Any) -> list[Any]:
    found: list[Any] = []
    pending = [top]
    take, add, keep = pending.pop, pending.extend, found.append
    while pending:
        node = take()
        if isinstance(node, wanted):
            keep(node)
        children = node._children
        if children and not (stop_type and isinstance(node, stop_type)):
            add(children[::-1])
    return found


def abs_position(self: Any) -> Any:
    root = self
    while root._parent is not None:
        root = root._parent
    return _abs_position(self) if root is self or root._cached_abs_position is None else self._cached_abs_position


def compute_cached_abs_positions(self: Any) -> None:
    root = self.root
    if root._cached_abs_position is not None:
        return
    self._cached_abs_position, position, pending = None, Node.START_POSITION, [root]
    take, add = pending.pop, pending.extend
    while pending:
        node = take()
        node._cached_abs_position = position
        position += 1
        if node._children:
            add(node._children[::-1])
    if self._cached_abs_position is None:  # its parent does not hold it yet, for which PSyclone has an error
        root._cached_abs_position = None
        _number(self)
