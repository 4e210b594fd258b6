"""A model with one of each thing that a report must not hide."""

SCRIPT = """\
from psyclone.psyir.nodes import Loop, OMPParallelDirective, Routine
from psyclone.psyir.transformations import OMPLoopTrans, TransformationError


def attempt(loop, **options):
    try:
        OMPLoopTrans(omp_directive="paralleldo", omp_schedule="static").apply(loop, **options)
    except TransformationError:
        pass


def trans(psyir):
    for routine in psyir.walk(Routine):
        loops = routine.walk(Loop)
        if routine.name == "flagged":
            OMPLoopTrans(omp_directive="do", omp_schedule="static").apply(loops[0])
            body = routine.pop_all_children()
            routine.addchild(OMPParallelDirective.create(children=body))
        elif routine.name == "scratch":
            attempt(loops[0], privatise_arrays=True)
        elif routine.name == "inwards":
            attempt(loops[1])
        elif routine.name == "together":
            attempt(loops[0])
            attempt(loops[1])
        for loop in loops if routine.name in ("shifted", "gathered", "waived") else ():
            attempt(loop, force=True)
"""


def routine(name, body, declared=""):
    head = f"subroutine {name}(n, a, b, at)\ninteger :: n, i, j, at(n)\nreal :: a(n, n), b(n, n)\n{declared}"
    return f"{head}{body}end subroutine {name}\n"


FILLER = "".join(f"do i = 1, n\nb(i, {j}) = 0\nend do\n" for j in range(1, 41))
RACES = "".join(
    [
        routine("shifted", "do i = 2, n\na(i, 1) = a(i - 1, 1)\nend do\n"),
        routine("quiet", FILLER),
        routine("gathered", "do i = 1, n\na(at(i), 2) = b(i, 2)\nend do\n"),
        routine("calm", FILLER),
        routine("waived", "do i = 2, n\nb(i, 3) = b(i - 1, 3)\nend do\n"),
    ]
)
OUTSIDE = routine("flagged", "at(1) = 1\ndo i = 1, n\na(i, 1) = b(i, 1)\nend do\n")
NEST = "!$omp parallel do private(i)\ndo j = 1, n\ndo i = 1, n\na(i, j) = b(i, j)\nend do\nend do\n"
SCRATCH = "do j = 1, n\ndo i = 1, n\nw(i) = b(i, j)\nend do\nend do\na(:, 1) = w\n"
LOSSES = "".join(
    [
        routine("forgotten", NEST),
        routine("inwards", NEST.replace("b(i, j)", "2 * b(i, j)")),
        routine("scratch", SCRATCH, "real :: w(n)\n"),
        routine("together", "do concurrent (i = 1:n, j = 1:n)\na(at(i), j) = b(i, j)\nend do\n"),
    ]
)
TREE = {
    "src/dynamics/races.f90": RACES,
    "src/dynamics/outside.f90": OUTSIDE,
    "src/physics/losses.f90": LOSSES,
    "src/physics/untouched.f90": routine("untouched", FILLER),
    "site/transmute/global.py": SCRIPT,
    "site/site.yaml": """\
transmute: {exclude: [untouched]}
waive: [{file: races, check: carried-dependence, routine: waived, reason: it is never run}]
""",
}
