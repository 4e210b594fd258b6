"""Expressions at a point of a field. Each is about as large as what it reads, so that nothing overflows."""

from dataclasses import dataclass

from answers.untidy import libraries
from answers.untidy.model import Field, Scope, first_that_applies
from answers.untidy.units import define, new_unit


@dataclass(frozen=True)
class Point:
    """The inside of a nest over i and j."""

    scope: Scope
    target: Field
    interior: bool  # its neighbours exist
    before: list[str]  # statements for either side of the nest
    after: list[str]

    @property
    def model(self):
        return self.scope.model

    @property
    def here(self):
        return self.target.at("i", "j")


def element(point):
    model = point.model
    source = point.scope.source(besides=point.target)
    may_shift = point.interior and (source != point.target or model.odds(0.2))
    if not may_shift or model.odds(0.4):
        return source.at("i", "j")
    return source.at(*model.pick([("i - 1", "j"), ("i + 1", "j"), ("i", "j - 1"), ("i", "j + 1")]))


def _own(point):
    if point.interior and point.model.odds(0.1):
        point.model.note("recurrence")
        return point.target.at(*point.model.pick([("i - 1", "j"), ("i", "j - 1"), ("i", "j + 1")]))
    return point.here


def _arithmetic(point):
    x, y = element(point), element(point)
    forms = [f"sqrt(abs({x}) + 0.3d0)", f"{x}/(1 + {y}**2)", f"({x} - {y})/3", f"sign({x}, {y} - 0.4d0)"]
    forms += [f"max({x}, 0.3d0)", f"merge({x}, {y}, i > j)", "mod(i + 3*j + it, 7)*0.1d0", f"{x}/(it + 0.7d0)"]
    return point.model.pick(forms)


def _libm(point):
    if not point.model.settings.libm:
        return None
    point.model.note("exp, log or pow")
    x = element(point)
    return point.model.pick([f"exp(-abs({x}))", f"log(1.5d0 + abs({x}))", f"(abs({x}) + 0.1d0)**0.37d0", f"sin({x})"])


def _denormal(point):
    if "floating-point mode" not in point.model.features:
        return None
    return f"((({element(point)}*1d-300)*1d-12)*1d300)*1d12"


def table(model, unit, index):
    model.note("parameter array")
    if unit.kind != "library" and model.odds(0.5):
        unit.use("state, only: weights")
        return f"weights(1 + mod({index}, 3))"
    unit.declare("real(8), parameter :: shares(0:2) = (/ 0.2d0, 0.7d0, 0.4d0 /)")
    return f"shares(mod({index}, 3))"


def _table(point):
    return f"{table(point.model, point.scope.unit, point.model.pick('ij'))}*{element(point)}"


def _function(point):
    model, caller = point.model, point.scope.unit
    if model.budget <= 0:
        return None
    model.budget -= 1
    unit = new_unit(model, "f", caller)
    arguments, dummies, prefix = [element(point), "i"], "x, n", ""
    unit.declare("real(8), intent(in) :: x", "integer, intent(in) :: n")
    body = ["t = x/(1 + x*x) + 0.01d0*mod(n, 5)"]
    habit = model.weighted({"none": 3, "table": 2, "scratch": 2, "state": 1, "module": 2})
    if habit == "table":
        body.append(f"t = t*{table(model, unit, 'n')}")
    elif habit == "scratch":
        model.note("scratch in a function")
        unit.declare(f"real(8) :: w({model.pick([4, 200, 9000 if model.settings.gnu else 300])})")
        body += ["do k = 1, 4", "w(k) = t/k", "end do", "t = w(1 + mod(n, 4)) + w(2)/2"]
    elif habit == "state":
        model.note("saved state")
        unit.declare(model.pick(["real(8) :: old = 0", "real(8), save :: old = 0"]))
        body += ["old = (old + t)/2", "t = old"]
    elif habit == "module":
        unit.use("state, only: gain")
        body.append("t = t*gain")
    if unit.kind == "module":
        if habit != "state" and "-fno-automatic" not in model.settings.flags:
            prefix = model.pick(["", "pure ", "elemental "])
        if model.odds(0.5):
            model.note("optional scalar")
            dummies += ", dt"
            unit.declare("real(8), intent(in), optional :: dt")
            body.append("if (present(dt)) t = t*dt")
            caller.declare("real(8) :: dt")
            point.before.append("dt = 0.3d0*it")
            arguments += model.pick([[], ["dt"], ["dt=dt"], ["dt=0.5d0"]])
    else:
        caller.declare(f"real(8), external :: {unit.name}")
    define(model, unit, f"{prefix}real(8) function {unit.name}({dummies})", [*body, f"{unit.name} = t"])
    return f"{unit.name}({', '.join(arguments)})"


def _library(point):
    return libraries.function(point.scope, element(point))


def _gain(point):
    point.scope.unit.use("state, only: gain")
    return f"gain*{element(point)}"


TERMS = {element: 8, _arithmetic: 12, _libm: 10, _denormal: 4, _table: 1.5, _function: 2, _library: 1.5, _gain: 1}


def value(point):
    model = point.model
    terms = [first_that_applies(model, TERMS, point) for _ in range(model.pick([1, 2, 2]))]
    if model.odds(0.75):
        terms.append(_own(point))
    text = f"0.{model.chance.randint(31, 59)}d0*({terms[0]})"
    for term in terms[1:]:
        text += f" {model.pick('++-')} 0.{model.chance.randint(21, 43)}d0*({term})"
    return text
