"""From PSyIR nodes to the lines that the user wrote."""

from dataclasses import dataclass, field
from typing import Any

from psyclone.psyir.nodes import CodeBlock, Container, Loop, Node, Routine, Schedule

from psybuild.engine.hooks import features
from psybuild.engine.hooks.probing import class_or_none
from psybuild.records.origins import Origins
from psybuild.records.record import Target

Span = tuple[int, int]
InvokeSchedule, Kern, HaloExchange = map(class_or_none, (features.INVOKE, features.KERNEL, features.EXCHANGE))


@dataclass
class Locator:
    origins: Origins = field(default_factory=Origins)
    # Preprocessed lines of each `call invoke`, in the order of the PSy layer's routines.
    invokes: list[Span] = field(default_factory=list)

    def targets(self, nodes: Any) -> tuple[Target, ...]:
        """Describe a node, or the nodes in a list. Anything else is no target."""
        if isinstance(nodes, list | tuple):
            return tuple(target for node in nodes for target in self.targets(node))
        return (self.target(nodes),) if isinstance(nodes, Node) else ()

    def target(self, node: Any) -> Target:
        with features.PLACES.guarded():
            return self._target(node)
        return Target(type(node).__name__)

    def _target(self, node: Any) -> Target:
        routine = node.ancestor(Routine, include_self=True)
        layer = isinstance(routine, InvokeSchedule)
        span = self.invoke_span(routine) if layer else node_span(node) if features.PLACES.fits() else None
        first, last = (self.origins.place(line) for line in span or (0, 0))
        return Target(
            kind="Loop" if isinstance(node, Loop) else "CodeBlock" if isinstance(node, CodeBlock) else _kind(node),
            routine=routine.name.lower() if routine else "",
            file=first.file if first else "",
            line=first.line if first else 0,
            end_line=last.line if first and last and last.file == first.file else first.line if first else 0,
            variable=_variable(node),
            kernels=tuple(kernel.name.lower() for kernel in node.walk(Kern)) if layer else (),
        )

    def invoke_span(self, node: Any) -> Span | None:
        invoke = getattr(node.ancestor(InvokeSchedule, include_self=True), "invoke", None)
        order = [id(other) for other in invoke.invokes.invoke_list] if invoke and invoke.invokes else []
        index = order.index(id(invoke)) if id(invoke) in order else len(self.invokes)
        return self.invokes[index] if index < len(self.invokes) else None


def _kind(node: Any) -> str:
    return "Routine" if isinstance(node, Routine) else type(node).__name__


def _variable(node: Any) -> str:
    if isinstance(node, HaloExchange):
        return str(node.field.name).lower()
    try:
        return str(node.variable.name).lower() if isinstance(node, Loop) else ""
    except Exception:  # a PSy layer's loop may have no variable yet, and each release says so differently
        return ""


def node_span(node: Any) -> Span | None:
    """The preprocessed lines of a node. One made by a transformation takes those of its content, or its parent's."""
    while node is not None:
        span = _span_below(node)
        if span or isinstance(node, Routine | Container):
            return span
        node = node.parent
    return None


def _span_below(node: Any) -> Span | None:
    trees = node.parse_tree_nodes if isinstance(node, CodeBlock) else [node._ast]  # a kernel's `ast` would parse it
    own = None if type(node) is Schedule else _cover([tree_span(tree) for tree in trees])
    return own or _cover([_span_below(child) for child in node.children])


def tree_span(tree: Any) -> Span | None:
    """Lines of an fparser node, without the comments that fparser puts at the head of a construct."""
    if content := getattr(tree, "content", None):
        code = [child for child in content if type(child).__name__ not in ("Comment", "Directive")] or content
        return _cover([tree_span(code[0]), tree_span(code[-1])])
    while tree is not None:
        if item := getattr(tree, "item", None):
            return item.span[0], item.span[1]
        tree = getattr(tree, "parent", None)
    return None


def _cover(spans: list[Span | None]) -> Span | None:
    known = [span for span in spans if span]
    return (min(first for first, _ in known), max(last for _, last in known)) if known else None
