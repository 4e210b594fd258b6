"""Looking at the tree before and after the script: CodeBlocks, imports, and whether anything changed."""

from collections.abc import Callable
from typing import Any

from fparser.two import Fortran2003
from fparser.two.utils import walk
from psyclone.psyir.nodes import CodeBlock, Container, Node

from psybuild.engine.hooks import features, journal
from psybuild.engine.hooks.early_stop import StopScript, drop_halves
from psybuild.engine.hooks.probing import class_or_none, find, patch
from psybuild.engine.hooks.targets import tree_span
from psybuild.records import record

ScopingNode = class_or_none(features.SCOPE)
_INTRINSIC_MODULES = ("iso_c_binding", "iso_fortran_env", "ieee_arithmetic", "ieee_exceptions", "ieee_features")


class Survey:
    def __init__(self, input_file: str, transmute: bool) -> None:
        self.code_blocks: list[record.CodeBlock] = []
        self.script_loaded = False  # as far as could be seen
        self.script_ran = False
        self.script_changed = False
        self._imports: list[Any] = []
        self._local_modules: set[str] = set()

        def after_read(psyir: Any, reader: Any, path: Any, *others: Any) -> None:
            if transmute and str(path) == input_file:
                self._look_over(psyir)

        if features.SURVEY.fits():
            features.SURVEY.after(features.READ_FILE, after_read)
        if features.INVOKES.fits():
            features.INVOKES.after(features.READ_INVOKES, lambda _, __, tree, *___: _note_invokes(tree))
        if features.SCRIPTS.fits():
            self._watch_loading()
        if features.PROFILES.fits():
            _record_profiling()

    def _watch_loading(self) -> None:
        load = find(features.LOAD_SCRIPT)

        def load_script(*arguments: Any, **options: Any) -> Any:
            loaded = load(*arguments, **options)
            with features.SCRIPTS.guarded():
                recipe, *rest = loaded
                if type(loaded) is not tuple or not (recipe is None or callable(recipe)):
                    raise TypeError("load_script gives something else")
                self.script_loaded = True
                return (recipe and self._watching(recipe), *rest)
            return loaded

        patch(features.LOAD_SCRIPT, load_script)

    def unresolved_imports(self) -> set[str]:
        names = {symbol.name.lower() for symbol in self._imports if getattr(symbol, "_reference", None) is None}
        return names - self._local_modules - set(_INTRINSIC_MODULES)

    def _look_over(self, psyir: Any) -> None:
        for node in psyir.walk((CodeBlock, ScopingNode)):
            if isinstance(node, ScopingNode):
                self._imports += node.symbol_table.containersymbols
                if type(node) is Container:
                    self._local_modules.add(node.name.lower())
            elif any(type(tree).__name__ not in ("Comment", "Directive") for tree in node.parse_tree_nodes):
                reasons = [line[3:] for line in node.preceding_comment.splitlines() if line.startswith(" - ")]
                text = str(node.parse_tree_nodes[0]).strip().partition("\n")[0][:200]
                target = journal.current.locator.target(node)
                reason = "; ".join(dict.fromkeys(reasons)) or "PSyclone gives no reason"
                self.code_blocks.append(record.CodeBlock(target, reason[:1000], text))

    def _watching(self, recipe: Callable[..., Any]) -> Callable[..., None]:
        def watched(psyir: Any, *arguments: Any, **options: Any) -> None:
            self.script_ran = True
            before = _shape(psyir)
            try:
                with journal.recording(True):
                    recipe(psyir, *arguments, **options)
            except StopScript:
                self.script_changed = True
                drop_halves(psyir)
            after = _shape(psyir)
            same = len(before) == len(after) and all(a is b for a, b in zip(before, after, strict=True))
            self.script_changed = self.script_changed or not same

        return watched


def _record_profiling() -> None:
    profile = find(features.PROFILE)

    def add_profile_nodes(*arguments: Any, **options: Any) -> Any:
        journal.current.allowed = None
        with journal.recording(True):
            return profile(*arguments, **options)

    patch(features.PROFILE, add_profile_nodes)


def _shape(psyir: Any) -> list[object]:
    """The objects that make up a tree, to detect changes: scripts also edit it without any transformation."""
    parts: list[object] = []
    with features.SCRIPTS.guarded():
        for node in psyir.root.walk(Node):
            parts += [node, *(value for name, value in vars(node).items() if name in _MEANINGFUL)]
            for symbol in node.symbol_table.symbols if isinstance(node, ScopingNode) else ():
                parts += [symbol, symbol.name, symbol.visibility, vars(symbol).get("_datatype")]
        return parts
    return [object()]  # matches no other snapshot, so the tree counts as changed


_MEANINGFUL = frozenset(
    ("_parent", "_symbol", "_name", "_value", "_operator", "_preceding_comment", "_inline_comment", "_nowait")
)


def _note_invokes(tree: Any) -> None:
    calls = (call for call in walk(tree.content, Fortran2003.Call_Stmt) if str(call.items[0]).lower() == "invoke")
    journal.current.locator.invokes = [tree_span(call) or (0, 0) for call in calls]
