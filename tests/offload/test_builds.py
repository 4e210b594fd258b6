"""The plan for a device across files: libraries, rebuilds, bisection, the report and the gate."""

import json
import re

import pytest

from offload.devices import Model
from support import psybuild, write

KERNELS = """module kernels
contains
subroutine relax(n, a, b)
integer :: n, a(n, n), b(n, n), i, j
do j = 2, n - 1
do i = 2, n - 1
b(i, j) = (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1)) / 4 + i
end do
end do
a(2:n - 1, 2:n - 1) = b(2:n - 1, 2:n - 1)
end subroutine
end module
"""
WATCH = "subroutine watch(n, a, t)\ninteger :: n, a(n, n), t\nprint *, t\nend subroutine\n"
MAIN = """use kernels
integer :: a(20, 20) = 7, b(20, 20) = 0, t
do t = 1, 9
call relax(20, a, b)
call watch(20, a, t)
end do
print *, a(:, 5)
end
"""
TREE = {"src/kernels.f90": KERNELS, "src/watch.f90": WATCH, "src/main.f90": MAIN}
SOLVER = """module solver
use kernels
contains
subroutine solve(n, a)
integer :: n, a(n, n), work(n, n), sweep
do sweep = 1, 50
call relax(n, a, work)
end do
a(2, 2) = a(3, 3)
end subroutine
end module
"""
CALLER = """use solver
integer :: a(20, 20) = 7, t
{before}
do t = 1, 3
call solve(20, a)
{each}
end do
{after}
print *, a(:, 2)
end
"""


def reruns(done):
    return set(re.findall(r"transformed (\w+)\.f90", done.stdout + done.stderr))


def test_a_library_leaves_its_arguments_on_the_host(tmp_path):
    caller = CALLER.format(before="", each="a(4, 4) = a(5, 5) + t", after="")
    model = Model(tmp_path, {"src/kernels.f90": KERNELS, "src/solver.f90": SOLVER, "outside/main.f90": caller})
    done = model.build("acc").run("acc")
    assert done.answers == model.serial() and done.large() == (3, 3), "once each way in a call, and no scratch"


def test_a_hint_says_that_its_callers_keep_them_on_the_device(tmp_path):
    caller = CALLER.format(before="!$acc data copy(a)", each="", after="!$acc end data")
    model = Model(tmp_path, {"src/kernels.f90": KERNELS, "src/solver.f90": SOLVER, "outside/main.f90": caller})
    hint = "- {at: {routines: solve}, hints: [{assume_on_device: a}]}"
    done = model.build("acc", hint).run("acc")
    assert done.answers == model.serial() and done.large() == (1, 1)

    write(tmp_path, {"src/solver.f90": SOLVER.replace("a(2, 2) = a(3, 3)", "call relax(n / 2, a(::2, ::2), work)")})
    said = model.annotate("acc", hint, status=1).stderr
    assert re.search(r"global.yaml:2: error: the callers of 'solve' cannot keep 'a' .*solver.f90:9", said)


def test_an_edit_reruns_the_files_whose_part_changes_and_the_gate_sees_a_new_transfer(tmp_path):
    model = Model(tmp_path, TREE).build("acc")
    said = psybuild("report", "acc", cwd=tmp_path).stdout
    assert "main.f90:3: remark: one pass of this loop of main: 2 kernels, no transfer" in said
    assert "kernels.f90:5: remark: relax: 2 kernels, no transfer" in said
    psybuild("report", "acc", "--format", "json", "-o", "baseline.json", cwd=tmp_path)

    write(tmp_path, {"src/kernels.f90": KERNELS.replace("+ i\n", "+ j\n")})
    assert reruns(model.annotate("acc")) == {"kernels"}
    psybuild("diff", "baseline.json", "acc", cwd=tmp_path)

    write(tmp_path, {"src/watch.f90": WATCH.replace("print *, t", "print *, a(:, t)")})
    assert "kernels" not in reruns(model.annotate("acc"))
    said = psybuild("diff", "baseline.json", "acc", cwd=tmp_path, status=1).stdout
    assert "watch.f90:3: error: watch has a new transfer inside a loop: a(:,t) comes from the device" in said
    psybuild("report", "acc", "--format", "html", "-o", "html", cwd=tmp_path)
    assert "2 kernels, 1 transfer" in (tmp_path / "html/index.html").read_text()

    write(tmp_path, {"src/main.f90": MAIN.replace("do t = 1, 9", "t = 1").replace("end do", "")})
    assert reruns(model.annotate("acc")) == {"main", "kernels", "watch"}
    assert model.text("acc", "watch") == (tmp_path / "src/watch.f90").read_text()


@pytest.mark.parametrize("switch", ["watch=untouched", "watch=plain", "main=untouched", "kernels=first:1"])
def test_a_file_that_bisection_switches_off_leaves_the_answers(switch, tmp_path):
    tree = TREE | {"src/watch.f90": WATCH.replace("print *, t", "a(5, 5) = a(6, 5) + t")}
    model = Model(tmp_path, tree)
    model.annotate("acc")
    model.annotate("acc", env={"PSYBUILD_SWITCHES": switch})
    model.link("acc")
    assert model.run("acc").answers == model.serial()
    assert model.text("acc", "kernels").count("acc parallel") <= (1 if "first" in switch else 2)


def test_fixed_form_with_shared_labels_a_common_block_and_an_external_callee(tmp_path):
    main = """      PROGRAM OLD
      COMMON /FIELD/ IA(20,20), IB(20,20)
      DO 5 J = 1, 20
      DO 5 I = 1, 20
    5 IA(I,J) = I * J
      DO 20 N = 1, 9
      DO 10 J = 1, 20
      DO 10 I = 1, 20
   10 IB(I,J) = MIX(IA(I,J), N)
      CALL BACK
      IF (N .EQ. 4) WRITE (*,*) IA(3,3)
   20 CONTINUE
      WRITE (*,*) IA(7,7)
      END
"""
    others = """      FUNCTION MIX(K, N)
      MIX = K / 3 + N
      END
      SUBROUTINE BACK
      COMMON /FIELD/ KA(20,20), KB(20,20)
      DO 10 J = 1, 20
      DO 10 I = 1, 20
      KA(I,J) = KA(I,J) + KB(21-I,J)
   10 CONTINUE
      END
"""
    model = Model(tmp_path, {"src/old.f": main.replace("\n", "\r\n"), "src/others.f": others})
    for device in ("acc", "flang"):
        done = model.build(device).run(device)
        assert done.answers == model.serial() and max(done.large()) <= 2
        assert (
            len([x for each in model.records(device) for x in each["transformations"] if x["options"].get("model")])
            == 2
        )


def test_hand_written_directives_keep_their_arrays(tmp_path):
    own = "subroutine watch(n, a, t)\ninteger :: n, a(n, n), t\n!$acc enter data copyin(a)\nprint *, a(4, 4)\nend\n"
    model = Model(tmp_path, TREE | {"src/watch.f90": own}).build("acc", "", "--fflags=-fopenacc")
    assert model.run("acc").answers == model.serial()
    assert "'watch' uses it under its own directives" in json.dumps(model.record("acc", "kernels"))


def test_loops_that_cannot_go_to_the_device_get_threads(tmp_path):
    hashed = "integer :: j\ncharacter :: c\nc = 'x'\ndo j = 1, n\nif (c == 'x') a(1, j) = a(1, j) + t\nend do"
    model = Model(tmp_path, TREE | {"src/watch.f90": WATCH.replace("print *, t", hashed)})
    model.build("omp", "- {at: loops, hints: [parallel, {offload: omp}]}")
    assert re.search(r"(?s)update from\(a.*omp parallel do.*end parallel do.*update to\(a", model.text("omp", "watch"))
    assert model.run("omp").answers == model.serial()


def test_a_polymorphic_call_takes_off_only_what_an_override_may_use(tmp_path):
    sweep = "do j = 1, 20; do i = 1, 20; {0}(i, j) = {0}(i, j) * 3 + i * t - j / 2; end do; end do"
    text = f"""module m; integer :: a(20, 20) = 1, b(20, 20) = 2
type base; contains; procedure :: step => idle; procedure, nopass :: other => use_b; end type
type, extends(base) :: child; contains; procedure :: step => use_a; procedure, nopass :: other => use_b_too; end type
contains
subroutine idle(self); class(base) :: self; end subroutine
subroutine use_a(self); class(child) :: self; a(2, 2) = a(3, 3); end subroutine
subroutine use_b(); b(2, 2) = b(3, 3); end subroutine
subroutine use_b_too(); b(1, 2) = b(3, 3); end subroutine
end module
use m; class(base), allocatable :: x; integer :: t; allocate (child :: x)
do t = 1, 9; {sweep.format("a")}; {sweep.format("b")}; if (t > 6) call x%step(); end do
print *, a(2, 2), b(2, 2); end
"""
    model = Model(tmp_path, {"src/a.f90": text.replace("; ", "\n")}).build("acc")
    assert model.run("acc").answers == model.serial()
    assert {each["name"] for each in model.record("acc", "a")["transfers"] if each["repeated"]} == {"a"}


def test_a_data_region_may_begin_with_a_block(tmp_path):
    steps = "do t = 1, 9; do j = 1, 20; do i = 1, 20; a(i, j) = a(i, j) * 3 + i * t - j / 2; end do; end do; end do"
    text = f"integer :: a(20, 20) = 1, t; block; {steps}; end block; {steps}; print *, a(2, 2); end\n"
    model = Model(tmp_path, {"src/a.f90": text.replace("; ", "\n")}).build("omp")
    done = model.run("omp")
    assert (done.answers, done.large()) == (model.serial(), (1, 1))
