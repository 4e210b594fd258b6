"""An untidy but working model, made from a seed, as the files of a case."""

import re
from dataclasses import dataclass

from answers.untidy import blocks, layout, loops, messages, settings, storage
from answers.untidy.model import Model, Scope, first_that_applies
from answers.untidy.units import START, assemble

STATE = [
    "integer :: now, rank = 0, other = 0",
    "real(8) :: gain = 0.9d0, nan, zero",
    "real(8), parameter :: weights(3) = (/ 0.6d0, 0.3d0, 0.8d0 /)",
]
CHECKSUM = """subroutine checksum(a, n)
  implicit none
  integer :: n, i
  real(8) :: a(n)
  integer(8) :: bits, hash
  hash = 0
  do i = 1, n
    bits = transfer(a(i), bits)
    hash = mod(31*hash + ishft(bits, -32) + 7*ibits(bits, 0, 32), 1000000000039_8)
  end do
  write (6, *) hash, a(n/2)
end subroutine
"""
# What one instruction makes of `peak = max(peak, probe)`, with its operands in either order.
READINGS = ("if (probe {0} {1}) {1} = probe", "if (.not. ({1} {0} probe)) {1} = probe")


@dataclass(frozen=True)
class Program:
    files: dict[str, str]
    case: dict[str, object]  # its settings
    features: set[str]
    loose: bool
    vector_maths: bool


def _fields(model):
    fields, making = storage.first_field(model)
    while len(fields) < 3:
        more, lines = first_that_applies(model, storage.KINDS, model)
        fields, making = fields + more, making + lines
    return fields, making


def _main(model):
    chosen, main = model.settings, model.main
    main.use("state")
    main.declare("integer :: it")
    opening = messages.start(model) if chosen.mpi else []
    if chosen.static:
        model.state.append(f"integer, parameter :: gx = {chosen.nx}, gy = {chosen.ny}")
        main.declare("integer, parameter :: nx = gx, ny = gy")
    else:
        model.state.append("integer :: gx, gy")
        main.declare("integer :: nx, ny")
        opening += ["text = '" + f"{chosen.nx},{chosen.ny}'", "read (text, *) nx, ny", "gx = nx", "gy = ny"]
    main.declare("character(len=40) :: text")
    opening += ["text = '0,NaN'", "read (text, *) zero, nan", *START]
    fields, making = _fields(model)
    scope = Scope(model, main, tuple(fields))
    stores = [
        f"{field.at('i', 'j')} = mod({3 + 2 * number}*i + j*(j + {number}) + 5*rank, 23)/25d0"
        for number, field in enumerate(fields)
    ]
    making += loops.loop(scope, "j", "1, ny", loops.loop(scope, "i", "1, nx", stores))
    # A plain nest on either side, so that there are threads or a resident field for the rest to get wrong.
    steps = ["now = it", *loops.relax(scope), *blocks.block(scope, model.pick([2, 3, 3])), *loops.relax(scope)]
    sums = [f"call checksum({field.at('1', '1') if field.sequence else field.name}, nx*ny)" for field in fields]
    body = [*opening, *making, *model.set_up, "do it = 1, 3", *steps, "end do", *sums]
    if chosen.mpi:
        body += messages.finish(model)
    main.uses[:] = [line for line in main.uses if not line.startswith("use state,")]
    return assemble(model, main, "program model", body)


def _files(model, main):
    uses = [line for line in model.state if line.startswith("use ")]
    declarations = [line for line in model.state if line not in uses]
    state = ["module state", *uses, "implicit none", *STATE, *declarations, "end module"]
    suffix = ".F90" if model.settings.preprocessed else ".f90"
    files = {
        "src/state.f90": layout.free_form(state),
        f"src/main{suffix}": layout.free_form(layout.crowded(model, main)),
        **model.verbatim,
    }
    for name, lines in model.files.items():
        if name.endswith(".f"):
            files[name] = layout.fixed_form(model, layout.crowded(model, lines))
        else:
            files[name.replace(".f90", suffix)] = layout.free_form(layout.crowded(model, lines))
    files["src/state.f90"] += CHECKSUM
    # One file is quicker to build, and lets the compiler inline.
    if not {"src/legacy.f", "hooks.f90"} & set(files) and model.odds(0.7):
        parts = [files.pop(name, "") for name in ("src/state.f90", f"src/physics{suffix}", f"src/main{suffix}")]
        files[f"src/model{suffix}"] = "".join(parts)
    return files


def _read_extremes(lines, reading):
    def spell(match):
        return reading.format(">" if match[2] == "max" else "<", match[1])

    lines[:] = [re.sub(r"^(\w+) = (max|min)\((probe, \1|\1, probe)\)$", spell, line) for line in lines]


def program(seed, reading=None):
    """With one of READINGS, that replaces each `max` and `min` that may meet a NaN or a signed zero."""
    model = Model(seed, blocks.block, blocks.callback)
    chosen = model.settings = settings.choose(model)
    model.budget = model.pick([2, 3, 4, 5])
    main = _main(model)
    if reading:
        for lines in (main, *model.files.values()):
            _read_extremes(lines, reading)
    files = _files(model, main)
    case = {"under": [chosen.under], "flags": " ".join(chosen.flags)}
    if chosen.mpi:
        case["ranks"] = 2
    libraries = ["-lfftw3"] if "FFTW plan" in model.features else []
    if "coupler.c" in files:
        libraries.append("-lm")
    if libraries:
        case["link"] = " ".join(libraries)
    return Program(files, case, model.features | set(chosen.flags), chosen.loose, chosen.vector_maths)
