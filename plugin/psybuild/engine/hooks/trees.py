"""Keeping the trees that PSyclone reads and writes, for the map of lines. Only references are kept."""

import functools
from typing import Any

from psybuild.engine.hooks import features
from psybuild.engine.hooks.probing import find, patch

CALL_SITE = "_psybuild_call_site"


class TreesSeen:
    """Make one before PSyclone runs, in a process that handles only one file."""

    def __init__(self) -> None:
        self.read: list[Any] = []  # parse trees
        self.written: list[tuple[Any, str]] = []  # PSyIR, with its text
        self.algorithm: Any = None  # a parse tree, where PSyclone still rewrites an algorithm in that form
        self.kernels: set[str] = set()
        if features.LINES.fits():
            features.LINES.after(features.READ_TREE, lambda _, *given: self.read.extend(given[1:2]))
            features.LINES.after(features.WRITE_FILE, lambda text, _, node: self.written.append((node, text)))
        if features.KERNEL_LINES.fits():
            features.KERNEL_LINES.after(features.LOWER_KERNEL, lambda _, call: self.kernels.add(call.name.lower()))
        if features.ALGORITHM_LINES.fits():
            features.ALGORITHM_LINES.after(features.REWRITE_ALGORITHM, self._rewriting)
        if features.INLINED_LINES.fits():
            _remember_call_sites()

    def _rewriting(self, result: None, rewriter: Any, tree: Any, *others: Any) -> None:
        self.algorithm = tree


def _remember_call_sites() -> None:
    """Patch inlining to tag each new statement with its call, as code from another file has no line in this one."""
    apply = find(features.INLINE)

    @functools.wraps(apply)
    def observed(self: Any, node: Any, *arguments: Any, **keywords: Any) -> Any:
        statement = node
        while getattr(statement, "parent", None) is not None and not hasattr(statement.parent, "symbol_table"):
            statement = statement.parent
        block = getattr(statement, "parent", None)
        before = [] if block is None else list(block.children)
        result = apply(self, node, *arguments, **keywords)
        with features.INLINED_LINES.guarded():
            for child in block.children if block is not None else ():
                if not any(child is old for old in before):
                    setattr(child, CALL_SITE, (statement.ast, getattr(statement, CALL_SITE, None)))
        return result

    patch(features.INLINE, observed)
