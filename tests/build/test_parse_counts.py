"""A build parses a file at most three times, whatever its route, and however many other files use it."""

import pytest

from parse_counts import parses_in
from project import THREAD

STATE = """\
module state
real :: a(500,500), b(500,500)
contains
subroutine halve(x)
real :: x
x = x / 2
end subroutine
end module
"""
STEP = """\
subroutine step{n}()
use state
real :: column(500)
b = a * {n}
do j = 2, 500
  do i = 1, 500
    column(i) = sqrt(a(i,j)) + b(i,j-1)
    call halve(column(i))
  end do
  do i = 1, 500
    b(i,j) = column(i)
  end do
end do
end
"""
COUNT = 6
CALLS = "".join(f"call step{n}()\n" for n in range(COUNT))
SOURCES = {f"src/step{n}.f90": STEP.format(n=n) for n in range(COUNT)} | {
    "src/state.f90": STATE,
    "src/main.f90": f"program main\nuse state\ndo it = 1, 100\n{CALLS}end do\nprint *, sum(b)\nend\n",
}
RESHAPED = "- include: cpu-openmp\n- {at: routines, hints: [expand]}\n- {at: {loops: i}, hints: [{split: 50}]}\n"
ROUTES = {
    "threads": ("!$omp parallel", {"site/site.yaml": "extends: cpu-openmp"}),
    "a device": ("!$acc parallel", {"site/site.yaml": "extends: gpu-openacc"}),
    "reshaping": ("!$omp parallel", {"site/site.yaml": "extends: cpu-openmp", "site/transmute/global.yaml": RESHAPED}),
    "vectors": ("!$omp simd", {"site/transmute/global.yaml": "- {at: {loops: i}, hints: [simd]}\n"}),
    "a script": ("!$omp parallel", {"site/transmute/global.py": THREAD}),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_file_is_parsed_at_most_three_times(project, route):
    directive, site = ROUTES[route]
    project.write(SOURCES | site)
    counts = parses_in(
        "build", "--source", "src", "--site", "site", "--out", "out", "--no-cache", "-j", 1, cwd=project.root
    )
    assert directive in project.text("step0.f90")
    assert len(counts) == len(SOURCES)
    assert max(counts.values()) <= 3, counts
