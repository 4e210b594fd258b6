"""Writes a kernel: its directives, associate names for its data, and the loops on the host that may stand in for it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from psybuild.device.codegen.emitter import Around, Emitter
from psybuild.device.codegen.launches import is_in_place, launch_tests, loop_order, map_types_of, switches_of
from psybuild.device.dialect import TO, TOFROM
from psybuild.device.kernels.kernel import Kernel
from psybuild.device.planning.plan import Launch
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.transform.copies import Copier
from psybuild.transform.edit import Edit, nested_edits
from psybuild.transform.loops.clamp import clamp, clamped_header
from psybuild.transform.loops.guard import Version, guard
from psybuild.transform.statements.rename import Renamer


class _Watch(NamedTuple):
    """An added test of an extreme's operand."""

    line: Line  # that it stands before
    test: str
    flag: str  # that it raises


class KernelWriter:
    def __init__(
        self, kernel: Kernel, launch: Launch, emitter: Emitter, copier: Copier, host_updates: Callable[[], Around]
    ) -> None:
        """`host_updates` makes what goes round the loop if it runs on the host."""
        self._kernel = kernel
        self._launch = launch
        self._emitter = emitter
        self._copier = copier
        self._host_updates = host_updates
        self._loop = kernel.loop
        self._source = emitter.source
        renamed = kernel.data.renamed
        self._aliases = {text: emitter.name(text, renamed[text].parts[-1].name) for text in sorted(renamed)}
        self._renamer = Renamer(self._aliases, kernel.data.hidden)
        self._watches: list[_Watch] = []
        for flag, tests in (("nan", kernel.extremes.nans), ("negative_zero", kernel.extremes.negative_zeros)):
            self._watches += [_Watch(line, test, emitter.variable("logical", flag)) for line, test in tests]
        self._flags = list(dict.fromkeys(watch.flag for watch in self._watches))

    def edit(self, queue_clauses: Sequence[str]) -> Edit:
        kernel = self._kernel
        plan = self._emitter.plan
        clauses = [*self._emitter.dialect.map_clauses(self._map_types()), *queue_clauses]
        flags = [(watch.line.number, watch.flag) for watch in self._watches]
        directives = kernel.directives(self._source, clauses, flags)
        if is_in_place(kernel, plan):
            for loop in kernel.clamped:
                directives.include(clamp(self._source, loop))
            return directives
        code = self._rewritten(directives)
        if kernel.extremes.may_rerun:
            code = self._with_rerun(code)
        if levels := launch_tests(kernel, plan):
            return self._beside_the_original(code, levels)
        edit = Edit(self._source)
        edit.replace(self._loop.top, self._loop.end, *code)
        return edit

    def _map_types(self) -> dict[str, str]:
        data = self._kernel.data
        switches = switches_of(self._kernel, self._emitter.plan)
        map_types = {}
        for text, map_type in map_types_of(self._kernel, self._launch).items():
            item = self._aliases.get(text, text)
            if text in switches and text in data.may_map_none:
                rank = len(data.arrays[text].located.symbols[-1].shape)
                item = _empty_unless(switches[text], item, rank)
            map_types[item] = map_type
        read_only = (*data.structures, *(self._aliases[name] for name in data.constants))
        reduced = (*self._kernel.reductions, *self._flags)
        return map_types | dict.fromkeys(read_only, TO) | dict.fromkeys(reduced, TOFROM)

    def _rewritten(self, directives: Edit) -> list[Node]:
        """The kernel's loops, written anew between their directives."""
        kernel = self._kernel
        loop = self._loop
        clamped = kernel.clamped
        headers = {inner.lines[0]: inner for inner in clamped}  # the loop whose `do` statement goes on each line
        for old, new in zip(kernel.nest, loop_order(kernel), strict=True):
            headers[old.lines[0]] = new

        def change(line: Line, statement: Syntax) -> Syntax:
            header = headers.get(line)
            if header and header.head is not line:
                statement = Syntax.of(header.head)
            statement = self._renamer.statement(statement)
            return clamped_header(header, statement) if header and header in clamped else statement

        code: list[Node] = []
        for line, copy in zip(loop.lines, self._copier.copy([loop], change), strict=True):
            code += directives.added_before(loop.routine.top_of(line))
            for watch in self._watches:
                if watch.line is line:
                    test = self._renamer.statement(Syntax(f"if ({watch.test}) {watch.flag} = .true."))
                    code += self._source.code(line.number, test.text)
            code += [copy, *directives.added_after(line)]
        # gfortran gives a device the address, and not the value, of a scalar that an associate name stands for.
        selectors = {f"({text})" if text in kernel.data.values else text: name for text, name in self._aliases.items()}
        return self._emitter.associated(loop.first, selectors, code)

    def _with_rerun(self, on_device: list[Node]) -> list[Node]:
        """The kernel, then the loop on the host from the same initial values if a flag says that the order showed."""
        kernel = self._kernel
        emitter = self._emitter
        beside = self._loop.first
        saved = {name: emitter.name(f"initial {name}", f"{name}_initial") for name in kernel.reductions}
        tests = [self._flags[0]] if kernel.extremes.nans else []
        tests += [f"({self._flags[-1]} .and. {name} == 0)" for name in kernel.extremes.signed]
        before, after = self._host_updates()
        code = [
            *emitter.code(beside, *(f"{flag} = .false." for flag in self._flags)),
            *on_device,
            *emitter.code(beside, f"if ({' .or. '.join(tests)}) then"),
            *emitter.code(beside, *(f"{name} = {initial}" for name, initial in saved.items())),
            *before,
            *self._copier.copy([self._loop]),
            *after,
            *emitter.code(beside, "end if"),
        ]
        return emitter.associated(beside, {f"({name})": initial for name, initial in saved.items()}, code)

    def _beside_the_original(self, on_device: list[Node], levels: list[list[str]]) -> Edit:
        """The kernel if the tests hold, and otherwise the user's own loop between updates."""
        source = self._source
        loop = self._loop
        testing = Edit(source)
        condition, *later = (" .and. ".join(level) for level in levels)
        if later:
            flag = self._emitter.variable("logical", "ready")
            steps = [f"{flag} = {condition}", *(f"if ({flag}) {flag} = {test}" for test in later)]
            testing.before(loop.top, *source.code(loop.first, *steps))
            condition = flag
        before, after = self._host_updates()
        updating = Edit(source)
        updating.before(loop.top, *before)
        updating.after(loop.end, *(added.standing_for(source.origin_of(loop.last)) for added in after))
        return nested_edits(source, (testing, guard(source, [loop], [Version(condition, on_device)]), updating))


def _empty_unless(test: str, array: str, rank: int) -> str:
    """A section that is the whole array if the test holds, and otherwise has no element."""
    leading = [":" for _ in range(rank - 1)]
    last = f":merge(ubound({array},{rank}),lbound({array},{rank}) - 1,{test})"
    return f"{array}({','.join([*leading, last])})"
