"""Puts names in place of designators, as the statements under an `associate` need."""

from collections.abc import Mapping

from psybuild.fortran.expressions import Expr, Part, Ref, map_children, named
from psybuild.fortran.printer import Unwritable, printed
from psybuild.fortran.syntax import Syntax
from psybuild.program.linked.survey import words_in


class Renamer:
    def __init__(self, aliases: Mapping[str, str], hidden: set[str]) -> None:
        """`aliases` has a name for the text of each designator. The `hidden` variables may not be named afterwards."""
        self._aliases = aliases
        self._hidden = hidden
        self._words = {word for designator in aliases for word in words_in(designator)}

    def statement(self, statement: Syntax) -> Syntax:
        """Raises Unwritable if a hidden variable is left, or the statement gives one of the names another meaning."""
        renamed = statement.with_references(self._words, self._replaced)
        if renamed.mentions(self._hidden):
            raise Unwritable
        return renamed

    def _replaced(self, expr: Expr) -> Expr:
        if isinstance(expr, Ref) and expr.name in self._words:
            if expr.args and (alias := self._aliases.get(printed(expr))):
                return named(alias)
            expr = self._with_longest_prefix_renamed(expr)
        return map_children(expr, self._replaced)

    def _with_longest_prefix_renamed(self, ref: Ref) -> Ref:
        for at, part in reversed(list(enumerate(ref.parts))):
            prefix = Ref((*ref.parts[:at], Part(part.name)))
            if alias := self._aliases.get(printed(prefix)):
                return Ref((Part(alias, part.args), *ref.parts[at + 1 :]))
        return ref
