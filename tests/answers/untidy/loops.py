"""Nests over fields: plain ones, ones with a scratch column, and ones that call a routine for each column."""

from dataclasses import replace

from answers.untidy import points
from answers.untidy.expressions import Point, value
from answers.untidy.habits import HABITS
from answers.untidy.model import Field, Scope
from answers.untidy.units import START, define, new_unit

# They were never run, so most are wrong.
SLEEPING = (
    (["!$omp parallel do"], []),
    (["!$omp parallel do private(i, t, u) reduction(+:total)"], ["!$omp end parallel do"]),
    (["!$omp parallel", "!$omp do"], ["!$omp end do nowait", "!$omp end parallel"]),
    (["!$omp simd"], []),
    (["!$omp target teams distribute parallel do"], []),
    (["!$acc parallel loop async(1)"], []),
    (["!$acc kernels"], ["!$acc end kernels"]),
    (["!$acc data create(t)", "!$acc parallel loop collapse(2)"], ["!$acc end data"]),
)


def limits(model, extent, interior):
    first, last = ("2", f"{extent} - 1") if interior else ("1", extent)
    form = model.weighted({"up": 20, "down": 2, "stride": 1, "empty": 2})
    if form == "empty":
        model.note("empty range")
        return f"{first}, ({last})*(it - 2)"
    return {"up": f"{first}, {last}", "down": f"{last}, {first}, -1", "stride": f"{first}, {last}, 2"}[form]


def loop(scope, index, bounds, body):
    if scope.model.odds(0.7 if scope.unit.kind == "fixed" else 0.05):
        scope.model.note("labelled loop")
        label = scope.model.label()
        return [f"do {label} {index} = {bounds}", *body, f"{label} continue"]
    return [f"do {index} = {bounds}", *body, "end do"]


def _body(point):
    model = point.model
    lines = []
    for _ in range(model.pick([1, 1, 2])):
        lines += points.statement(point)
    if model.odds(0.08):
        model.note("cycle")
        lines.insert(0, f"if ({point.here} > 0.6d0) cycle")
    return lines


def _finish(point, lines):
    model = point.model
    if model.odds(0.04):
        model.note("jump to a loop")
        label = model.label()
        lines = [f"if (it == 2) go to {label}", "u = 0.1d0*it", f"{label} {lines[0]}", *lines[1:]]
    elif point.scope.unit.kind != "library" and model.odds(0.12):
        model.note("sleeping directive")
        opening, closing = model.pick(SLEEPING)
        lines = [*opening, *lines, *closing]
    return [*point.before, *lines, *dict.fromkeys(point.after)]


def nest(scope, target=None, interior=None):
    model = scope.model
    if interior is None:
        interior = model.odds(0.5)
    point = Point(scope, target or scope.target(), interior, [], [])
    body = _body(point)
    rows, columns = limits(model, "nx", interior), limits(model, "ny", interior)
    if "(it - 2)" in columns and model.odds(0.6):
        rows = "2, (nx - 1)*(it - 2)"
    elif model.odds(0.04):
        rows = "2, min(j, nx - 1)"
    if scope.unit.kind == "fixed" and model.odds(0.3):
        model.note("shared label")
        label = model.label()
        return _finish(point, [f"do {label} j = {columns}", f"do {label} i = {rows}", *body, f"{label} continue"])
    if "j" not in rows and model.odds(0.08):
        return _finish(point, loop(scope, "i", rows, loop(scope, "j", columns, body)))
    return _finish(point, loop(scope, "j", columns, loop(scope, "i", rows, body)))


def fill(scope, target):
    """Set every element of a field that the scope does not have yet."""
    source = scope.source().at("i", "j")
    store = f"{target.at('i', 'j')} = sqrt(abs({source}) + 0.1d0)/(1.1d0 + {source}**2)"
    return loop(scope, "j", "1, ny", loop(scope, "i", "1, nx", [store]))


def next_row(scope):
    model, target = scope.model, scope.target()
    if not model.settings.loose or not target.sequence:
        return None
    model.note("subscript into the next row")
    here, source = target.at("i", "j"), scope.source().at("i", "j")
    form = model.pick(["read", "write", "long"])
    if form == "long":
        flat = target.at("i", "1")
        return loop(scope, "i", "1, nx*ny", [f"{flat} = sqrt(abs({flat}) + 0.2d0)/(1.2d0 + {flat}**2)"])
    store = f"{here} = 0.5d0*{target.at('i + 1', 'j')} + sqrt(abs({source}))/3"
    if form == "write":
        store = f"{target.at('i + 1', 'j')} = 0.5d0*{here} + sqrt(abs({source}))/3"
    return loop(scope, "j", "1, ny - 1", loop(scope, "i", "1, nx", [store]))


def _scratch(model, unit):
    """A column that holds nothing from one use to the next."""
    name = model.fresh("w")
    kind = model.weighted({"automatic": 3, "local": 3, "saved": 1, "common": 1, "module": 1})
    if kind == "automatic" and unit.kind != "main":
        unit.declare(f"real(8) :: {name}(nx)")
    elif kind == "module":
        model.state.append(f"real(8) :: {name}(200) = 0")
        unit.use(f"state, only: {name}")
    else:
        unit.declare(f"real(8){', save' if kind == 'saved' else ''} :: {name}(200)")
        if kind == "common":
            unit.declare(f"common /{name}_block/ {name}")
    model.note(f"{kind} scratch")
    return Field(name, name, column=True)


def _through(point, scratch):
    scope = point.scope
    filling = loop(scope, "i", "1, nx", [f"{scratch.at('i', 'j')} = {value(replace(point, interior=False))}"])
    if scope.model.odds(0.3):
        filling += loop(scope, "i", "2, nx", [f"{scratch.name}(i) = 0.6d0*{scratch.name}(i) + {scratch.name}(i - 1)/3"])
    using = f"{point.here} = 0.5d0*{point.here} + 0.4d0*{scratch.at(scope.model.pick(['i', 'nx + 1 - i']), 'j')}"
    return [*filling, *loop(scope, "i", "1, nx", [using])]


def with_scratch(scope):
    point = Point(scope, scope.target(), False, [], [])
    scratch = _scratch(scope.model, scope.unit)
    if scope.model.odds(0.3):
        point.after.append(f"write (6, *) {scratch.name}(3)")
    return _finish(point, loop(scope, "j", "1, ny", _through(point, scratch)))


def habit(scope):
    point = Point(scope, scope.target(), False, [], [])
    name = scope.model.pick(list(HABITS))
    body = HABITS[name](point)
    if body is None:
        return None
    scope.model.note(name)
    return _finish(point, loop(scope, "j", "1, ny", body))


def by_columns(scope):
    model, target = scope.model, scope.target()
    if model.budget <= 0:
        return None
    model.budget -= 1
    model.note("call for each column")
    unit = new_unit(model, "column", scope.unit)
    extent = model.pick(["nx", "nx", "*", "1" if model.settings.loose else "nx"])
    if extent == "1":
        model.note("W(1)")
    unit.declare("integer :: nx, ny, it, jj", f"real(8) :: x({extent}), y({extent})")
    x, y = Field("x", "x", column=True), Field("y", "y", column=True, writable=False)
    point = Point(Scope(model, unit, (x, y)), x, False, [], [])
    source = scope.source(besides=target)
    columns, other = "1, ny", "j"
    if source == target or model.odds(0.3):
        columns, other = "2, ny", "j - 1"
    if model.settings.loose and model.odds(0.15):
        model.note("one array passed twice")
        source = target
    arguments = [target.buffer("j"), source.buffer(other), "nx", "ny", "it", "j"]
    dummies = "x, y, nx, ny, it, jj"
    form = model.pick(["plain", "scratch", "work"])
    if form == "plain":
        body = loop(point.scope, "i", "1, nx", _body(point))
    elif form == "scratch":
        body = _through(point, _scratch(model, unit))
    else:
        unit.declare(f"real(8) :: work({extent})")
        dummies += ", work"
        arguments.append(_scratch(model, scope.unit).name)
        body = _through(point, Field("work", "work", column=True))
    define(model, unit, f"subroutine {unit.name}({dummies})", [*START, "j = jj", *point.before, *body])
    calling = loop(scope, "j", columns, [f"call {unit.name}({', '.join(arguments)})"])
    return _finish(Point(scope, target, False, [], []), calling)


def relax(scope):
    target = scope.target()
    here, source = target.at("i", "j"), scope.source(besides=target).at("i", "j")
    store = f"{here} = 0.6d0*{here} + sqrt(abs({source}) + 0.1d0)/(3 + {source}**2)"
    return ["do j = 1, ny", "do i = 1, nx", store, "end do", "end do"]
