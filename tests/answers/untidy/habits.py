"""Less common shapes of a loop over columns. Each takes a Point, and returns the body of the loop over j."""

from answers.untidy.expressions import element, value
from answers.untidy.model import Field
from answers.untidy.units import define, new_unit


def _rows(*body):
    return ["do i = 1, nx", *body, "end do"]


def _mixed_in(point, text):
    return f"{point.here} = 0.5d0*{point.here} + 0.4d0*({text})"


def _reallocated_scratch(point):
    model = point.model
    if not model.allows(2003):
        return None
    name = model.fresh("list")
    point.scope.unit.declare(f"real(8), allocatable :: {name}(:)")
    if model.odds(0.5):
        point.after.append(f"write (6, *) {name}(2)")
    making = f"{name} = (/ (sqrt(abs({point.target.at('k', 'j')})), k = 1, 2 + mod(j, 5)) /)"
    return [making, *_rows(_mixed_in(point, f"sum({name})/(6 + {element(point)}**2)"))]


def _allocated_scratch(point):
    name = point.model.fresh("list")
    point.scope.unit.declare(f"real(8), allocatable :: {name}(:)")
    using = _rows(_mixed_in(point, f"{name}(nx + 1 - i)"))
    return [f"allocate ({name}(nx))", *_rows(f"{name}(i) = {value(point)}"), *using, f"deallocate ({name})"]


def _pointer_to_scratch(point):
    name = point.model.fresh("row")
    point.scope.unit.declare(f"real(8), target :: {name}s(200, 2)", f"real(8), pointer :: {name}(:)")
    pointing = f"{name} => {name}s(:, 1 + mod(j, 2))"
    return [pointing, *_rows(f"{name}(i) = {value(point)}"), *_rows(_mixed_in(point, f"{name}(nx + 1 - i)"))]


def _structure(point):
    name = point.model.fresh("cell")
    point.model.state += [f"type {name}_type", "real(8) :: v(2) = 0.1d0, q = 0.2d0", "end type"]
    point.scope.unit.use(f"state, only: {name}_type")
    point.scope.unit.declare(f"type({name}_type) :: {name}")
    point.before.append(f"{name}%q = 0.1d0*it")
    if point.model.odds(0.4):
        point.after.append(f"write (6, *) {name}%v")
    return _rows(f"{name}%v(1) = {value(point)}", _mixed_in(point, f"{name}%v(1) + {name}%v(2)*{name}%q"))


def _partly_set_scratch(point):
    """One element is set before the loop, and the others in it."""
    name = point.model.fresh("flux")
    point.scope.unit.declare(f"real(8) :: {name}(0:200)")
    point.before.append(f"{name}(0) = 0.1d0*it")
    return [*_rows(f"{name}(i) = {value(point)}"), *_rows(_mixed_in(point, f"{name}(i) - {name}(i - 1)"))]


def _strings(point):
    point.scope.unit.declare("character(len=8) :: tag")
    naming = ["tag = 'dry'", f"if ({element(point)} > 0.4d0) tag = trim(tag) // 'ish'"]
    return _rows(*naming, _mixed_in(point, "0.1d0*len_trim(tag)"))


def _search(point):
    """The inner loop's index is used after it."""
    search = _rows(f"if ({element(point)} > 0.7d0) exit")
    return [*search, "k = min(i, nx)", *_rows(_mixed_in(point, "sqrt(1d0*k/nx)"))]


def _named_cycle(point):
    name = point.model.fresh("rows")
    inner = ["do k = 1, 3", f"if ({point.here} > 0.6d0) cycle {name}", f"{point.here} = {value(point)}", "end do"]
    return [f"{name}: do i = 1, nx", *inner, f"end do {name}"]


def _jumps(point):
    model = point.model
    low, high, end = model.label(), model.label(), model.label()
    choice = model.pick(
        [f"if ({element(point)} - 0.4d0) {low}, {high}, {high}", f"go to ({low}, {high}), 1 + mod(i, 2)"]
    )
    branches = [f"{low} t = {value(point)}", f"go to {end}", f"{high} t = {element(point)}"]
    return [f"do {end} i = 1, nx", choice, *branches, f"{end} {_mixed_in(point, 't')}"]


def _iteration(point):
    loop = ["do while (u*u - t > 1d-2)", "u = (u + t/u)/2", "end do"]
    return _rows(f"t = min(abs({element(point)}), 2d0) + 0.1d0", "u = 2", *loop, _mixed_in(point, "u/2"))


def _counter(point):
    point.before.append("kount = 0")
    return _rows("kount = kount + 1", _mixed_in(point, f"mod(kount, 7)*0.1d0 + {element(point)}/3"))


def _scatter(point):
    there = point.target.at("i", point.model.pick(["1 + mod(7*j, ny)", "(j + 1)/2", "ny + 1 - j"]))
    return _rows(f"{there} = 0.5d0*{there} + {element(point)}/(2 + {element(point)}**2)")


def _column_statement(point):
    if not point.target.shaped:
        return None
    column = point.target.section(columns=("j",))
    forms = [f"{column}/(0.9d0 + maxval(abs({column})))", f"0.5d0*{column} + sqrt(abs(cshift({column}, 1)))/3"]
    return [f"{column} = {point.model.pick(forms)}"]


def _carved_work(point):
    """The work array and the results are parts of one pool."""
    model, caller = point.model, point.scope.unit
    unit, pool = new_unit(model, "solve", caller), model.fresh("store")
    extent = "1" if model.settings.loose else "nx"
    room = model.pick([extent, "*", "lw"]) if model.settings.loose else extent
    unit.declare("integer :: nx, ny, lw", f"real(8) :: w({room}), c(nx, ny)")
    filling = _rows("w(i) = sqrt(abs(c(i, j)) + 0.1d0)/(1 + c(i, j)**2)")
    body = ["do j = 1, ny", *filling, *_rows("c(i, j) = w(nx + 1 - i)/2 + w(i)/3"), "end do"]
    define(model, unit, f"subroutine {unit.name}(nx, ny, lw, w, c)", body)
    caller.declare(f"real(8), allocatable :: {pool}(:)")
    carved = Field(pool, pool, offset="nx + ").at("i", "j")
    point.before.append(f"allocate ({pool}(nx + nx*ny))")
    point.after.append(f"call {unit.name}(nx, ny, nx + nx*ny, {pool}(1), {pool}(nx + 1))")
    point.after.append(f"write (6, *) {pool}(2), {pool}(nx + 5), sum({pool})")
    point.after.append(f"deallocate ({pool})")
    return _rows(f"{carved} = {value(point)}")


def _procedure_argument(point):
    model, caller = point.model, point.scope.unit
    given = new_unit(model, "law", caller)
    given.declare("real(8) :: x", "integer, save :: calls = 0")
    counting = ["calls = mod(calls + 1, 7)"] if model.odds(0.4) else []
    define(model, given, f"subroutine {given.name}(x)", [*counting, "x = sqrt(abs(x))/(1.3d0 + 0.1d0*calls)"])
    if given.kind != "module":
        caller.declare(f"external {given.name}")
    taker = new_unit(model, "apply", caller)
    taker.declare("external law", "integer :: nx", "real(8) :: x(nx)")
    define(model, taker, f"subroutine {taker.name}(law, nx, x)", _rows("call law(x(i))"))
    return [f"call {taker.name}({given.name}, nx, {point.target.buffer('j')})"]


HABITS = {
    "scratch reallocated by assignment": _reallocated_scratch,
    "allocated scratch": _allocated_scratch,
    "pointer to scratch": _pointer_to_scratch,
    "structure as scratch": _structure,
    "partly set scratch": _partly_set_scratch,
    "strings": _strings,
    "index used after its loop": _search,
    "named cycle": _named_cycle,
    "arithmetic if or computed go to": _jumps,
    "do while at each point": _iteration,
    "induction variable": _counter,
    "scatter": _scatter,
    "statement on each column": _column_statement,
    "work array carved from a pool": _carved_work,
    "procedure argument": _procedure_argument,
}
