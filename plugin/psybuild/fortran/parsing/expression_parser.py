"""Squeezed text to expression trees, by precedence climbing."""

import re
from functools import lru_cache

from psybuild.fortran.expressions import (
    BRACKETS,
    ONE,
    Expr,
    Keyword,
    Literal,
    Op,
    Part,
    Range,
    Ref,
    named,
    references,
    replace_names,
    value_of,
)
from psybuild.fortran.lexing.text import NAME, OPERATOR_SPELLINGS, Malformed, bracketed, check_operators

TOKEN = re.compile(
    r"(?:[boz]|\w+_)?'[0-9a-f]*'[bozx]?"
    rf"|{NAME}|\.(?:true|false)\.(?:_\w+)?"
    r"|(?:\d+\.(?![a-z]+\.)\d*|\.\d+|\d+)(?:[edq][-+]?\d+)?(?:_\w+)?"
    r"|\.[a-z]+\.|\*\*|\(/(?![/=)])|/\)|//(?!\))|[=/<>]=|=>|."
)
_RELATIONS = OPERATOR_SPELLINGS | {".xor.": ".neqv."}
BINDING = {"**": 9, "*": 8, "/": 8, "+": 7, "-": 7, "//": 6, ".and.": 3, ".or.": 2, ".eqv.": 1, ".neqv.": 1}
BINDING |= dict.fromkeys(("==", "/=", "<", "<=", ">", ">="), 5)
NOT = 4
DEFINED_UNARY = 10
DEFINED_BINARY = 0
_OPENING = ("(", "[", "(/")
_CLOSING = (")", "]", "/)")
_END = "\n"
_FEW_TOKENS = 100  # too few to make a deep tree
_UNKNOWN = Op("?", ())


@lru_cache(maxsize=100_000)
def parse_expression(text: str, keep_brackets: bool = False) -> Expr:
    """Parse a squeezed expression. Grouping brackets leave no node unless `keep_brackets`, for writing it out again."""
    parser = _Parser(text, keep_brackets)
    return parser.finished(parser.expression())


def parse_reference(text: str) -> Ref:
    expr = parse_expression(text)
    if not isinstance(expr, Ref):
        raise Malformed(f"'{text[:60]}' is not a variable")
    return expr


def parse_arguments(text: str, counters: list[str] | None = None) -> tuple[Expr, ...]:
    """Parse an argument list. `counters` collects the implied-do counters, which in I/O are ordinary variables."""
    parser = _Parser(text, False)
    arguments = parser.arguments(_END) if text else ()
    if counters is not None:
        counters += parser.counters
    return arguments


def lengths_in_type(spec: str) -> tuple[Expr, ...]:
    """The parameters of a type such as `character(len=n)` that may be known only at run time."""
    if "(" not in spec or spec.partition("(")[0] in ("integer", "real", "complex", "logical"):
        return ()
    values = map(value_of, parse_arguments(bracketed(spec)[0]))
    return tuple(value for value in values if references(value))


class _Parser:
    def __init__(self, text: str, keep_brackets: bool) -> None:
        self.text = text
        self.keep_brackets = keep_brackets
        self.tokens = [*TOKEN.findall(text), _END, _END]
        if len(self.tokens) > _FEW_TOKENS:
            check_operators(_most_operators(self.tokens))
        self.at = 0
        self.counters: list[str] = []

    def fault(self) -> Malformed:
        return Malformed(f"'{self.text[:60]}' is not an expression" if self.text else "an expression is missing")

    def finished(self, expr: Expr) -> Expr:
        if self.tokens[self.at] != _END:
            raise self.fault()
        return expr

    def take(self, token: str) -> bool:
        if self.tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def expression(self, least: int = 0) -> Expr:
        left = self.operand(least)
        while True:
            token = self.tokens[self.at]
            op = _RELATIONS.get(token, token)
            binding = BINDING.get(op, DEFINED_BINARY if _is_dotted(op) and op != ".not." else -1)
            if binding < least:
                return left
            self.at += 1
            right = self.expression(binding if op == "**" else binding + 1)  # only `**` groups from the right
            left = Op(op, (left, right))

    def operand(self, least: int) -> Expr:
        token = self.tokens[self.at]
        self.at += 1
        start = token[0]
        if "'" in token:
            literal = Literal(token, "character")
            return Op("?", (literal, *self.arguments(")"))) if self.take("(") else literal
        if start.isalpha() or start == "_":
            return self.reference(token)
        if start.isdigit() or (start == "." and token[1:2].isdigit()):
            return Literal(token, "integer" if token.partition("_")[0].isdigit() else "real")
        if token in ("+", "-"):  # compilers accept `a * -b` and `a ** -2`, which the standard does not
            return Op(token, (self.expression(max(least, BINDING["*"])),))
        if token == "(":
            return self.group()
        if token in ("[", "(/"):
            return self.constructor("]" if token == "[" else "/)")
        if token.startswith((".true.", ".false.")):
            return Literal(token, "logical")
        if _is_dotted(token) and token not in BINDING and token not in _RELATIONS:
            return Op(token, (self.expression(NOT if token == ".not." else DEFINED_UNARY),))
        if token == "%" and self.tokens[self.at] in ("val", "ref", "loc"):
            passed = self.operand(least)
            if isinstance(passed, Ref) and len(passed.args) == 1:
                meanings = {"val": Op(BRACKETS, passed.args), "ref": passed.args[0], "loc": named("loc", *passed.args)}
                return meanings[passed.name]
        raise self.fault()

    def reference(self, name: str) -> Ref:
        parts = []
        while True:
            args: tuple[Expr, ...] | None = None
            while self.take("("):  # a substring after subscripts counts as one more subscript
                args = (args or ()) + self.arguments(")")
            parts.append(Part(name, args))
            if self.take("["):
                parts.append(Part("[coindex]", self.arguments("]")))
            if not self.take("%"):
                return Ref(tuple(parts))
            name = self.tokens[self.at]
            self.at += 1
            if not (name[0].isalpha() or name[0] == "_"):
                raise self.fault()

    def arguments(self, closer: str) -> tuple[Expr, ...]:
        found: list[Expr] = []
        while not self.take(closer):
            if found and not self.take(","):
                raise self.fault()
            found.append(self.argument())
        return tuple(found)

    def argument(self) -> Expr:
        tokens = self.tokens
        start = self.at
        token = tokens[start]
        if tokens[start + 1] == "=" and (token[0].isalpha() or token[0] == "_"):
            self.at += 2
            return Keyword(token, self.argument())
        first = self.bound()
        if tokens[self.at] != ":":
            if first is None:
                raise self.fault()
            # `f((x))` is given a value, and not the variable.
            return Op(BRACKETS, (first,)) if token == "(" and isinstance(first, Ref) else first
        self.at += 1
        return Range(first, self.bound(), self.bound() if self.take(":") else None)

    def bound(self) -> Expr | None:
        token = self.tokens[self.at]
        if token in (":", ",", _END, *_CLOSING):
            return None
        if token in ("*", "&"):  # an assumed size, a default unit or format, or an alternate return
            has_label = self.tokens[self.at + 1].isdigit()
            self.at += 2 if has_label else 1
            return _UNKNOWN
        return self.expression()

    def group(self) -> Expr:
        items = self.arguments(")")
        if len(items) == 1 and not isinstance(items[0], Keyword | Range):
            inner: Expr = items[0]
            inner = inner.operands[0] if isinstance(inner, Op) and inner.op == BRACKETS else inner
            return Op(BRACKETS, (inner,)) if self.keep_brackets else inner
        for position, item in enumerate(items):
            if isinstance(item, Keyword):  # an implied do
                self.counters.append(item.name)
                body = (replace_names(value, {item.name: _UNKNOWN}) for value in items[:position])
                return Op("implied do", (Op("[]", tuple(body)), item.value, *items[position + 1 :]))
        if len(items) != 2:
            raise self.fault()
        return Op("complex", items)

    def constructor(self, closer: str) -> Op:
        lengths = lengths_in_type(self.type_spec())
        outside = len(self.counters)
        made = Op("[]", self.arguments(closer))
        del self.counters[outside:]  # unlike those of input and output, its indices are no variables
        # What a length reads is kept after the control of an implied do with one trip.
        return Op("[]", (Op("implied do", (made, ONE, ONE, ONE, *lengths)),)) if lengths else made

    def type_spec(self) -> str:
        """Takes the type of an array constructor such as `[real :: 1, 2]`, if it has one."""
        depth = 0
        for at in range(self.at, len(self.tokens) - 1):
            token = self.tokens[at]
            if token in _OPENING:
                depth += 1
            elif token in _CLOSING:
                depth -= 1
            if depth < 0 or (not depth and token == ","):
                break
            if not depth and token == self.tokens[at + 1] == ":":
                spec = "".join(self.tokens[self.at : at])
                self.at = at + 2
                return spec
        return ""


def _most_operators(tokens: list[str]) -> int:
    """A bound on the depth of the tree: the operators of one item of a list, and of the largest item inside it."""
    own = inner = done = 0  # in this item; in the largest inside it; in the largest before it
    outer: list[tuple[int, int, int]] = []
    for token in tokens:
        if token in _OPENING:
            outer.append((own, inner, done))
            own = inner = done = 0
        elif token in _CLOSING and outer:
            largest = max(done, own + inner) + 1
            own, inner, done = outer.pop()
            inner = max(inner, largest)
        elif token == ",":
            done = max(done, own + inner)
            own = inner = 0
        elif token in BINDING or token == "=" or _is_dotted(token):
            own += 1
    return max(done, own + inner) + sum(before + 1 for before, _, _ in outer)


def _is_dotted(token: str) -> bool:
    return token[0] == "." and token[-1] == "." and len(token) > 2
