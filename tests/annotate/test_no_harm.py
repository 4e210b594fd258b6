"""Whatever the compiler accepts, cpu-openmp builds, with the answers that it had."""

import re

import pytest

from annotate.driving import Model, routine, sample, samples

FILL = """program fill
  implicit none
  integer :: i, j, n
  real(8), allocatable :: a(:, :)
  n = 400 + command_argument_count()
  allocate(a(n, n))
  do j = 1, n  ! température
    do i = 1, n
      a(i, j) = i + 0.5d0 * j
    end do
  end do
  print '(f12.1)', sum(a)
end program
"""
FIXED = """      PROGRAM OLD                                                       OLD00010
      PARAMETER (N = 300)
      COMMON /WORK/ SCRATCHPADWITHALONGNAME(N), A(N, N)
C     A comment
      DO 20 J = 1, N
         DO 10 I = 1, N                                                 OLD00060
            AVERYLONGNAMEFORASCALAR = I + J
            ANOTHERVERYLONGNAMEFORASCALAR = 2 * AVERYLONGNAMEFORASCALAR
            SCRATCHPADWITHALONGNAME(I) =
     &         ANOTHERVERYLONGNAMEFORASCALAR
   10    CONTINUE
         DO 20 I = 1, N
            IF (I .EQ. J) GO TO 20
   20 A(I, J) = SCRATCHPADWITHALONGNAME(N + 1 - I)
      PRINT '(3F9.1)', A(1, 2), A(N, 1), SCRATCHPADWITHALONGNAME(1)
      END
"""


@pytest.mark.parametrize("name", samples("ordinary"))
def test_ordinary_fortran_gives_the_answers_that_it_gives_as_written(name, tmp_path):
    model = Model(tmp_path, sample("ordinary", name), "--verify=error")
    flags = ["-ffree-line-length-none"] if name == "long_token" else []
    assert model.prints(*flags) == model.prints_as_written(*flags)
    has_own_lines = name == "fixed_sentinel"  # which are put to sleep
    assert model.only_adds() != has_own_lines
    assert "warning" not in model.said and "cannot be read" not in model.said


@pytest.mark.parametrize("fc", ["gfortran", "flang-22"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("latin.f90", FILL.encode("latin-1")),
        ("windows.F90", b"\xef\xbb\xbf" + FILL.upper().replace("\n", "\r\n").replace("  ", "\t").encode()),
        ("old.f", FIXED),
        ("old.F", FIXED),
    ],
    ids=["latin-1", "crlf-bom-tabs", "fixed", "fixed-cpp"],
)
def test_files_as_people_save_them_are_threaded(name, text, fc, tmp_path):
    model = Model(tmp_path, {name: text}, "--fc", fc)
    assert b"!$omp parallel do" in next(iter(model.outputs.values())).read_bytes()
    assert model.prints(fc=fc) == model.prints_as_written(fc=fc) != ""


def test_the_output_is_the_same_on_every_run(tmp_path):
    sources = {
        f"{name}_{file}": text for name in samples("threadable") for file, text in sample("threadable", name).items()
    }
    sources |= {"old.f": FIXED, "entry.f90": sample("ordinary", "entry")["main.f90"]}
    models = [Model(tmp_path / seed, sources, "--no-cache", env={"PYTHONHASHSEED": seed}) for seed in "12"]
    first, second = ({x.name: x.read_bytes() for x in each.out.glob("*_*.*") if x.is_file()} for each in models)
    assert first == second and len(first) > len(sources)


def test_what_cannot_be_read_is_copied_and_the_report_says_why(tmp_path):
    loop = "do j = 1, n; a(:, j) = 0; end do"
    dec = routine("dec", loop, "structure /pair/\nreal u\nend structure")
    mixed = routine("odd", f"{loop}; s = 1 +* 2") + routine("plain", loop)
    model = Model(tmp_path, {"dec.f90": dec, "mixed.f90": mixed})
    loops = model.loops()
    assert model.text("dec") == dec and model.only_adds()
    assert re.search(r"cannot be read: .*, at dec.f90:\d", loops["dec.f90:8"]["verdict"])
    assert re.search(r"the routine cannot be read: .*, at mixed.f90:9", loops["mixed.f90:6"]["verdict"])
    assert loops["mixed.f90:16"]["parallel"]["state"] == "threaded"


def test_a_sources_own_directives_cost_only_the_loops_that_they_touch(tmp_path):
    loop = "do i = 1, n; x(i) = {}; end do"
    parts = [
        "!$omp parallel do",
        loop.format(1),
        "!dir$ ivdep",
        loop.format(2),
        "!$ print *, n",
        "!$acc kernels",
        loop.format(3),
    ]
    parts += ["!$acc end kernels", "do i = 1, n; !$ s = s + 1; x(i) = 4; end do", loop.format(5)]
    model = Model(tmp_path, {"own.f90": routine("own", "; ".join(parts))}, "--fflags=-fopenmp -fopenacc")
    applied = [each["targets"][0]["line"] for each in model.entries("own", "applied")]
    assert applied == [11, 24] and model.only_adds() and model.prints() == ""
    assert "!dir$ ivdep\ndo i" in model.text("own")


def test_exact_reductions_are_threaded_and_sums_wait_for_the_hint(tmp_path):
    text = """program p
  integer, parameter :: n = 100000
  real :: x(n), total, top
  logical :: seen
  x = [(1.0 / i, i = 1, n)]
  total = 0; top = 0; count = 0; seen = .false.; m = 0
  do i = 1, n
    top = max(top, x(i))
    if (x(i) > 0.01) m = m + 1
    if (x(i) < 0.001) seen = .true.
  end do
  do i = 1, n
    total = total + x(i)
  end do
  do i = 1, n
    call random_number(x(i))
  end do
  print *, total, top, m, seen
end program
"""
    model = Model(tmp_path, {"p.f90": text})
    assert re.findall(r"reduction\(([^(]*:(?!psy_).*?)\)", model.text("p")) == ["+:m", ".or.:seen", "max:top"]
    assert model.prints() == model.prints_as_written()
    assert "order of the sum into 'total', at p.f90:13" in model.refusals("p")
    assert re.search(r"random.*must keep its order, at p.f90:16", model.refusals("p"))
    assert "+:total" in Model(tmp_path, {"p.f90": text}, rules="- {at: routines, hints: [reductions]}").text("p")
