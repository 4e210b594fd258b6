"""Which loops cpu-openmp leaves serial for what old code and libraries do, and which arrays it may not make private."""

import re
from pathlib import Path

import pytest

from annotate.driving import Model

HABITS = Path(__file__).with_name("habits")
SCRATCH = """
subroutine {name}(a, n{dummies})
  use mpi
  real(8) :: a(n), w(4), other(4)
  {before}
  do i = 1, n
    w(1) = sqrt(a(i))
    w(2) = w(1) + 1
    a(i) = w(1) * w(2)
  end do
  {after}
end subroutine
"""
SEND = "w, 2, mpi_real8, 0, 0, mpi_comm_world"
PRIVATE, WRITTEN_BACK, SERIAL = "private", "written back", "serial"
# What becomes of the scratch array, with these statements before and after its loop.
USES = {
    "sent_before": (PRIVATE, f"call mpi_send({SEND}, k)", "call mpi_barrier(mpi_comm_world, k)"),
    "persistent": (WRITTEN_BACK, f"call mpi_send_init({SEND}, j, k)", "call mpi_start(j, k)"),
    "planned": (SERIAL, "call plan(j, w, other)", "call transform(j)"),
    "addressed": (SERIAL, "call mpi_get_address(w, j, k)", "call mpi_send(mpi_bottom, 1, j, 0, 0, 0, k)"),
    "window": (SERIAL, "call mpi_win_create(w, 16_8, 8, 0, 0, j, k)", "call mpi_win_fence(0, j, k)"),
    "dummy_in_flight": (SERIAL, "", ""),
    "dummy_at_rest": (WRITTEN_BACK, "", ""),
    "own_datatype": (WRITTEN_BACK, "", "w(1) = 0; call mpi_send(w(1), 1, j, 0, 0, mpi_comm_world, k)"),
    "one_element": (PRIVATE, "", "w(1) = 0; call mpi_send(w(1), 1, mpi_real8, 0, 0, mpi_comm_world, k)"),
    "blas": (WRITTEN_BACK, "", "w(1) = 0; print *, ddot(2, w(1), 1, a, 1)"),
    "netcdf": (WRITTEN_BACK, "", "k = nf90_get_var(1, 1, values=w); print *, w"),
    "unseen_function": (WRITTEN_BACK, "", "w(1) = 0; print *, hidden(w(1))"),
    "unseen_keeps": (WRITTEN_BACK, "call remember(w)", "call recall"),
    "callback": (WRITTEN_BACK, "call remember(show)", "call recall\ncontains\nsubroutine show\nprint *, w\nend"),
    "short_input": (WRITTEN_BACK, "", "read (1, *, iostat=k) w; print *, w"),
}
CALLERS = """
subroutine top(a, n)
  real(8) :: a(n), u(4), v(4)
  call post(u(3), k)
  call dummy_in_flight(a, n, u)
  call dummy_at_rest(a, n, v)
end subroutine
subroutine post(buffer, k)
  real(8) :: buffer(2)
  call mpi_irecv(buffer, 2, 0, 0, 0, 0, k, j)
end subroutine
subroutine plan(p, x, y)
  real(8) :: x(4), y(4)
  call dfftw_plan_r2r_1d(p, 4, x, y, 1, 64)
end subroutine
subroutine transform(p)
  call dfftw_execute(p)
end subroutine
"""


def directives(model):
    """The directives in each subroutine that psybuild wrote."""
    text = "".join(path.read_text() for path in model.outputs.values())
    routines = re.findall(r"(?ms)^subroutine (\w+)(.*?)^end( subroutine)?$", text)
    return {name: "".join(re.findall(r"!\$omp.*", body)) for name, body, _ in routines}


@pytest.mark.parametrize("topic", sorted(path.name for path in HABITS.iterdir()))
def test_each_routine_is_serial_or_threaded_as_its_name_says(topic, tmp_path):
    model = Model(tmp_path, {path.name: path.read_text() for path in (HABITS / topic).iterdir()}, "--fc", "mpif90")
    assert "warning" not in model.said
    found = {name: text for name, text in directives(model).items() if name.startswith(("serial_", "threaded_"))}
    assert len(found) > 5
    assert {name for name, text in found.items() if text} == {name for name in found if name.startswith("threaded_")}


def test_scratch_keeps_its_value_for_a_library_that_may_use_it(tmp_path):
    routines = [
        SCRATCH.format(name=name, dummies=", w" if name.startswith("dummy") else "", before=before, after=after)
        for name, (_, before, after) in USES.items()
    ]
    found = directives(Model(tmp_path, {"loops.f90": "".join(routines), "callers.f90": CALLERS}))
    for name, (expected, *_) in USES.items():
        how = WRITTEN_BACK if "lastprivate(w)" in found[name] else PRIVATE if found[name] else SERIAL
        assert how == expected, name


def test_a_builds_own_routine_wins_over_the_table(tmp_path):
    body = "call dscal(1, 2d0, a(i), 1)\na(i) = exp(a(i))"
    loop = f"subroutine work(a, n)\nreal(8) a(n)\ndo i = 1, n\n{body}\nend do\nend\n"
    own = "subroutine dscal(n, c, x, k)\nreal(8) c, x\nx = c * x\nend\n"
    assert directives(Model(tmp_path / "own", {"work.f90": loop, "blas.f90": own}))["work"]
    assert not directives(Model(tmp_path / "installed", {"work.f90": loop}))["work"]
