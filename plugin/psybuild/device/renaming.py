"""Puts associate names in place of designators in a kernel's statements, on their expression trees."""

from collections.abc import Mapping

from psybuild.fortran.expressions import Expr, Part, Ref, map_children, named, references
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.text import closing, mask_brackets, split, split_name, squeeze
from psybuild.program.survey import words_in
from psybuild.transform.elements import as_written
from psybuild.transform.writing import Unwritable, spelt


class Renamer:
    def __init__(self, aliases: Mapping[str, str], hidden: set[str]) -> None:
        """`aliases` has a name for the text of each designator. The `hidden` variables may not be named afterwards."""
        self._aliases, self._hidden = aliases, hidden
        self._words = {word for designator in aliases for word in words_in(designator)}

    def statement(self, text: str) -> str:
        """One statement with its designators replaced. Raises Unwritable if any is left."""
        bare = split_name(squeeze(text))[1]
        if not any(word in bare for word in self._words):
            return text
        kind = kind_of(bare)
        if kind == "assignment":
            at = mask_brackets(text).index("=")
            return f"{self._expression(text[:at])} = {self._expression(text[at + 1 :])}"
        if kind == "call":
            return f"call {self._expression(bare.removeprefix('call'))}"
        if kind == "do":
            head, _, bounds = text.partition("=")
            return f"{head}= {', '.join(map(self._expression, split(bounds)))}"
        if "(" not in text:
            return text
        if kind in ("if", "if-then", "else-if", "select", "while", "associate"):
            return self._header(kind, text)
        if self._hidden.isdisjoint(words_in(text)):
            return text
        raise Unwritable

    def _header(self, kind: str, text: str) -> str:
        start = text.index("(")
        end = closing(text, start)
        inside, rest = text[start + 1 : end], text[end + 1 :]
        inside = ", ".join(map(self._association, split(inside))) if kind == "associate" else self._expression(inside)
        if kind == "if":
            rest = f" {self.statement(rest.strip())}"
        return f"{text[:start]}({inside}){rest}"

    def _association(self, text: str) -> str:
        name, _, selector = squeeze(text).partition("=>")
        if name in self._words:
            raise Unwritable
        return f"{name} => {self._expression(selector)}"

    def _expression(self, text: str) -> str:
        before = as_written(squeeze(text))
        after = self._replaced(before)
        if any(ref.name in self._hidden for ref in references(after)):
            raise Unwritable
        return text.strip() if after == before else spelt(after)

    def _replaced(self, expr: Expr) -> Expr:
        if isinstance(expr, Ref) and expr.name in self._words:
            if expr.args and (alias := self._aliases.get(spelt(expr))):
                return named(alias)
            for at in reversed(range(len(expr.parts))):
                prefix = Ref((*expr.parts[:at], Part(expr.parts[at].name)))
                if alias := self._aliases.get(spelt(prefix)):
                    expr = Ref((Part(alias, expr.parts[at].args), *expr.parts[at + 1 :]))
                    break
        return map_children(expr, self._replaced)
