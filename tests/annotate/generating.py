"""Random programs that tempt the annotate stage. Each is valid, sets all that it reads, and stays in bounds.

A program is a routine with the arguments of `hints.driving.module`, and in another file the procedures that it calls.
Every array runs from 0 to at least n + 1, and n is at most 11.
"""

import random

STATE = """module {name}_state
implicit none
type cell
  integer :: v(0:12) = 1, q = 2
end type
integer :: gs, gw(0:12), gm(0:12, 0:12)
contains
{procedures}
subroutine reset()
  integer :: cs, cw(0:12)
  common /{name}_block/ cs, cw
  gs = 1; gw = 2; gm = 3; cs = 4; cw = 5
end subroutine
integer function left(which)
  integer :: which, cs, cw(0:12)
  common /{name}_block/ cs, cw
  left = merge(gs + sum(gw), cs + sum(cw), which == 1) + sum(gm)
end function
end module
subroutine {name}_outside(n, col, z)
  implicit integer (a-z)
  dimension col(0:*)
  common /{name}_block/ other, line(0:12)
{outside}
end subroutine
"""
PROCEDURES = """subroutine column(n, col, z)
  integer :: n, col(0:n + 1), z, m, own(0:12)
{column}
end subroutine
subroutine shaped(col, z)
  integer, intent(inout) :: col(0:)
  integer, intent(in) :: z
  integer :: m, n, own(0:12)
  n = size(col) - 2
{shaped}
end subroutine
subroutine fill(n, col, z)
  integer :: n, col(0:12), z, m
{fill}
end subroutine
subroutine row(n, plane, at)
  integer :: n, plane(0:n + 1, 0:n + 1), at
{row}
end subroutine
integer function f(z)
  integer, intent(in) :: z
  integer, save :: last = 0
{f}
end function
"""
ROUTINE = """module {name}_mod
contains
subroutine {name}(n, a, b, c, x, y, map, s)
use {name}_state
implicit none
integer, intent(in) :: n, map(n)
integer, intent(inout) :: a(0:n + 1, 0:n + 1), b(0:n + 1, 0:n + 1), c(0:n + 1, 0:n + 1), x(0:n + 1), y(0:n + 1), s
integer :: i, j, k, t, u, w(0:n + 1), v(0:12), cs, cw(0:12), e1(0:13), e2(0:12)
integer, target :: aim(0:13)
integer, pointer :: p(:)
integer, allocatable :: h(:)
logical :: flag
real :: r
type(cell) :: d, cells(0:12)
common /{name}_block/ cs, cw
equivalence (e1(1), e2(0))
call reset()
allocate(h(0:n + 1))
i = 0; j = 0; k = 0; t = 1; u = 2; w = 3; v = 4; h = 5; e1 = 6; aim = 7; flag = .false.; r = 0.1
p(0:) => aim({shift}:)
{body}
s = s + {kept}
contains
subroutine inner(at)
integer :: at
{inner}
end subroutine
end subroutine
end module
"""
_LEFT = [*"tuijk", "sum(w)", "sum(v)", "sum(h)", "left(1)", "left(2)", "merge(1, 0, flag)", "transfer(r, 1)"]
_LEFT += ["d%q + sum(d%v)", "cw(1) + cs", "gs"]
_ALWAYS_LEFT = "sum(e1) + sum(aim) + sum(cells%q) + sum(cells(1)%v) + sum(cells(n)%v) + sum(gm)"
_SCALARS = ("t", "t", "u", "u", "gs", "cs", "d%q")
_SCRATCH = ("w", "w", "v", "v", "h", "gw", "cw", "d%v")
_VECTORS = ("x", "x", "x", "y", "y", "y", "p", "aim", "e1", "e2", "gw", "d%v")
_SPANS = ["1, n"] * 6 + ["0, n + 1", "2, n", "1, n - 1", "1, n, 2", "n, 1, -1"]


def program(name, seed):
    """The routine's file, and that of what it calls."""
    writer = _Writer(name, random.Random(seed))
    return writer.routine(), writer.state()


def _lines(text):
    return "\n".join(each.strip() for each in text.split(";"))


class _Writer:
    def __init__(self, name, chance):
        self.name, self.chance, self.pick, self.labels = name, chance, chance.choice, 0

    def mostly(self, usual, *others):
        return usual if self.chance.random() < 0.75 else self.pick(others)

    def routine(self):
        steps = [self.step() for _ in range(self.pick([1, 2, 2, 3]))]
        kept = " + ".join([*self.chance.sample(_LEFT, self.pick([0, 1, 3, 6])), f"&\n{_ALWAYS_LEFT}"])
        inner = self.mostly("a(1, at) = b(1, at) + t", "t = at", "x(at) = x(at) + j", "w(1) = at; y(at) = w(1)")
        parts = {"body": _lines("; ".join(steps)), "kept": kept, "inner": _lines(inner), "shift": self.pick("01")}
        return ROUTINE.format(name=self.name, **parts)

    def state(self):
        def on_column(scalar, scratch):
            usual = f"do m = {self.pick(_SPANS)}; col(m) = 3 * col(m) + z; end do"
            through = "do m = {1}; {0}(m) = col(m) + z; end do; do m = 1, n; col(m) = {0}(n + 1 - m); end do"
            return self.pick(
                [usual] * 4
                + ["do m = 1, n; col(m) = col(m - 1) + z; end do", "if (z > 3) return; col(1) = z"]
                + [f"{scalar} = z; col(1) = {scalar}", f"col(1) = {scalar}", f"if (z == 2) {scalar} = 3 * {scalar}"]
                + [through.format(scratch, "1, n"), f"col(1) = {scratch}(1)"]
            )

        own = "own = 1; "
        bodies = {
            "column": own + on_column("gs", self.pick(["own", "gw"])),
            "shaped": own + on_column("gs", "own"),
            "fill": self.pick(["", "", "", "if (z > 4) return; "])
            + self.mostly(
                f"do m = {self.pick(_SPANS)}; col(m) = m * z; end do", "col = z", "col(z) = z", "col = col + z"
            ),
            "row": self.mostly(
                "plane(:, at) = plane(:, at) + at", "plane(at, 1) = at", "plane(1, at) = plane(1, at - 1) + 1"
            ),
            "f": self.mostly(
                "f = 2 * z + 1", "last = last + 1; f = z + last", "f = z + gs", "f = gw(1)", "f = last; last = z"
            ),
        }
        procedures = PROCEDURES.format(**{key: _lines(text) for key, text in bodies.items()})
        return STATE.format(name=self.name, procedures=procedures, outside=_lines(on_column("other", "line")))

    def step(self):
        kinds = [lambda: self.loop([])] * 8 + [self.blocks, self.packed, self.whole_arrays, self.whole_arrays]
        made = self.pick(kinds)()
        return self.mostly(made, f"if (n > 4) then; {made}; end if", f"{made}; t = t + u", f"u = x(1); {made}")

    def index(self, own, indices):
        other = self.pick(indices)
        odd = [
            "n",
            "1",
            f"{other} + 1",
            f"{other} - 1",
            f"n + 1 - {other}",
            f"map({other})",
            f"({other} + 1) / 2",
            other,
        ]
        return own if self.chance.random() < 0.88 else self.pick(odd)

    def element(self, indices):
        first, last = self.index(indices[-1], indices), self.index(indices[0], indices)
        plane = f"{self.pick(['a', 'b', 'c', 'a', 'b', 'c', 'gm'])}({first}, {last})"
        vector = f"{self.pick(_VECTORS)}({last})"
        return self.pick([plane] * 6 + [vector] * 3 + [self.pick([f"cells({last})%v({first})", f"cells({last})%q"])])

    def value(self, indices):
        other = self.mostly(self.element(indices), self.pick(_SCALARS), indices[-1], f"f({indices[0]})")
        return f"{self.element(indices)} {self.pick('+-')} {self.pick(['', '3 * '])}{other}"

    def loop(self, indices):
        own = self.pick([each for each in "ijk" if each not in indices])
        triangles = [f"1, {indices[0]}", f"{indices[0]}, n"] if indices else ["1, n - 1"]
        limits, inside = self.mostly("1, n", "2, n", "n, 1, -1", "1, n, 2", *triangles), [*indices, own]
        deeper = (0, 0.45, 0.1, 0)[len(inside)]
        count = self.pick([1, 1, 2, 2, 3])
        body = "; ".join(
            self.loop(inside) if self.chance.random() < deeper else self.statement(inside) for _ in range(count)
        )
        if self.chance.random() < 0.1:
            self.labels += 1
            label = self.labels
            return (
                f"do {label} {own} = {limits}; if ({self.element(inside)} > 0) goto {label}; {body}; {label} continue"
            )
        return f"do {own} = {limits}; {body}; end do"

    def statement(self, indices):
        kinds = [self.store] * 5 + [self.through_scalar] * 2 + [self.reduction, self.control, self.call, self.call]
        return self.pick(kinds + [self.through_scratch] * 3 * (len(indices) < 3))(indices)

    def store(self, indices):
        return f"{self.element(indices)} = {self.value(indices)}"

    def through_scalar(self, indices):
        name, test = self.pick(_SCALARS), f"if ({self.element(indices)} > 0)"
        sets, uses = f"{name} = {self.element(indices)}", f"{self.element(indices)} = {name} + 1"
        both_ways = f"{test} then; {sets}; else; {name} = 3; end if; {uses}"
        odd = [
            f"{uses}; {sets}",
            f"{test} {sets}; {uses}",
            f"{test} then; {sets}; {uses}; end if",
            sets,
            f"{test} {sets}",
        ]
        return self.mostly(self.pick([f"{sets}; {uses}", both_ways]), *odd, f"if ({indices[0]} == n) {sets}")

    def through_scratch(self, indices):
        name, own = self.pick(_SCRATCH), self.pick([each for each in "ijk" if each not in indices])
        outer, inside = indices[0], [*indices, own]
        by_loop = f"do {own} = {self.pick(_SPANS)}; {self.mostly('', f'if (y({own}) > 0) ', '')}{name}({own}) = "
        fills = [by_loop + f"a({own}, {outer}); end do"] * 4 + [f"{name}(1:n) = b(1:n, {outer})", f"{name} = {outer}"]
        fills += [
            f"{name}(1:{outer}) = {outer}",
            f"{name}(1) = {outer}; do {own} = 2, n; {name}({own}) = {name}({own} - 1) + 1; end do",
        ]
        fills += [f"call fill(n, {name}, {outer})"] * 2 * (name in ("v", "gw", "cw", "d%v"))
        at = self.mostly(own, f"n + 1 - {own}", f"{own} - 1", f"{own} + 1", "1", f"map({own})")
        uses = [f"do {own} = 1, n; {self.element(inside)} = {name}({at}); end do"] * 3
        uses += [f"x({outer}) = sum({name}(1:n))", f"y({outer}) = {name}({self.pick(['1', 'n', outer])})"]
        return f"{self.pick(fills)}; {self.pick(uses)}"

    def reduction(self, indices):
        item, name = self.element(indices), self.pick(["s", "s", "t", "gs", "x(1)", f"v(map({indices[-1]}))"])
        return self.pick(
            [f"{name} = {name} {self.pick('+-')} {item}", f"{name} = {self.pick(['max', 'min'])}({name}, {item})"] * 2
            + [f"if ({item} > {name}) {name} = {item}", f"{name} = {item} - {name}", f"{name} = 3 * {name} + {item}"]
            + [
                f"r = r + 1.0 / (0.3 + abs(mod({item}, 99)))",
                f"r = max(r, 0.3 * {item})",
                f"{name} = {name} + 0.5 * mod({item}, 9)",
            ]
            + [f"if ({item} > 30) flag = .true.", f"flag = flag {self.pick(['.or.', '.and.', '.neqv.'])} {item} > 9"]
            + [f"flag = {item} > 0", f"if ({item} > t) then; t = {item}; u = {indices[0]}; end if"]
        )

    def control(self, indices):
        item, store, outer = self.element(indices), self.statement(indices), indices[0]
        return self.pick(
            [f"if ({item} > 0) cycle; {store}"] * 3
            + [
                f"{store}; if ({item} > 30) {self.pick(['exit', 'cycle', 'return'])}",
                f"if (n > 99) error stop; {store}",
            ]
            + [f"select case (mod({item}, 2)); case (0); {store}; case default; {self.store(indices)}; end select"]
            + [f"block; integer :: t; t = {item}; {self.element(indices)} = t; end block"]
            + [f"associate (z => {self.pick(['x', 'a(:, 1)', 't', item])}); z = z + {outer}; end associate"]
            + [f"u = 0; do while (u < {outer}); u = u + 2; end do; {self.element(indices)} = u"]
            + [f"where (a(:, {outer}) > 0) b(:, {self.index(outer, indices)}) = {outer}"]
        )

    def call(self, indices):
        outer, plane = self.index(indices[0], indices), self.pick("abc")
        column = self.mostly(f"{plane}(:, {outer})", f"{plane}({outer}, :)", "x", "w")
        start = self.mostly(f"{plane}(0, {outer})", f"{plane}(1, {indices[0]} - 1)", f"{plane}(1, {indices[0]})", "y")
        return self.pick(
            [
                f"call column(n, {self.pick([column, start])}, {indices[-1]})",
                f"call shaped({column}, {indices[-1]})",
                f"call {self.name}_outside(n, {start}, {indices[-1]})",
                f"call row(n, {plane}, {indices[0]})",
                f"call inner({indices[0]})",
            ]
        )

    def blocks(self):
        """A loop over blocks of three."""
        block = self.mostly("(j - 1) / 3 + 1", "(j - 1) / 4 + 1", "j / 6", "(j + 2) / 3")
        last = self.mostly("min(j + 2, n)", "min(j + 3, n)", "min(j + 1, n)")
        body = self.pick(
            [
                f"t = {block}; x(t) = 3 * x(t) + j",
                f"t = {block}; call shaped(a(:, t), j)",
                f"y(j:{last}) = 2 * y(j:{last}) + j",
                f"u = {last}; do i = j, u; x(i) = 3 * x(i) + j; end do",
                f"do i = 1, {last} - j + 1; y(j + i - 1) = i; end do",
            ]
        )
        return f"do j = 1, n, {self.mostly('3', '2', '4')}; {body}; end do"

    def packed(self):
        """A loop over a list of indices that was just made."""
        adding = self.mostly("t = t + 1; v(t) = i", "t = t + 1; v(t) = (i + 1) / 2", "t = t + 1; v(t) = i; v(1) = i")
        between = self.mostly("", "v(2) = v(1); ", "t = min(t + 1, n); ", "v = min(v, 3); ")
        use = self.mostly("x(v(j)) = 3 * x(v(j)) + j", "x(v(j)) = 3 * x(v(1)) + j", "x(v(j) / 2) = j")
        making = (
            f"v = 1; t = 0; do i = {self.pick(_SPANS[:6] + _SPANS[7:])}; if (y(i) > 0) then; {adding}; end if; end do"
        )
        return f"{making}; {between}do j = 1, t; {use}; end do"

    def whole_arrays(self):
        def section():
            return self.mostly("1:n", "0:n - 1", "2:n + 1", "n:1:-1")

        def vector():
            return self.mostly(
                f"{self.pick(_VECTORS)}({section()})", f"a({section()}, 1)", f"a(1, {section()})", "cells(1:n)%q"
            )

        def plane():
            return f"{self.pick('abc')}({section()}, {section()})"

        scalar = self.pick(["t", "x(1)", "a(1, 1)", "sum(y)", "f(2)", "size(h)"])
        return self.pick(
            [
                f"{vector()} = {vector()} + {self.pick([vector(), scalar, 'y(map)'])}",
                f"{plane()} = 2 * {plane()} - {scalar}",
            ]
            * 2
            + [
                f"a = {self.pick(['b + c', 'max(a, b)', 'transpose(a)', 'a + a(1, 1)'])}",
                f"h = x + {scalar}",
                "x = h + lbound(h, 1)",
            ]
        )
