"""A call of a new routine, whose arguments are declared and passed in any of the ways that models do it."""

from dataclasses import dataclass, replace

from answers.untidy import loops
from answers.untidy.model import Field, Scope
from answers.untidy.units import START, define, new_unit


@dataclass(frozen=True)
class Dummy:
    field: Field
    assumed_shape: bool
    switch: str = ""  # "optional", or "placeholder" with the logical argument `wanted`


def _dummy(model, unit, name, writable, may_assume_shape, switch=""):
    field = Field(name, model.fresh("dummy"), writable=writable)
    styles = {"nx, ny": 5, "0:nx - 1, 0:ny - 1": 1, "nx, *": 1, "*": 1, "nx*ny": 1}
    if model.settings.loose:
        styles |= {"1": 2, "nx, 1": 1}
    if may_assume_shape and unit.kind == "module" and switch != "placeholder":
        styles |= {":, :": 6, "0:, 0:": 1}
    shape = model.weighted(styles)
    assumed = shape.endswith(":")
    if shape in ("1", "nx, 1"):
        model.note("W(1)")
    attributes = ""
    if unit.kind != "fixed" and model.odds(0.6):
        attributes = ", intent(inout)" if writable else ", intent(in)"
    if switch == "optional":
        attributes += ", optional"
    unit.declare(f"real(8){attributes} :: {name}({shape})")
    field = replace(field, lower=0 if shape.startswith("0") else 1, sequence=not assumed)
    field = replace(field, offset=None if "," in shape else "", whole=shape.endswith(("ny", ":", "ny - 1")))
    return Dummy(field, assumed, switch)


def _actual(model, field, dummy, columns):
    if dummy.assumed_shape:
        if field.whole and columns == ("1", "ny"):
            return field.name
        return field.section(columns=columns)
    if field.shaped and not model.settings.loose and model.odds(0.08):
        model.note("section that is copied")
        return field.section(columns=columns[::-1], stride=":-1")
    if field.whole and field.shaped and columns[0] == "1" and model.odds(0.7):
        return field.name
    return field.at("1", columns[0]) if field.sequence else field.section(columns=columns)


def _arguments(scope, dummies, chosen, narrow, first_step):
    """The arguments of one call, by the names of the dummies."""
    model, chosen = scope.model, list(chosen)
    if first_step and model.settings.loose and len(chosen) > 1 and chosen[0].sequence and model.odds(0.5):
        model.note("one array passed twice")
        chosen[1] = chosen[0]
    words = {"nx": "nx", "ny": "ny - 1" if narrow else "ny", "it": "it"}
    for number, (dummy, field) in enumerate(zip(dummies, chosen, strict=True)):
        columns = ("1", "ny")
        if narrow:
            columns = ("2", "ny") if number % 2 else ("1", "ny - 1")
        words[dummy.field.name] = _actual(model, field, dummy, columns)
        absent = model.odds(0.5)
        if dummy.switch == "optional" and absent:
            del words[dummy.field.name]
        elif dummy.switch == "placeholder":
            words["wanted"] = ".false." if absent else ".true."
            if absent:
                scope.unit.declare("real(8) :: nothing(1)")
                words[dummy.field.name] = "nothing"
    return words


def _call(model, unit, words):
    texts = list(words.values())
    if unit.kind == "module" and model.odds(0.4):
        model.note("keyword argument")
        keep = model.chance.randint(0, 3)
        named = [f"{name}={word}" for name, word in list(words.items())[keep:]]
        texts = texts[:keep] + model.chance.sample(named, len(named))
    return f"call {unit.name}({', '.join(texts)})"


def see_globals(model, unit, fields):
    for field in fields:
        if field.storage in model.common:
            unit.declare(*model.common[field.storage])
        else:
            unit.use(f"state, only: {field.name.split('%')[0]}")
    if fields and unit.kind == "library":
        model.note("library uses module data")


def _work_field(scope):
    """A local field, and the statements that make it ready."""
    model, unit, settings = scope.model, scope.unit, scope.model.settings
    name = model.fresh("work")
    field = Field(name, name)
    constant = f"{name}({settings.nx}, {settings.ny})"
    if settings.zeroes_locals and model.odds(0.7):
        model.note("local that a flag zeroes")
        unit.declare(f"real(8) :: {constant}")
        return replace(field, whole=False), []
    # gfortran makes a local of over 64 kB static.
    if settings.gnu and settings.loose and settings.nx * settings.ny > 8192 and model.odds(0.5):
        model.note("unsaved large local")
        unit.declare(f"real(8) :: {constant}", "logical, save :: first = .true.")
        filling = ["if (first) then", f"{name} = 0.3d0", "first = .false.", "end if"]
        return replace(field, whole=False), filling
    if settings.gnu and model.odds(0.25):
        model.note("local larger than the stack")
        unit.declare(f"real(8) :: {name}({settings.nx}, {1200000 // settings.nx})")
        return replace(field, whole=False), loops.fill(scope, field)
    if model.odds(0.5):
        unit.declare(f"real(8) :: {name}(nx, ny)")
        return field, loops.fill(scope, field)
    unit.declare(f"real(8), allocatable :: {name}(:, :)")
    return field, [
        f"if (allocated({name})) deallocate ({name})",
        f"allocate ({name}(nx, ny))",
        *loops.fill(scope, field),
    ]


def body_of(scope):
    model = scope.model
    lines = list(START)
    if model.odds(0.3):
        work, making = _work_field(scope)
        scope = replace(scope, fields=(*scope.fields, work))
        target = scope.targets[0].at("i", "j")
        using = loops.loop(scope, "i", "1, nx", [f"{target} = 0.6d0*{target} + {work.at('i', 'j')}/(2 + {target}**2)"])
        lines += [*making, *model.block(scope, 1), *loops.loop(scope, "j", "1, ny", using)]
    else:
        lines += model.block(scope, model.pick([1, 1, 2]))
    if model.odds(0.1):
        model.note("early return")
        lines += ["if (it == 2) return", *loops.nest(scope)]
    return lines


def _choose(scope):
    """The fields to pass, each with whether the callee may write it, and whether two are sections of one."""
    model = scope.model
    first = scope.target()
    others = [each for each in scope.fields if each != first]
    others = model.chance.sample(others, min(len(others), model.pick([0, 1, 1, 2])))
    if others and model.odds(0.15):
        model.note("overlapping read-only sections")
        return [(first, True), (others[0], False), (others[0], False)], True
    return [(first, True), *((each, each.writable and model.odds(0.5)) for each in others)], False


def call(scope):
    model = scope.model
    if model.budget <= 0 or scope.depth > 3:
        return None
    model.budget -= 1
    unit = new_unit(model, "step", scope.unit)
    unit.declare("integer :: nx, ny, it")
    passed, narrow = _choose(scope)
    chosen = [field for field, _ in passed]
    shaped = all(field.shaped for field in chosen)
    dummies = []
    for name, (_, writable) in zip("abc", passed, strict=False):
        switch = ""
        if dummies and len(dummies) == len(passed) - 1 and model.odds(0.4):
            switch = "optional" if unit.kind == "module" and model.odds(0.6) else "placeholder"
            model.note(f"{switch} array")
        dummies.append(_dummy(model, unit, name, writable, shaped, switch))
    lines = [_call(model, unit, _arguments(scope, dummies, chosen, narrow, False))]
    if model.odds(0.5):
        opening = _call(model, unit, _arguments(scope, dummies, chosen, narrow, True))
        lines = ["if (it == 1) then", opening, "else", *lines, "end if"]

    names = ["nx", "ny", "it", *(each.field.name for each in dummies)]
    guarded = ()
    if dummies[-1].switch == "optional":
        guarded = ((f"present({names[-1]})", dummies[-1].field),)
    elif dummies[-1].switch:
        guarded = (("wanted", dummies[-1].field),)
        unit.declare("logical :: wanted")
        names.append("wanted")
    hidden = scope.hidden | {field.storage for field in chosen}
    callee = Scope(model, unit, (), hidden, guarded, scope.depth + 1, narrowed=narrow or scope.narrowed)
    shared = [each for each in callee.free_globals() if model.odds(0.4)]
    if model.settings.loose and chosen[0] in model.globals and model.odds(0.2):
        model.note("argument that is also global")
        shared.append(chosen[0])
    see_globals(model, unit, shared)
    fields = [each.field for each in dummies if not each.switch]
    fields += [replace(each, whole=each.whole and not callee.narrowed) for each in shared]
    define(model, unit, f"subroutine {unit.name}({', '.join(names)})", body_of(replace(callee, fields=tuple(fields))))
    return lines
