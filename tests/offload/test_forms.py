"""What is written for a device: every form is in one program that the tests run, and each safeguard is specific."""

import re

import pytest

from answers.building import Builder
from answers.case import CASES, Case
from answers.comparing import plain_outcome
from offload.devices import Model, in_order
from support import run

# tests/answers runs this case on the devices.
FORMS = {
    "gpu-openacc": [
        r"acc data .*create\(",
        r"acc loop gang vector collapse\(2\)",
        r"acc loop gang private",
        r"acc loop vector",
        r"acc routine seq",
        r"acc declare create\(gain\)",
        r"acc update if_present self\(v\(5:5,6,7\)\)",
        r"acc update if_present device",
        r"async\(\d\)",
        r"acc wait",
        r"vector_length\(64\)",
        r"reduction\(\.or\.:psy_nan",
        r"call acc_copyin",
        r"call acc_copyout",
        r"call acc_delete_finalize",
        r"min\(first, last \+ 1\)|max\(last, first - 1\)",
        r"=> \(present\(by\)\)",
        r"=> weights",
        r"is_contiguous\(a\)",
    ],
    "gpu-openmp": [
        r"target data .*map\(alloc:",
        r"teams distribute parallel do collapse\(2\)",
        r"teams distribute private",
        r"omp parallel do",
        r"declare target\(gain\)",
        r"target enter data",
        r"target exit data map\(delete:",
        r"target update from",
        r"target update to",
        r"depend\(inout:psy_queue\(\d\)\) nowait",
        r"taskwait",
        r"thread_limit\(64\)",
        r"psy_\w+ => p\b",
    ],
}


@pytest.mark.parametrize(("site", "flag"), [("gpu-openacc", "-fopenacc"), ("gpu-openmp", "-fopenmp")])
def test_a_current_gfortran_runs_every_form(site, flag, tmp_path):
    """It has no test device, so its kernels run in the host's memory."""
    case = Case.load(CASES / "device_forms")
    builder = Builder(case, "gfortran-current", tmp_path)
    written = list(builder.annotate(site).glob("*.f90"))
    text = re.sub(r"&\n *(!\$\w+)?& ", "", "".join(path.read_text() for path in written))
    assert [form for form in FORMS[site] if not re.search(form, text)] == []
    run(builder.driver, *case.flags.split(), flag, *in_order([*written, case.folder / "outside.f90"]), cwd=tmp_path)
    assert f"{run('./a.out', cwd=tmp_path).stdout}exit status 0\n" == plain_outcome(builder).output


SWEEP = "do j = 1, 20; do i = 1, 20; {0}(i, j) = {0}(i, j) * 3 + i * t - j / 2; end do; end do"
UNSEEN = f"""module m; integer :: shared(20, 20) = 1; end module
use m; integer :: own(20, 20) = 2, given(20, 20) = 3, t
call look(given)
do t = 1, 9; {SWEEP.format("shared")}; {SWEEP.format("own")}; {SWEEP.format("given")}; call tick(); end do
print *, shared(2, 2), own(2, 2), given(2, 2); end
""".replace("; ", "\n")


@pytest.mark.parametrize(("promise", "crossing"), [("", {"shared", "given"}), (", {assume_pure: tick}", set())])
def test_only_what_unseen_code_can_reach_leaves_for_it(promise, crossing, tmp_path):
    outside = "subroutine look(a)\ninteger a(400)\nend\nsubroutine tick()\nend\n"
    model = Model(tmp_path, {"src/a.f90": UNSEEN, "outside/b.f90": outside})
    model.build("acc", f"- {{at: routines, hints: [{{on_device: '*'}}{promise}]}}")
    assert model.run("acc").answers == model.serial()
    assert {each["name"] for each in model.record("acc", "a")["transfers"] if each["repeated"]} == crossing


def test_a_library_may_be_given_one_array_twice(tmp_path):
    library = """subroutine relax(a, b, c); integer :: a(20, 20), b(20, 20), c(20, 20), t
do t = 1, 9; do j = 1, 20; do i = 1, 20; b(i, j) = (a(i, j) + c(i, j)) / 3 + i * t - j / 2; end do; end do; end do; end
"""
    main = """integer :: x(20, 20) = 1, y(20, 20) = 2, z(20, 20) = 3
call relax(x, y, z); call relax(x, x, z); call relax(y, z, z); print *, x(:, 2), y(:, 3), z(:, 4); end
"""
    model = Model(tmp_path, {"src/a.f90": library.replace("; ", "\n"), "outside/main.f90": main})
    for device in ("acc", "omp"):
        done = model.build(device).run(device)
        assert done.answers == model.serial() and done.copies.count(("kernel", 0)) == 9
