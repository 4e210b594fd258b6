"""Putting a program unit together, and filing it."""

import re

from answers.untidy.model import Unit

FILES = {"module": "src/physics.f90", "external": "src/physics.f90", "fixed": "src/legacy.f", "library": "hooks.f90"}
REALS = ("t", "u", "peak", "total")
INTEGERS = ("i", "j", "k", "kount")
# Intrinsics that a tool might want to call.
INTRINSICS = ("size", "lbound", "ubound", "max", "min", "int", "kind", "merge", "huge", "any", "sum", "allocated")
INTRINSICS += ("associated", "present", "shape", "mod", "real", "transfer", "abs", "loc", "selected_int_kind")
START = ["t = 0.5d0", "u = 0.25d0", "peak = 0", "total = 0", "kount = 0", "i = 0", "j = 0", "k = 0"]


def new_unit(model, stem, caller):
    """A routine of any kind that the caller can reach."""
    weights = {"external": 2, "fixed": 3}
    if caller.sees_modules:
        weights["module"] = 6
    if model.settings.libraries:
        weights["library"] = 2
    unit = Unit(model.fresh(stem), model.weighted(weights))
    if unit.kind == "module":
        caller.use(model.pick([f"{unit.name}_mod", f"{unit.name}_mod, only: {unit.name}"]))
    if unit.kind in ("fixed", "library"):
        model.note({"fixed": "fixed form", "library": "unseen Fortran"}[unit.kind])
    elif caller.kind == "library":
        model.note("callback from Fortran")
    return unit


def _shadow(model, lines):
    """Give a scalar the name of an intrinsic that the unit does not call."""
    text = "\n".join(lines)
    taken = set(re.findall(r"\w+", text))
    if "names_lib" in taken:
        return lines
    unused = [name for name in INTRINSICS if name not in taken]
    model.note("variable named as an intrinsic")
    return re.sub(rf"\b{model.pick(['peak', 'kount', 'u'])}\b", model.pick(unused), text).split("\n")


def assemble(model, unit, heading, body):
    scalars = [f"real(8) :: {', '.join(REALS)}", f"integer :: {', '.join(INTEGERS)}"]
    implicit = unit.kind == "fixed" and model.odds(0.7)
    if implicit:
        model.note("implicit typing")
        opening = ["implicit double precision (a-h, o-z), integer (i-n)"]
    else:
        opening = ["implicit none", *scalars]
    if unit.kind != "library" and model.odds(0.05):
        model.note("sleeping !$ line")
        opening.insert(0, "!$ use omp_lib")
    lines = [heading, *unit.uses, *opening, *unit.declarations, *body]
    if unit.internals:
        lines += ["contains", *unit.internals]
    ending = next(word for word in ("program", "subroutine", "function") if word in heading.split())
    lines.append(f"end {ending}")
    return _shadow(model, lines) if not implicit and model.odds(0.15) else lines


def define(model, unit, heading, body):
    lines = assemble(model, unit, heading, body)
    if unit.kind == "module":
        lines = [f"module {unit.name}_mod", "contains", *lines, "end module"]
    model.files[FILES[unit.kind]] += lines
