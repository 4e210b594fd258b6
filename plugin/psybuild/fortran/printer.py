"""Expression trees as text: for code, and for messages."""

from typing import NamedTuple

from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Literal, Op, Part, Range, Ref, map_children
from psybuild.fortran.lexing.encoding import decode
from psybuild.fortran.parsing.expression_parser import BINDING, DEFINED_BINARY, DEFINED_UNARY, NOT

_SPACED = {"+", "-", "==", "/=", "<", "<=", ">", ">="}
_LOOSEST = -1


class Unwritable(Exception):
    """The code cannot be written as lines that every compiler accepts."""


def printed(expr: Expr | None, with_literals: bool = False) -> str:
    """The expression as Fortran, with the brackets that it holds and those that its operators need.

    The reader makes a character literal of a Hollerith constant, so literals are refused unless the caller knows that
    there was none. So is an array constructor, whose type the tree lacks.
    """
    return _Printer(is_code=True, with_literals=with_literals).expression(expr)


def show(expr: Expr | None) -> str:
    """The expression in brief, for messages. This never fails."""
    return _Printer(is_code=False, with_literals=False).expression(expr)


def operand(expr: Expr) -> Expr:
    """The expression in brackets, unless it needs none as an operand."""
    return Op(BRACKETS, (expr,)) if isinstance(expr, Op) and expr.op != BRACKETS else expr


def with_brackets(expr: Expr) -> Expr:
    """Brackets that fix the order of evaluation, for an expression that was parsed without its own."""
    expr = map_children(expr, with_brackets)
    if not isinstance(expr, Op) or expr.op == BRACKETS:
        return expr
    if expr.op not in ("+", "-"):
        return Op(expr.op, tuple(map(operand, expr.operands)))
    *left, right = expr.operands
    is_product = isinstance(right, Op) and right.op in ("*", "/")
    return Op(expr.op, (*left, right if is_product else operand(right)))


class _Printer(NamedTuple):
    is_code: bool
    with_literals: bool

    def expression(self, expr: Expr | None, least: int = _LOOSEST) -> str:
        """An operator that binds less tightly than `least` gets brackets."""
        if expr is None:
            return ""
        if isinstance(expr, Ref):
            return "%".join(map(self._part, expr.parts))
        if isinstance(expr, Literal):
            return self._character(expr) if expr.type == "character" else expr.text
        if isinstance(expr, Range):
            bounds = expr if expr.step else expr[:2]
            return ":".join(map(self.expression, bounds))
        if isinstance(expr, Keyword):
            return f"{expr.name}={self.expression(expr.value)}"
        return self._operation(expr, least)

    def _part(self, part: Part) -> str:
        return part.name if part.args is None else f"{part.name}({self._list(part.args)})"

    def _list(self, items: tuple[Expr, ...]) -> str:
        return ",".join(map(self.expression, items))

    def _character(self, literal: Literal) -> str:
        if not self.is_code:
            return "'...'"
        if not self.with_literals:
            raise Unwritable
        prefix, hexadecimal, suffix = literal.text.split("'")
        content = decode(bytes.fromhex(hexadecimal)).replace("'", "''")
        return f"{prefix}'{content}'{suffix}"

    def _operation(self, expr: Op, least: int) -> str:
        if expr.op in (BRACKETS, "complex"):
            return f"({self._list(expr.operands)})"
        if expr.op in ("[]", "?", "implied do"):
            if self.is_code:
                raise Unwritable
            return f"[{self._list(expr.operands)}]"
        blank = " " if self.is_code and expr.op[0] == "." else ""
        if len(expr.operands) == 1:
            binding = NOT if expr.op == ".not." else BINDING.get(expr.op, DEFINED_UNARY)
            text = expr.op + blank + self.expression(expr.operands[0], binding + 1)
        else:
            binding = BINDING.get(expr.op, DEFINED_BINARY)
            blank = " " if self.is_code and expr.op in _SPACED else blank
            first, *others = expr.operands
            # Only `**` groups from the right.
            left, right = (binding + 1, binding) if expr.op == "**" else (binding, binding + 1)
            operands = [self.expression(first, left), *(self.expression(each, right) for each in others)]
            text = f"{blank}{expr.op}{blank}".join(operands)
        return f"({text})" if binding < least else text
