"""Programs that OpenMP's flag, or a thread, changes with no race in their text."""

import re

import pytest

from annotate.driving import Model, routine
from support import psybuild

CONTAINED = """module m
contains
  function name(i) result(s)
    character(:), allocatable :: s
    s = repeat('x', mod(i, 37) + 1)
  end function
  elemental real function plus(x, y)
    real, intent(in) :: x
    real, intent(in), optional :: y
    plus = x
    if (present(y)) plus = x + y
  end function
  subroutine add(a, b, c)
    real :: a(:), b(:)
    real, optional :: c(:)
    a = plus(b, c)
  end subroutine
  subroutine invert(a)
    real :: a(:)
    do i = 1, size(a)
      a(i) = 1 / a(i)
    end do
  end subroutine
end module
"""
# What the main program does, and why a loop then stays serial.
SERIAL = {
    "length": ("do i = 1, size(a); a(i) = len(name(i)); end do", "gfortran keeps the length of its result"),
    "absent": ("call add(a, b)", "'c' may be absent from the call of 'plus'"),
    "flags": ("a(size(a)) = 0; call invert(a); call ieee_get_flag(ieee_divide_by_zero, f)", "reads the floating-point"),
}


def program(body, declarations="real, save :: a(300000), b(300000)"):
    lines = f"program p; use ieee_arithmetic; use m; logical :: f = .false.; {declarations}; a = 3; b = 1; {body}"
    return CONTAINED + f"{lines}; print *, f, sum(dble(a)); end program;".replace(";", "\n")


@pytest.mark.parametrize("name", SERIAL)
def test_it_stays_serial(name, tmp_path):
    model = Model(tmp_path, {"p.f90": program(SERIAL[name][0])})
    assert SERIAL[name][1] in model.refusals("p") and model.prints() == model.prints_as_written()


def test_threads_round_as_the_main_program_has_asked(tmp_path):
    model = Model(
        tmp_path, {"p.f90": program("call invert(b); call ieee_set_rounding_mode(ieee_down); call invert(a)")}
    )
    assert "parallel do" in model.outline("p") and model.prints() == model.prints_as_written()


def test_subscripts_past_a_default_integer(tmp_path):
    far = "real, allocatable :: a(:); real :: b(1); allocate(a(5000000000_8:5000399999_8))"
    model = Model(tmp_path, {"p.f90": program("a(5000000001_8:) = 2", far)})
    assert "a(idx) = 2" in model.text("p") and model.prints() == model.prints_as_written()


def test_loops_that_were_vectorised_still_are(tmp_path):
    arrays = "subroutine {}(a, b, c)\nreal a(256, 256), b(256, 256)\n{}\nend\n".format
    nest = "do j = 1, 256\ndo i = 1, 256\n{}\nend do\nend do".format
    wanted = {
        "nest": arrays("nest", nest("t = a(i, j) * c\na(i, j) = t + b(i, j)")),
        "flat": "subroutine flat(a, b)\nreal a(65536), b(65536)\ndo i = 1, 65536\na(i) = a(i) + b(i)\nend do\nend\n",
        "whole": arrays("whole", "a = a * c + b * b - 1"),
        "inexact": arrays("inexact", nest("a(i, j) = exp(b(i, j))")),
    }
    others = {
        "uneven": arrays("uneven", nest("a(i, j) = exp(b(i, j))").replace("i = 1, 256", "i = 1, 255")),
        "chain": arrays("chain", nest("a(i, j) = a(max(i - 1, 1), j) + b(i, j)")),
    }
    model = Model(tmp_path, {f"{name}.f90": text for name, text in (wanted | others).items()}, "--verify=error")
    model.prints("-O2", "-fopt-info-vec")
    assert set(re.findall(r"(\w+).f90:.* loop vectorized", model.compiler_said)) == wanted.keys()
    assert all("!$omp parallel do" in model.text(name) and "simd" not in model.text(name) for name in others)


def test_another_images_data_costs_only_its_own_statement(tmp_path):
    text = routine("images", "c(:, :)[1] = a; a = a + 1", "real, allocatable, save :: c(:, :)[:]")
    model = Model(tmp_path, {"images.f90": text})
    assert "another image's data" in model.refusals("images") and len(model.entries("images", "applied")) == 1


def test_loops_that_start_on_one_line_each_get_their_own_verdict(tmp_path):
    line = "do i = 1, 2; x = x + 1; end do; do i = 1, 200000; a(i) = sqrt(i + x); end do"
    model = Model(tmp_path, {"p.f90": f"real a(200000)\nx = 0\n{line}\nprint *, a(5)\nend\n"})
    said = psybuild("report", model.out).stdout
    assert re.findall(r"do i: (parallel was refused|threaded)", said) == ["parallel was refused", "threaded"]
    assert "removed" not in said
