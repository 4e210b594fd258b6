"""MPI on two ranks. Both take the same path through the program, and `other` is the other one."""

from answers.untidy import loops
from answers.untidy.libraries import kept_field
from answers.untidy.units import define, new_unit

REAL, WORLD = "MPI_DOUBLE_PRECISION", "MPI_COMM_WORLD"
# The parts of Open MPI's mpif.h that flang can read.
PARTS = ("config", "constants", "handles", "sentinels")


def bind(model, unit):
    if model.settings.mpi != "mpif.h":
        unit.use(model.settings.mpi)
    elif model.settings.gnu:
        unit.declare("include 'mpif.h'")
    else:
        unit.declare(*(f"include 'mpif-{part}.h'" for part in PARTS))
    unit.use("state, only: rank, other")
    unit.declare("integer :: ierr")


def _handle(model, kind, stem, shape=""):
    name = model.fresh(stem)
    declared = "integer"
    if model.settings.mpi == "mpi_f08":
        declared = f"type(MPI_{kind})"
        if "use mpi_f08, only: MPI_Request, MPI_Win" not in model.state:
            model.state.append("use mpi_f08, only: MPI_Request, MPI_Win")
    model.state.append(f"{declared} :: {name}{shape}")
    return name


def _transfers(send, receive, outgoing, incoming, requests):
    tag = requests.removeprefix("requests")
    return [
        f"call {receive}({incoming}, nx, {REAL}, other, {tag}, {WORLD}, {requests}(1), ierr)",
        f"call {send}({outgoing}, nx, {REAL}, other, {tag}, {WORLD}, {requests}(2), ierr)",
    ]


def _collective(scope):
    model = scope.model
    column = scope.target().buffer(model.pick(["1", "3", "ny"]))
    if model.odds(0.5):
        model.note("MPI broadcast")
        return [f"call MPI_Bcast({column}, nx, {REAL}, {model.pick('01')}, {WORLD}, ierr)"]
    model.note("MPI in place")
    return [f"call MPI_Allreduce(MPI_IN_PLACE, {column}, nx, {REAL}, MPI_{model.pick(['SUM', 'MAX'])}, {WORLD}, ierr)"]


def _exchange(outgoing, sent, incoming, room):
    halves = f"{outgoing}, {sent}, {REAL}, other, 0, {incoming}, {room}, {REAL}, other, 0"
    return f"call MPI_Sendrecv({halves}, {WORLD}, MPI_STATUS_IGNORE, ierr)"


def _halo(scope):
    sent = scope.model.pick(["nx", "nx/2"])
    scope.model.note("MPI exchange" if sent == "nx" else "MPI partial receive")
    target = scope.target()
    return [_exchange(target.buffer("2"), sent, target.buffer("ny"), "nx")]


def _left_by_a_loop(scope):
    """What a loop used as scratch is then a buffer."""
    model, here = scope.model, scope.target().at("i", "j")
    scope.unit.declare("real(8) :: edge(2)")
    body = [
        f"edge(1) = sqrt(abs({here}) + 0.1d0)",
        f"edge(2) = edge(1)/(2 + {here}**2)",
        f"{here} = edge(1)/2 + edge(2)",
    ]
    feature, message = model.pick(
        [
            ("MPI broadcast", f"call MPI_Bcast(edge, 2, {REAL}, 0, {WORLD}, ierr)"),
            ("MPI in place", f"call MPI_Allreduce(MPI_IN_PLACE, edge, 2, {REAL}, MPI_SUM, {WORLD}, ierr)"),
            ("MPI partial receive", _exchange("t", 1, "edge", 2)),
        ]
    )
    model.note(feature)
    nest = loops.loop(scope, "j", "1, ny", loops.loop(scope, "i", "1, nx", body))
    return ["edge = 0", *nest, message, "write (6, *) edge"]


def _meanwhile(scope, field):
    """Work that keeps off the first and last columns of the field."""
    model, rest = scope.model, scope.without(field)
    lines = []
    if model.odds(0.7):
        here = field.at("i", "j")
        store = f"{here} = 0.5d0*{here} + sqrt(abs({here}) + 0.2d0)/(2 + {here}**2)"
        lines += loops.loop(scope, "j", "2, ny - 1", loops.loop(scope, "i", "1, nx", [store]))
    if rest.targets and model.budget > 0:
        model.budget -= 1
        lines += model.block(rest, 1)
    return lines


def _in_routine(scope, stem, requests, body, field=None):
    model = scope.model
    unit = new_unit(model, stem, scope.unit)
    bind(model, unit)
    unit.use(f"state, only: {requests}")
    if field is None:
        define(model, unit, f"subroutine {unit.name}()", body)
        return [f"call {unit.name}()"]
    unit.declare("integer :: nx, ny", "real(8) :: a(nx, ny)")
    define(model, unit, f"subroutine {unit.name}(a, nx, ny)", body)
    return [f"call {unit.name}({field.at('1', '1')}, nx, ny)"]


def _nonblocking(scope):
    model, field = scope.model, scope.target()
    if not field.sequence:
        return None
    requests = _handle(model, "Request", "requests", "(2)")
    scope.unit.use(f"state, only: {requests}")
    start = _transfers("MPI_Isend", "MPI_Irecv", field.buffer("1"), field.buffer("ny"), requests)
    wait = [f"call MPI_Waitall(2, {requests}, MPI_STATUSES_IGNORE, ierr)"]
    model.note("MPI nonblocking")
    if model.odds(0.5):
        model.note("MPI nonblocking across routines")
        start = _transfers("MPI_Isend", "MPI_Irecv", "a(1, 1)", "a(1, ny)", requests)
        start = _in_routine(scope, "post", requests, start, field)
        wait = _in_routine(scope, "finish", requests, wait)
    return [*start, *_meanwhile(scope, field), *wait]


def _persistent(scope):
    model = scope.model

    def registering(field):
        model.requests = _handle(model, "Request", "requests", "(2)")
        return _transfers("MPI_Send_init", "MPI_Recv_init", field.buffer("1"), field.buffer("ny"), model.requests)

    field = kept_field(scope, "requests", registering, needs_target=False)
    if not field:
        return None
    model.note("MPI persistent")
    scope.unit.use(f"state, only: {model.requests}")
    start = f"call MPI_Startall(2, {model.requests}, ierr)"
    meanwhile = _meanwhile(scope, field) if field in scope.fields else []
    return [start, *meanwhile, f"call MPI_Waitall(2, {model.requests}, MPI_STATUSES_IGNORE, ierr)"]


def _one_sided(scope):
    model = scope.model

    def registering(field):
        model.window = _handle(model, "Win", "window")
        model.tear_down.append(f"call MPI_Win_free({model.window}, ierr)")
        extent = "int(8*nx*ny, MPI_ADDRESS_KIND)"
        return [f"call MPI_Win_create({field.name}, {extent}, 8, MPI_INFO_NULL, {WORLD}, {model.window}, ierr)"]

    own = scope.target()
    field = kept_field(scope, "window", registering, needs_target=False)
    if not field or not own.sequence:
        return None
    model.note("MPI one-sided")
    scope.unit.use(f"state, only: {model.window}")
    fence = f"call MPI_Win_fence(0, {model.window}, ierr)"
    there = f"other, int(2*nx, MPI_ADDRESS_KIND), nx, {REAL}, {model.window}"
    return [fence, f"call MPI_{model.pick(['Put', 'Get'])}({own.buffer('5')}, nx, {REAL}, {there}, ierr)", fence]


CALLS = {_collective: 2, _halo: 2, _left_by_a_loop: 2, _nonblocking: 4, _persistent: 2, _one_sided: 2}


def call(scope):
    if not scope.model.settings.mpi:
        return None
    lines = scope.model.weighted(CALLS)(scope)
    if lines:
        bind(scope.model, scope.unit)
    return lines


def start(model):
    bind(model, model.main)
    model.note(f"MPI by {model.settings.mpi}")
    opening = "call MPI_Init(ierr)"
    if model.odds(0.5):
        opening = "call MPI_Init_thread(MPI_THREAD_FUNNELED, k, ierr)"
    redirect = "if (rank == 1) open (6, file='other.txt', status='replace')"
    return [opening, f"call MPI_Comm_rank({WORLD}, rank, ierr)", "other = 1 - rank", redirect]


def finish(model):
    """The first rank prints what the second has written."""
    model.main.declare("character(len=200) :: line")
    echo = ["do", "read (9, '(a)', iostat=ierr) line", "if (ierr /= 0) exit", "write (6, '(a)') trim(line)", "end do"]
    printing = ["if (rank == 0) then", "open (9, file='other.txt')", *echo, "end if"]
    closing = ["if (rank == 1) close (6)", f"call MPI_Barrier({WORLD}, ierr)"]
    return [*model.tear_down, *closing, *printing, "call MPI_Finalize(ierr)"]
