"""Statements for the inside of a nest."""

from answers.untidy.expressions import element, value
from answers.untidy.model import first_that_applies
from answers.untidy.units import define, new_unit


def store(point):
    return [f"{point.here} = {value(point)}"]


def _through_scalar(point):
    model = point.model
    name = model.pick("tu")
    setting = f"{name} = {value(point)}"
    if model.odds(0.15):
        model.note("scalar carried between iterations")
        setting = f"if ({element(point)} > 0.4d0) {setting}"
    if model.odds(0.4):
        model.note("last value")
        point.after.append(f"write (6, *) {name}{model.pick(['', '', ', j'])}")
    return [setting, f"{point.here} = 0.6d0*{name} + 0.3d0*{element(point)}"]


def _branch(point):
    lines = [f"if ({element(point)} > 0.35d0) then", *statement(point)]
    if point.model.odds(0.5):
        lines += ["else", *store(point)]
    return [*lines, "end if"]


def _block(point):
    if not point.model.allows(2008):
        return None
    point.model.note("block")
    return ["block", "real(8) :: own", f"own = {value(point)}", f"{point.here} = own/(1 + abs(own))", "end block"]


def _guarded(point):
    if not point.scope.guarded:
        return None
    condition, field = point.model.pick(point.scope.guarded)
    return [f"if ({condition}) {point.here} = 0.5d0*{point.here} + 0.4d0*{field.at('i', 'j')}"]


def _extreme(point):
    model = point.model
    model.note("max or min")
    name, sign = model.pick([("max", ">"), ("min", "<")])
    start, x, lines = model.pick(["0", "0.4d0", "t"]), element(point), []
    by_intrinsic = model.odds(0.5)
    # What the intrinsic makes of these is the compiler's choice.
    if (model.settings.loose or not by_intrinsic) and model.odds(0.6):
        point.scope.unit.use("state, only: nan, zero")
        point.scope.unit.declare("real(8) :: probe")
        if model.odds(0.5):
            model.note("max or min of NaNs")
            start = model.pick([start, start, "nan"])
            where = model.pick(["i == 5 .and. j == ny/2", "j == ny - 1", "mod(i + j, 50) == 0"])
            lines = [f"probe = {x}", f"if ({where}) probe = nan"]
        else:
            model.note("max or min of signed zeros")
            start = "-1" if name == "max" else "1"
            lines = [f"probe = sign(zero, {x} - 0.4d0)"]
        x = "probe"
    point.before.append(f"peak = {start}")
    point.after.append("write (6, *) peak")
    if by_intrinsic:
        return [*lines, model.pick([f"peak = {name}(peak, {x})", f"peak = {name}({x}, peak)"])]
    if model.odds(0.2):
        point.after.append("write (6, *) kount")
        return [*lines, f"if ({x} {sign} peak) then", f"peak = {x}", "kount = i + j*nx", "end if"]
    return [*lines, f"if ({x} {sign}{model.pick(['', '='])} peak) peak = {x}"]


def _reduction(point):
    model, x = point.model, element(point)
    model.note("reduction")
    if model.odds(0.15):
        point.after.append("write (6, *) total")
        return [f"total = total + {x}"]
    point.after.append("write (6, *) kount")
    updates = ["kount = kount + 1", "kount = 1", "kount = max(kount, i + j)", "kount = ior(kount, j)", "kount = j"]
    return [f"if ({x} > 0.45d0) {model.pick(updates)}"]


def _check(point):
    model = point.model
    model.note("error stop")
    bad = f"{element(point)} > 1d30"
    if model.settings.fails:
        bad = f"it == 3 .and. j > ny/4 .and. mod(7*i + 13*j, 61) == 0 .and. {element(point)} < 1d30"
    stop = "error stop 3" if model.allows(2008) and model.odds(0.5) else "stop 3"
    if model.odds(0.5):
        return [f"if ({bad}) then", "write (6, *) 'bad', i, j", stop, "end if"]
    unit = new_unit(model, "fatal", point.scope.unit)
    unit.declare("integer :: m, n")
    define(model, unit, f"subroutine {unit.name}(m, n)", ["write (6, *) 'bad', m, n", stop])
    return [f"if ({bad}) call {unit.name}(i, j)"]


def _sleeping(point):
    point.model.note("sleeping !$ line")
    return [
        point.model.pick([f"!$ {point.here} = 9", "!$ call retired(i)", "!$omp atomic", "!$omp barrier"]),
        *store(point),
    ]


STATEMENTS = {
    store: 10,
    _through_scalar: 4,
    _branch: 2,
    _block: 0.6,
    _guarded: 10,
    _extreme: 3,
    _reduction: 2,
    _check: 1,
    _sleeping: 0.5,
}


def statement(point):
    if point.model.settings.fails and point.model.odds(0.25):
        return _check(point)
    return first_that_applies(point.model, STATEMENTS, point)
