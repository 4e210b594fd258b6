"""Directives, statements and expressions as lines of either source form."""

import re

from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Literal, Op, Range, Ref

DIRECTIVE, CONDITIONAL = "!$omp", "!$"
_WIDTH = {False: 120, True: 72}
_MAX_INDENT = {False: 40, True: 18}
_LITERAL = r"""(?:'[^']*')+|(?:"[^"]*")+"""
# A line may break after any of these.
_PIECE = re.compile(rf"""(?:{_LITERAL}|\d[\d.]*[edq][-+]|\*\*|\(/|/\)|//|[^'" ,(*+-])*(?:\*(?!\*)|[ ,(+-]+|$)""", re.I)
_CLAUSE = re.compile(r"if\(.*|\S+ *")
_SPACED = {"+", "-", "==", "/=", "<", "<=", ">", ">="}


class Unwritable(Exception):
    """The code cannot be written as lines that every compiler accepts."""


def lines_of(text: str, fixed_form: bool, indent: int, sentinel: str = "", label: str = "") -> list[str]:
    """The lines of one statement or directive, with as many continuation lines as it needs."""
    is_directive = sentinel not in (CONDITIONAL, "")
    pad = " " * min(max(indent - 6 * fixed_form, 0), _MAX_INDENT[fixed_form])
    if not fixed_form:
        start = pad + "".join(f"{word} " for word in (sentinel, label) if word)
        again, end = pad + {CONDITIONAL: "!$ & ", "": "  & "}.get(sentinel, f"{sentinel}& "), "&"
    elif len(sentinel + label) > 5:
        raise Unwritable
    else:
        pad = "" if is_directive else pad
        start, again, end = f"{sentinel + label:<6}{pad}", f"{sentinel:<5}& {pad}", ""
    lines, room = [start], _WIDTH[fixed_form] - len(end)
    clauses = _CLAUSE.findall(text) if is_directive else [text]
    for piece in (x for each in clauses for x in ([each] if len(again + each) <= room else _PIECE.findall(each))):
        if len(lines[-1] + piece.rstrip(" " * fixed_form)) > room:
            lines[-1] += end
            lines.append(again + piece)
            if len(lines[-1].rstrip()) > room:
                raise Unwritable
        else:
            lines[-1] += piece
    return [line.rstrip() for line in lines]


def outside_literals(text: str, pattern: str, replacement: str) -> str:
    """`re.sub`, in any letter case, on the text outside character literals."""
    pieces = re.split(f"({_LITERAL})", text)
    pieces[::2] = [re.sub(pattern, replacement, piece, flags=re.I) for piece in pieces[::2]]
    return "".join(pieces)


def masked(text: str) -> str:
    """The text with its character literals blanked, so that positions stay valid."""
    return re.sub(_LITERAL, lambda found: " " * len(found[0]), text)


def spelt(expr: Expr | None) -> str:
    """The expression as Fortran. No bracket is added, so it must have been parsed with its brackets kept."""
    if expr is None:
        return ""
    if isinstance(expr, Literal):
        if expr.type == "character":
            raise Unwritable
        return expr.text
    if isinstance(expr, Ref):
        return "%".join(p.name if p.args is None else f"{p.name}({','.join(map(spelt, p.args))})" for p in expr.parts)
    if isinstance(expr, Range):
        return f"{spelt(expr.lower)}:{spelt(expr.upper)}" + (f":{spelt(expr.step)}" if expr.step else "")
    if isinstance(expr, Keyword):
        return f"{expr.name}={spelt(expr.value)}"
    return _operation(expr)


def _operation(op: Op) -> str:
    operands = [spelt(each) for each in op.operands]
    if op.op in (BRACKETS, "complex"):
        return f"({','.join(operands)})"
    if op.op in ("[]", "?", "implied do"):
        raise Unwritable
    if len(operands) == 1:
        return op.op + " " * (op.op[0] == ".") + operands[0]
    return (f" {op.op} " if op.op in _SPACED or op.op[0] == "." else op.op).join(operands)


def bracketed(expr: Expr) -> Expr:
    """The expression with all the brackets that `spelt` needs, if it was parsed without them or made by arithmetic."""
    if isinstance(expr, Ref):
        return Ref(tuple(part._replace(args=part.args and tuple(map(bracketed, part.args))) for part in expr.parts))
    if isinstance(expr, Keyword):
        return Keyword(expr.name, bracketed(expr.value))
    if isinstance(expr, Range):
        return Range(*(bound and bracketed(bound) for bound in expr))
    if not isinstance(expr, Op) or expr.op == BRACKETS:
        return expr if isinstance(expr, Literal) else Op(BRACKETS, tuple(map(bracketed, expr.operands)))
    if expr.op not in ("+", "-"):
        return Op(expr.op, tuple(operand(bracketed(each)) for each in expr.operands))
    *left, right = map(bracketed, expr.operands)
    return Op(expr.op, (*left, right if isinstance(right, Op) and right.op in ("*", "/") else operand(right)))


def operand(expr: Expr) -> Expr:
    """The expression in brackets, unless it needs none as an operand."""
    return Op(BRACKETS, (expr,)) if isinstance(expr, Op) and expr.op != BRACKETS else expr
