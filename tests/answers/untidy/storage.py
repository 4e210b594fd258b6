"""Where the main program's fields live. Each kind returns its fields, and the statements that make room for them."""

from answers.untidy.model import Field


def _module(model):
    name = model.fresh("g")
    field = Field(name, name)
    target = ", target" if model.odds(0.6) else ""
    model.globals.append(field)
    model.pinned.append(field)
    if target:
        model.targets.append(field)
    if model.settings.static and model.odds(0.6):
        model.state.append(f"real(8){target} :: {name}(gx, gy)")
        return [field], []
    model.state.append(f"real(8), allocatable{target} :: {name}(:, :)")
    return [field], [f"allocate ({name}(nx, ny))"]


def _local(model):
    name = model.fresh("h")
    if model.settings.static and model.odds(0.6):
        model.main.declare(f"real(8) :: {name}(0:nx - 1, 0:ny - 1)")
        return [Field(name, name, lower=0)], []
    model.main.declare(f"real(8), allocatable :: {name}(:, :)")
    if model.allows(2003):
        model.main.declare("real(8), allocatable :: spare(:, :)")
        model.swaps.append([f"call move_alloc({name}, spare)", f"allocate ({name}(nx, ny))", f"{name} = spare/2"])
    return [Field(name, name)], [f"allocate ({name}(nx, ny))"]


def _pointers(model):
    model.note("pointer fields")
    old, new = model.fresh("p"), model.fresh("p")
    model.state.append(f"real(8), pointer :: {old}(:, :), {new}(:, :)")
    model.main.declare("real(8), pointer :: held(:, :)")
    model.swaps.append([f"held => {old}", f"{old} => {new}", f"{new} => held"])
    fields = [Field(name, name, sequence=False) for name in (old, new)]
    model.globals += fields
    return fields, [f"allocate ({old}(nx, ny), {new}(nx, ny))"]


def _components(model):
    if not model.allows(2003):
        return None
    model.note("components")
    name = model.fresh("s")
    members = "real(8), allocatable :: q(:, :), r(:, :), unused(:, :)"
    model.state += [f"type {name}_type", members, "end type", f"type({name}_type), save :: {name}"]
    fields = [Field(f"{name}%{member}", f"{name}%{member}") for member in "qr"]
    model.globals += fields
    return fields, [f"allocate ({name}%q(nx, ny), {name}%r(nx, ny))"]


def _common(model):
    if not model.settings.static:
        return None
    model.note("common")
    names = model.fresh("c"), model.fresh("c")
    shape = f"({model.settings.nx}, {model.settings.ny})"
    lines = [f"real(8) :: {names[0]}{shape}, {names[1]}{shape}", f"common /{names[0]}_block/ {', '.join(names)}"]
    model.main.declare(*lines)
    model.common |= dict.fromkeys(names, lines)
    fields = [Field(name, name) for name in names]
    model.globals += fields
    model.pinned += fields
    return fields, []


def _equivalenced(model):
    if not (model.settings.static and model.settings.loose):
        return None
    model.note("equivalence")
    one, two = model.fresh("e"), model.fresh("e")
    model.main.declare(f"real(8) :: {one}(nx, ny), {two}(nx, ny)")
    model.main.declare(f"equivalence ({one}(1, {model.pick('122')}), {two}(1, 1))")
    return [Field(one, one), Field(two, two)], []


def _pool(model):
    model.note("fields carved from a pool")
    name = model.fresh("pool")
    model.main.declare(f"real(8), allocatable :: {name}(:)", f"integer :: {name}_at")
    fields = [Field(name, name + offset, offset=offset, whole=False) for offset in ("", f"{name}_at + ")]
    return fields, [f"allocate ({name}(2*nx*ny))", f"{name}_at = nx*ny"]


def _time_levels(model):
    model.note("time levels")
    name, old, new = model.fresh("levels"), model.fresh("lold"), model.fresh("lnew")
    model.main.declare(f"real(8), allocatable :: {name}(:, :, :)", f"integer :: {old}, {new}")
    model.swaps.append([f"{old} = {new}", f"{new} = 3 - {old}"])
    if model.settings.loose:
        model.swaps.append([f"{old} = 1 + mod(it, 2)", f"{new} = 2"])
    fields = [Field(name, level, level=f", {level}", whole=False) for level in (old, new)]
    return fields, [f"allocate ({name}(nx, ny, 2))", f"{old} = 1", f"{new} = 2"]


KINDS = {
    _module: 4,
    _local: 4,
    _pointers: 1,
    _components: 1.5,
    _common: 3,
    _equivalenced: 3,
    _pool: 1,
    _time_levels: 1.5,
}


def first_field(model):
    return _module(model) if model.settings.libraries or model.settings.mpi else _local(model)
