"""Seeded Fortran with the proportions of lfric_apps: its file lengths, loops a file, invokes and kernel arguments."""

import random
import re

from support import write

PHYSICS_SCRIPT = """\
import logging

from psyclone.psyir.nodes import Loop
from psyclone.psyir.transformations import OMPLoopTrans, TransformationError


def trans(psyir):
    for loop in psyir.walk(Loop):
        if not loop.ancestor(Loop):
            try:
                OMPLoopTrans(omp_directive="paralleldo", omp_schedule="static").apply(loop)
            except TransformationError as error:
                logging.warning("not threaded: %s", error)
"""

ALGORITHM_SCRIPT = """\
from psyclone.domain.lfric import LFRicConstants
from psyclone.psyir.nodes import Loop
from psyclone.psyir.transformations import OMPParallelTrans
from psyclone.transformations import LFRicColourTrans, LFRicOMPLoopTrans


def trans(psyir):
    discontinuous = LFRicConstants().VALID_DISCONTINUOUS_NAMES
    for loop in psyir.walk(Loop):
        if loop.iteration_space.endswith("cell_column") and loop.field_space.orig_name not in discontinuous:
            LFRicColourTrans().apply(loop)
    for loop in psyir.walk(Loop):
        if loop.loop_type not in ("colours", "null"):
            OMPParallelTrans().apply(loop)
            LFRicOMPLoopTrans().apply(loop, options={"reprod": True})
"""

_WORDS = [
    "theta",
    "rho",
    "exner",
    "wind",
    "flux",
    "cloud",
    "rain",
    "ice",
    "vapour",
    "dust",
    "heat",
    "drag",
    "shear",
    "mass",
    "depth",
    "cover",
    "melt",
    "soil",
]
_BUILT_INS = (
    "setval_c({0}, 0.0_r_def)",
    "setval_X({0}, {1})",
    "inc_X_plus_Y({0}, {1})",
    "inc_a_times_X(dt, {0})",
    "X_minus_Y({0}, {1}, {2})",
    "aX_plus_Y({0}, dt, {1}, {2})",
    "inc_X_divideby_Y({0}, {1})",
    "X_times_Y({0}, {1}, {2})",
)


def physics(directory, count):
    """Routines of 80 to 760 lines, with 1 to 30 loops."""
    chance = random.Random(1)
    nests = [1, 2, 3, 2, 6, 1, 12, 3]
    tree = {f"src/physics/scheme{n}_mod.F90": _scheme(chance, n, nests[n % len(nests)]) for n in range(count)}
    write(directory, {**tree, "site/transmute/global.py": PHYSICS_SCRIPT})


def modules_for_physics(directory):
    """What it takes to compile the schemes."""
    texts = {"kinds": "integer, parameter :: r_def = kind(1d0)"}
    texts["timer"] = "logical :: timing = .false.\ncontains\nsubroutine timer(id)\nprint *, id\nend subroutine"
    for path in directory.glob("src/physics/*.F90"):
        texts |= {
            name: f"real(8) :: {name} = 1" for name in re.findall(r"use (\w+)_mod, only: \1$", path.read_text(), re.M)
        }
    write(directory, {"src/modules.f90": "".join(f"module {x}_mod\n{texts[x]}\nend module\n" for x in sorted(texts))})


def algorithms(directory, count):
    """1 to 21 invokes a file, over kernels of 2 to 12 arguments that the files share."""
    chance = random.Random(2)
    kernels = [_kernel(chance, n) for n in range(2 * count)]
    invokes = [5, 2, 10, 1, 5, 21, 3, 8]
    tree = {f"src/kernel/{name}_kernel_mod.F90": text for name, _, text in kernels}
    for n in range(count):
        tree[f"src/algorithm/step{n}_alg_mod.x90"] = _algorithm(chance, n, invokes[n % len(invokes)], kernels)
    write(directory, {**tree, "site/psykal/global.py": ALGORITHM_SCRIPT})


def small_files(directory, count):
    """For what grows with the number of files."""
    text = (
        "subroutine s{0}(a)\n  real :: a(9)\n  integer :: i\n  do i = 1, 9\n    a(i) = {0}\n  end do\nend subroutine\n"
    )
    tree = {f"src/part{n // 50}/s{n}.F90": text.format(n) for n in range(count)}
    write(directory, {**tree, "site/transmute/global.py": PHYSICS_SCRIPT})


def _names(chance, count):
    return chance.sample([f"{a}_{b}" for a in _WORDS for b in _WORDS if a != b], count)


def _comment(chance, lines):
    return [f"! {' '.join(chance.choices(_WORDS, k=9))}" for _ in range(lines)] + [""]


def _continued(items):
    return ", &\n    ".join(", ".join(items[at : at + 3]) for at in range(0, len(items), 3))


def _expression(chance, operands):
    a, b, c, d = chance.choices(operands, k=4)
    forms = (f"{a} * {b} + {c}", f"max({a} - {b}, 0.0_r_def)", f"({a} + {b}) &\n  / (1.0_r_def + {c} * {d})", a)
    return chance.choice((*forms, f"{a} * exp(-{b}) &\n  - 0.5_r_def * ({c} - {d})"))


def _scheme(chance, number, nests):
    names = _names(chance, 18 + 4 * nests)
    constants, scalars, inputs, outputs = names[:6], names[6:10], names[10::2], names[11::2]
    lines = [*_comment(chance, 14), f"module scheme{number}_mod", "use kinds_mod, only: r_def", "implicit none"]
    lines += ["contains", f"subroutine scheme{number}(ni, nj, nk, {_continued(inputs + outputs)})"]
    lines += [f"use {name}_mod, only: {name}" for name in constants]
    lines += ["use timer_mod, only: timer, timing", "implicit none", "integer, intent(in) :: ni, nj, nk"]
    for name in inputs + outputs:
        lines += [f"real(kind=r_def), intent({'in' if name in inputs else 'inout'}) :: {name}(ni, nj, nk)"]
        lines += _comment(chance, 1)
    lines += [f"real(kind=r_def) :: {', '.join(scalars)}", "integer :: i, j, k", f"if (timing) call timer({number})"]
    operands = [f"{name}(i, j, k)" for name in inputs] + constants
    for _ in range(nests):
        scalar, (first, second, third) = chance.choice(scalars), chance.sample(outputs, 3)
        below = [f"{first}(i, j, k - 1)"] * (chance.random() < 0.25)
        lines += [*_comment(chance, 6), "do k = 2, nk", "do j = 1, nj", "do i = 1, ni"]
        lines += [f"{scalar} = {_expression(chance, operands)}", *_comment(chance, 2)]
        lines += [f"{first}(i, j, k) = {' + '.join([_expression(chance, [*operands, scalar]), *below])}"]
        lines += [f"if ({scalar} > {chance.choice(constants)}) then"]
        lines += [f"{second}(i, j, k) = {_expression(chance, operands)}", "else", f"{second}(i, j, k) = {scalar}"]
        lines += ["end if", "#if defined(DIAGNOSTICS)", f"{third}(i, j, k) = {scalar}", "#else"]
        lines += [f"{third}(i, j, k) = {_expression(chance, operands)}", "#endif", "end do", "end do", "end do"]
    lines += [f"if (timing) call timer(-{number})", "end subroutine", "end module", ""]
    return "\n".join(lines)


def _kernel(chance, number):
    name, fields = f"{chance.choice(_WORDS)}{number}", _names(chance, chance.choice((2, 3, 3, 5, 5, 8, 8, 12)))
    spaces = [chance.choice(("W3", "Wtheta", "W2")) for _ in fields]
    accesses = ["GH_INC" if spaces[0] == "W2" else "GH_READWRITE"] + ["GH_READ"] * (len(fields) - 1)
    entries = ", &\n".join(f"arg_type(GH_FIELD, GH_REAL, {a}, {s})" for a, s in zip(accesses, spaces, strict=True))
    maps = [f"{part}_{space}" for space in dict.fromkeys(spaces) for part in ("ndf", "undf", "map")]
    lines = [*_comment(chance, 12), f"module {name}_kernel_mod"]
    lines += ["use argument_mod, only: arg_type, GH_FIELD, GH_REAL, GH_READ, GH_INC, GH_READWRITE, CELL_COLUMN"]
    lines += ["use constants_mod, only: r_def, i_def", "use fs_continuity_mod, only: W2, W3, Wtheta"]
    lines += ["use kernel_mod, only: kernel_type", "implicit none", "private", *_comment(chance, 4)]
    lines += [f"type, public, extends(kernel_type) :: {name}_kernel_type", "private"]
    lines += [
        f"type(arg_type) :: meta_args({len(fields)}) = (/ &\n{entries} /)",
        "integer :: operates_on = CELL_COLUMN",
    ]
    lines += ["contains", f"procedure, nopass :: {name}_code", "end type", f"public :: {name}_code", "contains"]
    lines += [*_comment(chance, 10 + 2 * len(fields)), f"subroutine {name}_code(nlayers, {_continued(fields + maps)})"]
    lines += ["implicit none", "integer(kind=i_def), intent(in) :: nlayers", "integer(kind=i_def) :: k, df"]
    for space in dict.fromkeys(spaces):
        lines += [f"integer(kind=i_def), intent(in) :: ndf_{space}, undf_{space}"]
        lines += [f"integer(kind=i_def), dimension(ndf_{space}), intent(in) :: map_{space}"]
    for field, space in zip(fields, spaces, strict=True):
        lines += [f"real(kind=r_def), dimension(undf_{space}), intent(in{'out' * (field == fields[0])}) :: {field}"]
    values = [f"{field}(map_{space}(df) + k)" for field, space in zip(fields, spaces, strict=True)]
    for _ in range(2 + len(fields) // 2):
        lines += [*_comment(chance, 2), "do k = 0, nlayers - 1", f"do df = 1, ndf_{spaces[0]}"]
        lines += [f"{values[0]} = &\n{_expression(chance, values)}".replace(" + ", " &\n + ", 2) for _ in range(2)]
        lines += ["end do", "end do"]
    return name, len(fields), "\n".join([*lines, "end subroutine", "end module", ""])


def _algorithm(chance, number, invokes, kernels):
    fields, body, used = _names(chance, 14), [], set()
    for _ in range(invokes):
        calls = [chance.choice(_BUILT_INS).format(*chance.sample(fields, 3)) for _ in range(chance.choice((1, 1, 2)))]
        if chance.random() < 0.66:
            name, count, _ = chance.choice(kernels)
            calls.append(f"{name}_kernel_type({_continued(chance.sample(fields, count))})")
            used.add(name)
        old, new = chance.sample(fields, 2)
        body += [*_comment(chance, 8), f"if (.not. {new}%is_initialised()) then"]
        body += [f"call {old}%copy_field_properties({new})", "end if", f"space => {old}%get_function_space()"]
        body += [f"write(message, '(A, I0)') 'step ', {number}", "call log_event(message, LOG_LEVEL_INFO)"]
        body += ["if (dt > 0.0_r_def) then", "call invoke(" + ", &\n".join(calls) + ")", "end if"]
    lines = [*_comment(chance, 20), f"module step{number}_alg_mod", "use constants_mod, only: r_def"]
    lines += ["use field_mod, only: field_type", "use function_space_mod, only: function_space_type"]
    lines += ["use log_mod, only: log_event, LOG_LEVEL_INFO"]
    lines += [f"use {name}_kernel_mod, only: {name}_kernel_type" for name in sorted(used)]
    lines += ["implicit none", "contains", *_comment(chance, 20), f"subroutine step{number}(dt, {_continued(fields)})"]
    lines += [f"type(field_type), intent(inout) :: {field}" for field in fields]
    lines += ["real(kind=r_def), intent(in) :: dt", "character(len=80) :: message"]
    lines += ["type(function_space_type), pointer :: space", *body, "end subroutine", "end module", ""]
    return "\n".join(lines)
