"""Sequences of statements, and the constructs that hold more of them."""

from dataclasses import replace

from answers.untidy import arrays, libraries, loops, messages, routines
from answers.untidy.model import Field, Scope, first_that_applies
from answers.untidy.units import define


def _spend(model):
    model.budget -= 1
    return model.budget >= 0


def _conditional(scope):
    model = scope.model
    if not _spend(model):
        return None
    conditions = ["it > 1", "it /= 2", "it == 2"]
    if not model.settings.mpi:
        conditions.append(f"{scope.source().at('4', '5')} > 0.3d0")
    condition, body = model.pick(conditions), block(scope.inner(), 1)
    if model.odds(0.3):
        model.note("go to")
        label = model.label()
        return [f"if (.not. ({condition})) go to {label}", *body, f"{label} continue"]
    if model.odds(0.3):
        body += ["else", *block(scope.inner(), 1)]
    return [f"if ({condition}) then", *body, "end if"]


def _repeated(scope):
    model = scope.model
    if not _spend(model):
        return None
    counter = model.fresh("iter")
    scope.unit.declare(f"integer :: {counter}")
    body = block(scope.inner(), model.pick([1, 2]))
    if model.odds(0.3):
        return [f"{counter} = 0", f"do while ({counter} < 2)", f"{counter} = {counter} + 1", *body, "end do"]
    return loops.loop(scope, counter, "1, 2", body)


def _when_given(scope):
    if not scope.guarded:
        return None
    condition, field = scope.guarded[0]
    given = scope.inner(fields=(*scope.fields, field), guarded=())
    return [f"if ({condition}) then", *block(given, 1), "end if"]


def _internal(scope):
    model = scope.model
    if not scope.may_contain or not _spend(model):
        return None
    model.note("internal procedure")
    name = model.fresh("part")
    body = block(scope.inner(may_contain=False), 1)
    scope.unit.internals += [f"subroutine {name}()", *body, "end subroutine"]
    return [f"call {name}()"]


def _associate(scope):
    model, field = scope.model, scope.target()
    if not (model.allows(2003) and field.shaped and _spend(model)):
        return None
    model.note("associate")
    alias = Field(model.fresh("view"), field.storage, sequence=False)
    fields = tuple(alias if each == field else each for each in scope.fields)
    inside = scope.inner(fields=fields, may_contain=False, hidden=scope.hidden | {field.storage})
    return [f"associate ({alias.name} => {field.section()})", *block(inside, 1), "end associate"]


def _sleeping(scope):
    model, element = scope.model, scope.target().at("2", "2")
    if scope.unit.kind == "library":
        return None
    if model.settings.preprocessed and scope.unit.kind != "fixed":
        model.note("_OPENMP branch")
        return [
            f"#ifdef {model.pick(['_OPENMP', '_OPENACC'])}",
            f"{element} = 7",
            "#else",
            f"{element} = 0.2d0",
            "#endif",
        ]
    model.note("sleeping !$ line")
    return [model.pick([f"!$ {element} = 7", "!$ call retired(it)", "!$ write (6, *) 'threads'", "!$acc wait"])]


def _swap(scope):
    if scope.depth or not scope.model.swaps:
        return None
    scope.model.note("fields change places")
    return scope.model.pick(scope.model.swaps)


STATEMENTS = {
    loops.nest: 10,
    loops.with_scratch: 2,
    loops.by_columns: 3,
    loops.habit: 6,
    loops.next_row: 1.5,
    arrays.whole_arrays: 4,
    arrays.on_the_host: 4,
    routines.call: 10,
    libraries.call: 10,
    messages.call: 14,
    _conditional: 1.5,
    _repeated: 1,
    _when_given: 4,
    _internal: 1,
    _associate: 0.7,
    _sleeping: 1,
    _swap: 2,
}


def block(scope, count):
    lines = []
    for _ in range(count):
        lines += first_that_applies(scope.model, STATEMENTS, scope)
    return lines


def callback(caller, unit, fields, suffix):
    """Define a routine with no arguments, which works on global fields."""
    model = caller.model
    unit.use("state, only: nx => gx, ny => gy, it => now")
    routines.see_globals(model, unit, fields)
    scope = replace(Scope(model, unit, tuple(fields)), hidden=caller.hidden, depth=caller.depth + 1)
    define(model, unit, f"subroutine {unit.name}(){suffix}", routines.body_of(scope))
