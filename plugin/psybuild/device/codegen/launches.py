"""Writes a kernel: its directives, associate names for its data, and the loops on the host that may stand in for it."""

from collections.abc import Callable, Sequence

from psybuild.device.codegen.emitter import Emitter
from psybuild.device.dialect import BOTH, IN
from psybuild.device.kernels import trip_counts
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.kernels.renaming import Renamer
from psybuild.device.planning.plan import Launch
from psybuild.fortran.source import Line
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node as Code
from psybuild.transform.copies import Copier
from psybuild.transform.edit import Edit, nested_edits
from psybuild.transform.loops.guard import Version, guard
from psybuild.transform.routines import Loop

Updates = Callable[[], tuple[list[Code], list[Code]]]  # gives those before and after the loop, if it runs on the host


def ways_of(kernel: Kernel, launch: Launch) -> dict[str, str]:
    """The map type of each array, by its text. If one possible alias is written, all of them are copied back."""
    arrays = kernel.needs.arrays
    shares = any(each.written and each.located.datum in launch.shared for each in arrays.values())
    written = {each.located.datum for each in arrays.values() if each.written} | (launch.shared if shares else set())
    return {text: BOTH if each.located.datum in written else IN for text, each in arrays.items()}


def switches_of(kernel: Kernel, emitter: Emitter) -> dict[str, str]:
    """The arrays that may not exist while the kernel does not use them, each with the test that it does."""
    conditions = {datum: test for datum, test in kernel.needs.conditions.items() if datum in emitter.doubtful}
    arrays = kernel.needs.arrays.items()
    return {text: conditions[each.located.datum] for text, each in arrays if each.located.datum in conditions}


def tests_of(kernel: Kernel, emitter: Emitter) -> list[list[str]]:
    """The run-time tests that must hold to launch the kernel, in levels that are evaluated in order."""
    needs = kernel.needs
    switches = [test for text, test in switches_of(kernel, emitter).items() if text not in needs.may_map_none]
    contiguous = [
        f"is_contiguous({text})"
        for text, datum in needs.gapped.items()
        if datum.root in emitter.gapped or "pointer" in needs.arrays[text].located.symbols[-1].attributes
    ]
    return [each for each in (sorted(set(switches)), *map(list, needs.tests.levels), contiguous) if each]


def order_of(kernel: Kernel) -> list[Loop]:
    """The kernel's collapsed loops, with the unit-stride one moved innermost where possible."""
    best = max(reversed(kernel.nest), key=kernel.along_memory)
    is_plain = all(_has_a_plain_header(each) for each in kernel.nest)
    return [*(each for each in kernel.nest if each is not best), best] if is_plain and not kernel.lanes else kernel.nest


def _has_a_plain_header(loop: Loop) -> bool:
    line = loop.head
    return line.source.trails and not (line.name or line.source.hollerith or Syntax.of(line).end_label)


def is_in_place(kernel: Kernel, emitter: Emitter) -> bool:
    """Whether the loop keeps its own lines, and is not written anew."""
    is_changed = kernel.needs.renamed or kernel.extremes.may_rerun or order_of(kernel) != kernel.nest
    return not (is_changed or tests_of(kernel, emitter))


class KernelWriter:
    def __init__(self, kernel: Kernel, launch: Launch, emitter: Emitter, copier: Copier, updates: Updates) -> None:
        self._kernel, self._launch, self._emitter, self._copier, self._updates = (
            kernel,
            launch,
            emitter,
            copier,
            updates,
        )
        self._loop, self._source = kernel.loop, emitter.source
        self._aliases = {text: emitter.alias(text) for text in sorted(kernel.needs.renamed)}
        self._renamer = Renamer(self._aliases, kernel.needs.hidden)
        self._watches: list[tuple[Line, str, str]] = []  # each added test, with the flag that it raises
        for name, tests in (("nan", kernel.extremes.nans), ("negative_zero", kernel.extremes.negative_zeros)):
            self._watches += [(line, test, emitter.variable("logical", name)) for line, test in tests]
        self._flags = list(dict.fromkeys(flag for _, _, flag in self._watches))

    def edits(self, queue: Sequence[str]) -> Edit:
        kernel, loop, source = self._kernel, self._loop, self._source
        clauses = [*self._emitter.syntax.maps(self._ways()), *queue]
        edits = kernel.directives(source, clauses, [(line.number, flag) for line, _, flag in self._watches])
        if is_in_place(kernel, self._emitter):
            for each in kernel.clamped:
                edits.rewrite(each.head, trip_counts.clamped(each, Syntax.of(each.head)))
            return edits
        rows = self._with_rerun(self._copy(edits))
        if levels := tests_of(kernel, self._emitter):
            return self._beside_the_original(rows, levels)
        edits = Edit(source)
        edits.replace(loop.top, loop.end, *rows)
        return edits

    def _ways(self) -> dict[str, str]:
        kernel, needs = self._kernel, self._kernel.needs
        switches, found = switches_of(kernel, self._emitter), {}
        for text, way in ways_of(kernel, self._launch).items():
            item = self._aliases.get(text, text)
            if text in switches and text in needs.may_map_none:
                item = _empty_unless(switches[text], item, len(needs.arrays[text].located.symbols[-1].shape))
            found[item] = way
        read_only = (*needs.structures, *(self._aliases[each] for each in needs.constants))
        return found | dict.fromkeys(read_only, IN) | dict.fromkeys((*kernel.reductions, *self._flags), BOTH)

    def _copy(self, directives: Edit) -> list[Code]:
        """The kernel's loops, written anew between their directives."""
        kernel, loop, source = self._kernel, self._loop, self._source
        moved = {ours.lines[0]: theirs for ours, theirs in zip(kernel.nest, order_of(kernel), strict=True)}
        loops = {each.lines[0]: each for each in kernel.clamped} | moved

        def change(line: Line, statement: Syntax) -> Syntax:
            if line in moved and moved[line].head is not line:
                statement = Syntax.of(moved[line].head)
            statement = self._renamer.statement(statement)
            return trip_counts.clamped(loops[line], statement) if loops.get(line) in kernel.clamped else statement

        rows: list[Code] = []
        for line, copy in zip(loop.lines, self._copier.copy([loop], change), strict=True):
            rows += directives.added_before(loop.routine.top_of(line))
            for _, test, flag in (each for each in self._watches if each[0] is line):
                watch = self._renamer.statement(Syntax(f"if ({test}) {flag} = .true."))
                rows += source.code(line.number, watch.text)
            rows += [copy, *directives.added_after(line)]
        # gfortran gives a device the address, and not the value, of a scalar that an associate name stands for.
        values = kernel.needs.values
        selectors = {f"({text})" if text in values else text: name for text, name in self._aliases.items()}
        return self._emitter.associated(loop.first, selectors, rows)

    def _with_rerun(self, rows: list[Code]) -> list[Code]:
        """The kernel, then the loop on the host from the same initial values if a flag says that the order showed."""
        kernel, emitter, beside = self._kernel, self._emitter, self._loop.first
        if not kernel.extremes.may_rerun:
            return rows
        saved = {name: emitter.name(f"initial {name}", f"{name}_initial") for name in kernel.reductions}
        tests = [self._flags[0]] if kernel.extremes.nans else []
        tests += [f"({self._flags[-1]} .and. {name} == 0)" for name in kernel.extremes.signed]
        before, after = self._updates()
        rows = [
            *emitter.code(beside, *(f"{flag} = .false." for flag in self._flags)),
            *rows,
            *emitter.code(beside, f"if ({' .or. '.join(tests)}) then"),
            *emitter.code(beside, *(f"{name} = {initial}" for name, initial in saved.items())),
            *before,
            *self._copier.copy([self._loop]),
            *after,
            *emitter.code(beside, "end if"),
        ]
        return emitter.associated(beside, {f"({name})": initial for name, initial in saved.items()}, rows)

    def _beside_the_original(self, kernel: list[Code], levels: list[list[str]]) -> Edit:
        source, loop = self._source, self._loop
        tests, on_host = Edit(source), Edit(source)
        test, *later = (" .and. ".join(each) for each in levels)
        if later:
            flag = self._emitter.variable("logical", "ready")
            steps = [f"{flag} = {test}", *(f"if ({flag}) {flag} = {each}" for each in later)]
            tests.before(loop.top, *source.code(loop.first, *steps))
            test = flag
        before, after = self._updates()
        on_host.before(loop.top, *before)
        on_host.after(loop.end, *(each.standing_for(source.origin_of(loop.last)) for each in after))
        return nested_edits(source, (tests, guard(source, [loop], [Version(test, kernel)]), on_host))


def _empty_unless(test: str, array: str, rank: int) -> str:
    lower, upper = f"lbound({array},{rank})", f"ubound({array},{rank})"
    return f"{array}({':,' * (rank - 1)}:merge({upper},{lower} - 1,{test}))"
