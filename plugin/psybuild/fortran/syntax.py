"""One statement as its author spelt it. Its parts can be read, or replaced with the rest left as it is."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from psybuild.fortran.designators import ANY_NAME, Designator, designators_in
from psybuild.fortran.expressions import Expr, Ref
from psybuild.fortran.labels import labels_in
from psybuild.fortran.layout import with_single_blanks
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import CHARACTER_LITERAL, NAME, closing, mask_brackets, split, split_name, squeeze
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.fortran.printer import Unwritable, operand, printed
from psybuild.fortran.spacing import word_boundaries

Splice = tuple[int, int, str]  # a range of the squeezed text, and what takes its place
_LOOPS = ("do", "while", "concurrent")
_DO = re.compile(r"do(\d*),?")
_NAMES_CONSTRUCT = re.compile(
    rf"(?:end(?:do|if|select|where|forall|associate|block|critical)|exit|cycle|elseif\( *\)then|elsewhere(?:\( *\))?"
    rf"|else|(?:case|class|rank)default|(?:case|typeis|classis|rank)\( *\))({NAME})?"
)
_COINDEXED = re.compile(r"[\w)]\[")


class LoopControl(NamedTuple):
    """The parts of a counted `do` statement, as text."""

    variable: str
    lower: str
    upper: str
    step: str = ""

    def __str__(self) -> str:
        return f"{self.variable} = {', '.join(filter(None, self[1:]))}"


class Syntax:
    def __init__(self, text: str) -> None:
        """`text` has no label, comment or continuation mark."""
        self.text = text
        self._squeezed = squeeze(text)
        self.name, bare = split_name(self._squeezed)  # of the construct that it opens
        self._start = len(self._squeezed) - len(bare)
        self.kind = kind_of(bare)

    @classmethod
    def of(cls, line: Line, blank: str = " ") -> "Syntax":
        """A line's statement, with `blank` for each run of blanks. Hollerith constants cannot be written anew."""
        if line.source.hollerith or not line.text:
            raise Unwritable
        return cls(with_single_blanks(line.source.text, blank).lstrip("0123456789 ") or "continue")

    @property
    def is_coindexed(self) -> bool:
        return _COINDEXED.search(self._squeezed) is not None

    @cached_property
    def names(self) -> dict[str, bool]:
        """The names that it refers to or introduces, each with whether a bracket ever follows it."""
        found: dict[str, bool] = {}
        for each in designators_in(self._squeezed, self._start, ANY_NAME, with_binders=True):
            has_bracket = self._squeezed.startswith("(", each.start + len(each.name))
            found[each.name] = found.get(each.name) or has_bracket
        return found

    def references(self, names: Container[str]) -> Iterator[Ref]:
        """The references that start with one of the names, with their brackets."""
        for each in self._designators(names):
            ref = _as_written(self._squeezed[each.start : each.end])
            assert isinstance(ref, Ref)
            yield ref

    @property
    def sides(self) -> tuple[Expr, Expr]:
        """The target and the value of an assignment, with their brackets."""
        equals = mask_brackets(self._squeezed).index("=")
        return _as_written(self._squeezed[:equals]), _as_written(self._squeezed[equals + 1 :])

    @property
    def header(self) -> str:
        """What its first brackets hold, such as the condition of an `if`."""
        start, end = self._header
        return self._spelt(start, end)

    @property
    def header_items(self) -> list[str]:
        return [self._spelt(*span) for span in self._items(*self._header)]

    @property
    def condition(self) -> Expr:
        """The condition of an `if` or the mask of a `where`, with its brackets."""
        start, end = self._header
        return _as_written(self._squeezed[start:end])

    @property
    def action(self) -> "Syntax":
        """The statement that a one-line `if`, `where` or `forall` holds; any other statement itself."""
        return Syntax(self._spelt(self._action, len(self._squeezed))) if self._action > self._start else self

    @property
    def control(self) -> LoopControl:
        start = self._do.end()
        equals = self._squeezed.index("=", start)
        bounds = [self._spelt(*span) for span in self._items(equals + 1, len(self._squeezed))]
        return LoopControl(self._spelt(start, equals), *bounds)

    @property
    def end_label(self) -> str:
        """The label that ends a `do` loop, if it has one."""
        return self._do[1].lstrip("0") if self.kind in _LOOPS else ""

    def with_control(self, control: LoopControl) -> "Syntax":
        return self._spliced([(self._do.end(), len(self._squeezed), str(control))])

    def with_access(self, access: str) -> "Syntax":
        """A declaration that has `::`, with "public" or "private" in place of any such attribute of its own."""
        colons = mask_brackets(self._squeezed).index("::")
        items = (self._spelt(*span) for span in self._items(0, colons))
        kept = [item for item in items if squeeze(item) not in ("public", "private")]
        return Syntax(f"{', '.join([*kept, access])} :: {self._spelt(colons + 2, len(self._squeezed))}")

    def with_labels(self, labels: Mapping[str, str]) -> "Syntax":
        """With other labels wherever it refers to one."""
        splices = []
        for start, end in labels_in(self._squeezed, self._start):
            if new := labels.get(self._squeezed[start:end].lstrip("0")):
                splices.append((start, end, new))
        return self._spliced(splices)

    def with_action(self, action: str) -> "Syntax":
        """With another statement in place of its `action`."""
        return self._spliced([(self._action, len(self._squeezed), action)])

    def in_free_form(self) -> "Syntax":
        """A fixed-form statement with no blank inside a word, and with one between two words."""
        needed, allowed = word_boundaries(self._squeezed, self._start)
        text = ""
        done = 0
        for at, (start, end) in enumerate(self._places):
            if start >= done:  # and not a later character of a literal
                has_blank = at in needed or (at in allowed and start > done)
                text += f" {self.text[start:end]}" if has_blank else self.text[start:end]
                done = end
        return Syntax(text)

    def with_construct_names(self, names: Mapping[str, str]) -> "Syntax":
        if self.name in names:
            return self._spliced([(0, len(self.name), names[self.name])])
        use = _NAMES_CONSTRUCT.fullmatch(mask_brackets(self._squeezed), self._action)
        return self._spliced([(*use.span(1), names[use[1]])]) if use and use[1] in names else self

    def with_names(self, names: Mapping[str, str], with_binders: bool = False) -> "Syntax":
        """With other names for variables and procedures. Components and keywords are left alone.

        `with_binders` also renames the indices and associate names that the statement introduces.
        """
        found = designators_in(self._squeezed, self._start, names, with_binders)
        return self._spliced((each.start, each.start + len(each.name), names[each.name]) for each in found)

    def with_references(self, names: Container[str], change: Callable[[Ref], Expr]) -> "Syntax":
        """With `change` applied to each reference that starts with one of the names, the outermost first.

        The subscripts of a reference are visited only if it is left as it is.
        """
        splices: list[Splice] = []
        for each in self._designators(names):
            if splices and each.start < splices[-1][1]:
                continue
            old = _as_written(self._squeezed[each.start : each.end])
            assert isinstance(old, Ref)
            if (new := change(old)) == old:
                continue
            if each.needs_name and not (isinstance(new, Ref) and new.bare):
                raise Unwritable
            # The tree of a reference does not keep its substring apart from its subscripts.
            if ")(" in self._squeezed[each.start : each.end]:
                raise Unwritable
            neighbours = self._squeezed[each.start - 1 : each.start] + self._squeezed[each.end : each.end + 1]
            is_whole_item = neighbours in ("()", "(,", ",,", ",)")
            splices.append((each.start, each.end, printed(new if is_whole_item else operand(new), with_literals=True)))
        return self._spliced(splices)

    def mentions(self, names: Container[str]) -> bool:
        return any(self._designators(names))

    def _designators(self, names: Container[str]) -> Iterator[Designator]:
        return designators_in(self._squeezed, self._start, names)

    @cached_property
    def _header(self) -> tuple[int, int]:
        opening = self._squeezed.index("(")
        return opening + 1, closing(self._squeezed, opening)

    @cached_property
    def _action(self) -> int:
        return self._header[1] + 1 if self.kind in ("if", "where", "forall") else self._start

    @property
    def _do(self) -> re.Match[str]:
        found = _DO.match(self._squeezed, self._start)
        assert found, "it is not a do statement"
        return found

    def _items(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        for item in split(self._squeezed[start:end]):
            yield start, start + len(item)
            start += len(item) + 1

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """For each character of the squeezed text, the range of the text that it came from."""
        places: list[tuple[int, int]] = []
        at = 0
        for number, piece in enumerate(CHARACTER_LITERAL.split(self.text)):
            if number % 2:
                places += [(at, at + len(piece))] * len(squeeze(piece))
            else:
                places += [(n, n + 1) for n, character in enumerate(piece, at) if not character.isspace()]
            at += len(piece)
        return places

    def _spelt(self, start: int, end: int) -> str:
        return self.text[self._places[start][0] : self._places[end - 1][1]] if start < end else ""

    def _spliced(self, splices: Iterable[Splice]) -> "Syntax":
        text = self.text
        for start, end, new in sorted(splices, reverse=True):
            text = text[: self._places[start][0]] + new + text[self._places[end - 1][1] :]
        return self if text == self.text else Syntax(text)


def _as_written(squeezed: str) -> Expr:
    if _COINDEXED.search(squeezed):
        raise Unwritable
    return parse_expression(squeezed, keep_brackets=True)
