"""What no compiler here would object to, so that the written text is checked."""

import re

from answers.building import Builder
from answers.case import CASES, Case, Target
from answers.comparing import compare, plain_outcome
from support import psybuild, write

BLOCK_IN_LOOP = """subroutine relax(a, n)
  integer :: n, i
  real(8) :: a(n)
  do i = 1, n
    block
      real(8) :: t
      t = sqrt(a(i) + i)
      a(i) = t + sin(t)
    end block
  end do
end subroutine
"""


def for_nvfortran(source, site, out, name):
    psybuild("build", "--source", source, "--site", site, "--out", out, "--compiler", "nvhpc:24.5")
    return (out / name).read_text()


def test_nvfortran_gets_no_block_in_a_parallel_region(tmp_path):
    write(tmp_path, {"src/relax.f90": BLOCK_IN_LOOP})
    text = for_nvfortran(tmp_path / "src", "cpu-openmp", tmp_path / "out", "relax.f90")
    regions = "".join(re.findall(r"(?s)!\$omp parallel.*?!\$omp end parallel", text))
    assert "block" in text and "block" not in regions


def test_nvfortran_is_told_of_the_external_that_a_device_routine_calls(tmp_path):
    text = for_nvfortran(CASES / "acc_external_of_external/src", "gpu-openacc", tmp_path / "out", "outer.f90")
    assert "!$acc routine" not in text or re.search(r"!\$acc routine *\( *inner *\)", text)


def test_an_unallocated_component_gets_no_associate_name(tmp_path):
    def checked(text):
        check = 'if (.not. allocated(s%ice)) print *, "not allocated"\n'
        return re.sub(r"(?m)^(?= *associate *\(.*=> *s%ice *[,)])", check, text)

    case, target = Case.load(CASES / "associate_unallocated"), Target("gpu-openmp", "gfortran")
    builder = Builder(case, target.compiler, tmp_path)
    compare(case, target, builder.under(target, checked), plain_outcome(builder))
