"""The statements that PSyclone must have written for a tree, in order, each with its preprocessed line."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fparser.two import Fortran2003
from fparser.two.utils import BlockBase
from psyclone.psyir import nodes

from psybuild.engine.hooks.trees import CALL_SITE
from psybuild.fortran.lexing.encoding import encode
from psybuild.fortran.lexing.skim import statements_in


@dataclass(frozen=True)
class Expected:
    start: str  # how the statement begins, squeezed
    line: int
    declarations: Any = None  # set on the opening of a program unit: its parse tree, if that is of this file
    opens_unit: bool = False


def statements_of(tree: Any) -> Iterator[Any]:
    if isinstance(tree, BlockBase):
        for child in tree.content:
            yield from statements_of(child)
    elif type(tree).__name__ not in ("Comment", "Directive", "NoneType"):
        yield tree


class Source:
    """Maps parse-tree nodes to this file's lines, ignoring those of imported modules and PSyclone's own snippets."""

    def __init__(self, preprocessed: str, trees: list[Any]) -> None:
        self.lines = preprocessed.split("\n")
        self.modules: dict[str, Any] = {}
        self._own: dict[int, int] = {}
        for tree in trees:
            statements = list(statements_of(tree))
            if not statements or not self._agrees(statements[0]) or not self._agrees(statements[-1]):
                continue
            self._own.update((id(each), each.item.span[0]) for each in statements if self._agrees(each))
            for unit in getattr(tree, "content", ()):
                if isinstance(unit, Fortran2003.Module):
                    self.modules[str(next(statements_of(unit)).children[1]).lower()] = unit

    def _agrees(self, statement: Any) -> bool:
        item = getattr(statement, "item", None)
        if item is None or not 0 < item.span[0] <= len(self.lines):
            return False
        # Comments and continuation marks may interrupt a statement, but hardly ever its first word.
        word = item.line.replace("(", " ").replace("=", " ").split()[:1]
        spanned = "".join(self.lines[item.span[0] - 1 : item.span[1]])
        return bool(word) and word[0].lower()[:6] in "".join(spanned.replace("&", "").split()).lower()

    def first(self, tree: Any) -> int:
        """The line of a statement, of the statement around an expression, or of a construct's opening."""
        if isinstance(tree, BlockBase):
            return self._own.get(id(next(statements_of(tree), None)), 0)
        while tree is not None and not isinstance(tree, BlockBase) and id(tree) not in self._own:
            tree = getattr(tree, "parent", None)
        return self._own.get(id(tree), 0)

    def last(self, tree: Any) -> int:
        while isinstance(tree, BlockBase) and tree.content:
            tree = next(filter(_has_statements, reversed(tree.content)), None)
        return self.first(tree)


def _has_statements(tree: Any) -> bool:
    return any(True for _ in statements_of(tree))


def from_parse_tree(tree: Any, source: Source, fallback: int = 0) -> Iterator[Expected]:
    for statement in statements_of(tree):
        text = statement.tofortran() if hasattr(statement, "tofortran") else str(statement)
        _, start = next(statements_in(encode(text)), (0, ""))
        yield Expected(start[:60], source.first(statement) or fallback)


def from_psyir(node: Any, source: Source, around: int = 0) -> Iterator[Expected]:
    if isinstance(node, nodes.FileContainer):
        yield from _block(node, source, 0)
    elif isinstance(node, nodes.Container | nodes.Routine):
        yield from _unit(node, source)
    elif isinstance(node, nodes.CodeBlock):
        for tree in node.parse_tree_nodes:
            yield from from_parse_tree(tree, source, around)
    elif isinstance(node, nodes.RegionDirective):
        yield from _block(node.dir_body, source, around)
    elif isinstance(node, nodes.IfBlock):
        yield from _branches(node, source, around)
    elif isinstance(node, nodes.Loop | nodes.WhileLoop):
        yield Expected("dowhile(" if isinstance(node, nodes.WhileLoop) else f"do{node.variable.name.lower()}=", around)
        yield from _block(node.loop_body, source, around)
        yield Expected("enddo", source.last(node.ast) or around)
    elif isinstance(node, nodes.Assignment):
        yield Expected(node.lhs.name.lower() if isinstance(node.lhs, nodes.Reference) else "", around)
    elif isinstance(node, nodes.Call):
        yield Expected("" if isinstance(node, nodes.IntrinsicCall) else "call", around)
    elif isinstance(node, nodes.Return):
        yield Expected("return", around)
    elif not isinstance(node, nodes.Directive):
        yield from _block(node, source, around)


def _unit(node: Any, source: Source) -> Iterator[Expected]:
    name = node.name.lower()
    is_module = isinstance(node, nodes.Container)
    tree = source.modules.get(name) if is_module else node.ast
    line = source.first(tree)
    word = (
        "module" if is_module else "program" if node.is_program else "function" if node.return_symbol else "subroutine"
    )
    yield Expected(word + name, line, tree if line else None, opens_unit=True)
    if is_module:
        yield Expected("contains", 0)
    yield from _block(node, source, line)
    yield Expected(f"end{word}{name}", source.last(tree))


def _block(block: Any, source: Source, around: int) -> Iterator[Expected]:
    """A block's expected statements. One made by a transformation takes the user's next line, or else the previous."""
    lines = [_line(child, source) for child in block.children]
    for index, child in enumerate(block.children):
        line = lines[index] or next(filter(None, (*lines[index:], *reversed(lines[:index]))), around)
        yield from from_psyir(child, source, 0 if isinstance(block, nodes.Container) else line)


def _line(node: Any, source: Source) -> int:
    if isinstance(node, nodes.IfBlock) and "was_case" in node.annotations:
        return _case_line(node.if_body.ast, source) or source.first(node.ast)
    line = source.first(node.parse_tree_nodes[0] if isinstance(node, nodes.CodeBlock) else node.ast)
    call_site = getattr(node, CALL_SITE, None)
    while call_site and not line:
        line = source.first(call_site[0])
        call_site = call_site[1]
    return line or next(filter(None, (_line(child, source) for child in node.children)), 0)


def _case_line(first_in_branch: Any, source: Source) -> int:
    """The line of a `case` statement, found from what follows it, which is where PSyclone points the branch."""
    siblings = getattr(getattr(first_in_branch, "parent", None), "content", ())
    return next((source.first(siblings[i - 1]) for i, each in enumerate(siblings) if each is first_in_branch), 0)


def _branches(node: Any, source: Source, line: int) -> Iterator[Expected]:
    tree = node.ast
    if "was_case" in node.annotations:
        tree = getattr(node.if_body.ast, "parent", None)
    elif isinstance(tree, Fortran2003.Else_If_Stmt):
        tree = tree.parent
    end = source.last(tree) or line
    yield Expected("if(", line)
    yield from _block(node.if_body, source, line)
    while (body := node.else_body) is not None:
        if len(body.children) == 1 and isinstance(body.children[0], nodes.IfBlock):
            node = body.children[0]
            line = _line(node, source) or line
            yield Expected("elseif(", line)
            yield from _block(node.if_body, source, line)
            continue
        own = _case_line(body.ast, source) if "was_case" in node.annotations else source.first(body.ast)
        yield Expected("else", own or line)
        yield from _block(body, source, own or line)
        break
    yield Expected("endif", end)
