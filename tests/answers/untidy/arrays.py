"""Statements on whole arrays, and what the host does between loops."""

INTERIOR = ("2", "nx - 1"), ("2", "ny - 1")
SHIFTED = (("1", "nx - 2"), ("2", "ny - 1")), (("2", "nx - 1"), ("3", "ny")), (("2", "nx - 1"), ("1", "ny - 2"))


def _all_of(model, field):
    if field.whole and model.odds(0.7):
        return model.pick([field.name, f"{field.name}(:, :)"])
    return field.section()


def whole_arrays(scope):
    model = scope.model
    fields = scope.target(), scope.source(), scope.source()
    if not all(each.shaped for each in fields):
        return None
    model.note("array statement")
    a, b, c = (_all_of(model, each) for each in fields)
    target, source, _ = fields
    inside, shifted = target.section(*INTERIOR), source.section(*model.pick(SHIFTED))
    here, there = target.at("i", "j"), source.at("i", "j")
    forms = [
        [f"{a} = 0.4d0*{b} + sqrt(abs({c}) + 0.1d0)/(2 + {a}**2)"],
        [f"{a} = {b}/(1.5d0 + abs({c})) + {target.at('3', '4')}/3"],
        [f"{a} = {model.pick(['0.25d0*it', b])}"],
        [f"{inside} = 0.5d0*{inside} + {shifted}/(2 + abs({shifted}))"],
        [f"where ({b} > 0.4d0) {a} = sqrt({b})/2 + {c}/3"],
        [f"where ({a} > {b})", f"{a} = {a}/2", "elsewhere", f"{a} = {c}/(1 + {a}**2)", "end where"],
        [f"{a} = 0.5d0*{a} + 0.4d0*cshift({b}, it, {model.pick('12')})"],
        [f"write (6, *) {model.pick(['maxval', 'minval', 'sum', 'maxloc'])}({b}), count({b} > {c})"],
        [f"forall (i = 1:nx, j = 1:ny) {here} = {there}/(1 + {here}**2)"],
        [f"{target.section(columns=('1',))} = {source.section(columns=('ny - 1',))}"],
    ]
    if model.allows(2008):
        forms.append(["do concurrent (j = 1:ny, i = 1:nx)", f"{here} = {there}/(1 + {here}**2) + 0.1d0", "end do"])
    if model.settings.libm and model.odds(0.25):
        model.note("exp, log or pow")
        return [f"{a} = 0.5d0*exp(-abs({b})) + 0.2d0*(abs({c}) + 0.1d0)**0.6d0"]
    return model.pick(forms)


def on_the_host(scope):
    model, target, source = scope.model, scope.target(), scope.source()
    model.note("host access between loops")
    i, j = model.pick(["1", "5", "nx", "nx/2", "it + 2"]), model.pick(["1", "6", "ny", "ny/2", "it + 1"])
    forms = [
        [f"write (6, *) {source.at(i, j)}"],
        [f"if (it == 2) write (6, *) {source.at(i, j)}, {target.at('2', j)}"],
        [f"{target.at(i, j)} = {source.at('4', '3')}/2 + 0.1d0*it"],
        [f"write (6, *) ({source.at('k', j)}, k = 2, 4)"],
        [f"if ({source.at(i, j)} > 0.4d0) {target.at('3', j)} = 0.7d0"],
    ]
    if source.shaped:
        forms.append([f"write (6, *) {source.section((i,), ('2', '4'))}"])
        forms.append([f"write (6, *) {source.section(('2', '3'), ('1', '7'), ':3')}"])
    if model.odds(0.1):
        scope.unit.declare("character(len=40) :: text")
        return [f"write (text, '(f12.5)') {source.at(i, j)}", f"read (text, *) {target.at('2', '2')}"]
    if model.settings.gnu and "-fstack-arrays" not in model.settings.flags and model.odds(0.05):
        model.note("temporary larger than the stack")
        return ["if (it == 1) call checksum((/ (0.5d0*k + it, k = 1, 1100000) /), 100)"]
    if model.odds(0.15):
        scope.unit.use("state, only: gain")
        return [f"gain = 0.5d0 + 0.3d0/(it + abs({source.at(i, j)}))"]
    return model.pick(forms)
