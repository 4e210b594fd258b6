"""The edits behind `expand`, `fuse`, `interchange`, `tile` and `split`. Whether they are right is not judged here."""

import re
from dataclasses import dataclass, field

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal, references
from psybuild.fortran.source import Line
from psybuild.fortran.text import split
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.transform.document import Edits, Row
from psybuild.transform.elements import elements_of
from psybuild.transform.placement import check_whole_lines, only_inner
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Loop, Source
from psybuild.transform.writing import Unwritable, outside_literals


@dataclass
class Rewrite:
    first: int  # the first line that the rewrite concerns
    replaced: list[tuple[Line, list[Row]]] = field(default_factory=list)
    after: list[tuple[int, list[Row]]] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # that the loop uses

    def make(self, edits: Edits) -> None:
        for line, rows in self.replaced:
            edits.replace(line.source.first, line.source.last, rows)
        for number, rows in self.after:
            edits.after(number, rows)


def expanded(loop: Loop, source: Source) -> Rewrite:
    _check_free(loop)
    elements, line = elements_of(loop, source), loop.lines[0]
    depth = len(elements.headers)
    texts = [*enumerate(elements.headers), (depth, elements.assignment), *((n, "end do") for n in range(depth)[::-1])]
    rows = [
        row
        for at, (deeper, text) in enumerate(texts)
        for row in source.written(text, loop.first, label=line.label * (not at), deeper=deeper)
    ]
    return Rewrite(loop.first, [(line, rows)], declarations=[f"integer :: {name}" for name in elements.counters[::-1]])


def swapped(loop: Loop, source: Source) -> Rewrite:
    """Interchanges the loop with the one inside it. Construct names, labels and hints stay where they are."""
    inner = _nest(loop, 2)[1]
    pairs = ((loop, inner), (inner, loop))
    replaced = [(ours.lines[0], header_rows(ours, control_of(theirs), source)) for ours, theirs in pairs]
    return Rewrite(loop.first, replaced, names=_names(loop))


def tiled(loop: Loop, sizes: tuple[int, ...], source: Source) -> Rewrite:
    nest, made, blocks = _nest(loop, len(sizes)), Rewrite(loop.first, names=_names(loop)), list[Row]()
    if not (source.place_to_declare(loop.routine) and means_intrinsic("min", loop.scope)):
        raise Unwritable
    for each, size in zip(nest, sizes, strict=True):
        x = each.statement
        assert isinstance(x, s.Do)
        if not (isinstance(x.step, Literal) and x.step.text.isdigit()):
            raise Refusal(f"the step of the loop over {x.variable} is not a positive constant")
        (variable, lower, upper, *step), span = control_of(each), size * int(x.step.text)
        block = source.fresh_name(loop.routine, f"{variable}_out_var")
        counter = loop.scope.variable(variable)
        if counter is None or (counter.symbol.kind and counter.scope.block_line):
            raise Unwritable
        made.declarations.append(f"integer{f'(kind({variable}))' * bool(counter.symbol.kind)} :: {block}")
        blocks += source.written(f"do {block} = {lower}, {upper}, {span}", each.first)
        control = [variable, block, f"min({block} + {span - 1}, {upper})", *step]
        made.replaced.append((each.lines[0], [row._replace(tag=0) for row in header_rows(each, control, source)]))
        # The new loop over blocks takes over the hints of the loop that it replaces.
        first = len(blocks) - len(source.written(f"do {block} = {lower}, {upper}, {span}", each.first))
        blocks[first] = blocks[first]._replace(tag=source.rows[each.first - 1].tag)
    made.replaced[0][1][:0] = blocks
    origin = source.rows[loop.last - 1].origin
    made.after.append(
        (loop.last, [Row(row.text, origin) for x in nest[::-1] for row in source.written("end do", x.first)])
    )
    return made


def fused(first: Loop, second: Loop, source: Source) -> Rewrite:
    for loop in (first, second):
        _check_free(loop)
        head, end = loop.lines[0], loop.lines[-1]
        if head.name or head.label or end.label or not (head.source.trails and end.source.leads):
            raise Refusal(f"the loop over {loop.variable} has a name or a label", loop.first)
    if first.variable != second.variable and first.variable in _names(second):
        raise Refusal(f"the second loop uses {first.variable}, the variable of the first")
    made = Rewrite(first.first, [(first.lines[-1], []), (second.lines[0], [])])
    name = rf"(?<![\w%]){re.escape(second.variable)}\b"
    for line in second.lines[1:-1] if first.variable != second.variable else ():
        text = outside_literals(line.source.text, name, first.variable)
        if text != line.source.text:
            if not (line.source.leads and line.source.trails) or line.directive or source.has_hollerith(line):
                raise Unwritable
            rows = source.written(
                outside_literals(text, r"\s+", " ").lstrip("0123456789 "), line.number, label=line.label
            )
            made.replaced.append((line, _tagged(rows, line.number, source)))
    return made


def _check_free(loop: Loop) -> None:
    check_whole_lines(loop)
    x = loop.statement
    if isinstance(x, s.Do) and x.kind != "do":
        raise Refusal("it is not a plain do loop", loop.first)
    directives = [each for each in (*loop.around, *s.walk(s.nested(x))) if isinstance(each, s.Construct)]
    if directives:
        raise Refusal(f"it touches the source's own '{directives[0].directive.name}' directive", directives[0].line)


def _nest(loop: Loop, depth: int) -> list[Loop]:
    _check_free(loop)
    nest = [loop]
    while len(nest) < depth:
        nest.append(only_inner(nest[-1]))
    for each in nest:
        if not (each.lines[0].source.leads and each.lines[0].source.trails) or "'" in each.lines[0].text:
            raise Unwritable
    return nest


def control_of(loop: Loop) -> list[str]:
    """The loop's variable, bounds and any step, as text."""
    variable, _, bounds = re.sub(r"^do\d*,?", "", loop.lines[0].text).partition("=")
    return [variable, *split(bounds)]


def header_rows(loop: Loop, control: list[str], source: Source, sentinel: str = "") -> list[Row]:
    line = loop.lines[0]
    end = re.split(r"^do(\d*)", line.text)[1]
    words = (f"{line.name}:" * bool(line.name), "do", end, control[0], "=", ", ".join(control[1:]))
    return _tagged(source.written(" ".join(filter(None, words)), loop.first, sentinel, line.label), loop.first, source)


def _tagged(rows: list[Row], line: int, source: Source) -> list[Row]:
    return [rows[0]._replace(tag=source.rows[line - 1].tag), *rows[1:]]


def _names(loop: Loop) -> set[str]:
    statements = list(s.walk((loop.statement,)))
    names = {ref.name for x in statements for ref in references(*s.expressions(x))}
    return names | {x.variable for x in statements if isinstance(x, s.Do)}
