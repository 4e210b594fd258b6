"""What the OpenMP, OpenACC, MPI and Fortran standards say, in programs/standards.txt and in whole files."""

import pytest

from support import need, psybuild, run, write
from verify.snippets import program, snippets
from verify.texts import verify_text

PROGRAMS = list(snippets("standards"))


def found(text, **options):
    return [(each.verdict, each.check, each.variable) for each in verify_text(text, **options).findings]


@pytest.mark.parametrize("snippet", PROGRAMS, ids=lambda snippet: snippet.title)
def test_a_program_and_its_correction(snippet):
    first, expected = verify_text(snippet.first), snippet.expected
    assert first.verdict == expected[0], first.findings
    assert expected == ("safe",) or expected in [each[: len(expected)] for each in found(snippet.first)], first.findings
    if snippet.second:
        second = verify_text(snippet.second)
        assert second.verdict == "safe", second.findings


def test_the_corrections_are_fortran(tmp_path):
    newer = ("locality", "inoutset orders")  # than some compilers
    texts = [each.second or each.first for each in PROGRAMS if not each.title.startswith(newer)]
    texts = [text for text in texts if not any(word in text for word in ("device_type", "mpi_", "default(none)"))]
    for flag, ours in (("-fopenmp", False), ("-fopenacc", True)):
        chosen = [text for text in texts if ("acc" in text) == ours]
        write(tmp_path, {"all.f90": "".join(text.replace("work_mod", f"m{n}") for n, text in enumerate(chosen))})
        run(need("gfortran"), "-fsyntax-only", "-fcoarray=single", flag, "all.f90", cwd=tmp_path)


STORE = "!$omp parallel private(r)\n{}\n!$omp do\ndo i = 1, n\na(i) = t\nend do\n!$omp end parallel"


@pytest.mark.parametrize("store", ["t = 2", "if (flag) t = b(m)", "r = 2 * s\nt = max(r, 0.0)"])
def test_one_value_that_every_thread_stores_is_reported_once(store):
    assert found(program(STORE.format(store))) == [("violation", "same-value-write", "t")]


@pytest.mark.parametrize(
    "store",
    [
        "t = t + 1",
        "@use omp_lib\nt = omp_get_thread_num()",
        "call random_number(r)\nt = r",
        "do k = 1, 2\nt = k\nend do",
    ],
)
def test_values_that_differ_are_not_the_same(store):
    checks = {check for _, check, _ in found(program(STORE.format(store)))}
    assert "shared-update" in checks
    assert "same-value-write" not in checks


@pytest.mark.parametrize("stores", ["t = 1\nr = t\nt = 2", "r = t\nt = 2"])
def test_a_store_of_one_value_may_still_need_a_barrier(stores):
    assert ("violation", "missing-barrier", "t") in found(program(STORE.format(stores)))


def test_an_error_code_that_every_thread_reports():
    report = "contains\nsubroutine report(code, text)\ninteger :: code\ncharacter(*) :: text\n"
    report += "print *, code, text\ncode = 0\nend subroutine"
    body = STORE.format("if (flag) then\nk = 100\ncall report(k, 'bad')\nend if")
    assert found(program(f"{body}\n{report}")) == [("violation", "same-value-write", "k")]


def test_a_print_in_a_parallel_loop_is_a_note():
    text = program("!$omp parallel do\ndo i = 1, n\nprint *, a(i)\nend do")
    assert found(text) == [("note", "changed-order", "")]
    assert verify_text(text).verdict == "safe"


@pytest.mark.parametrize(
    ("rest", "verdict"),
    [(" " * 60 + "PRIVATE(T)", "not-proven"), (" PRIVATE(T)" + " " * 60 + "! WHY", "safe")],
)
def test_a_clause_past_column_72(rest, verdict):
    lines = ["SUBROUTINE S(A)", "REAL A(9)", "DO I = 1, 9", "T = A(I)", "A(I) = T", "END DO", "END"]
    lines = [f"      {line}" for line in lines]
    lines.insert(2, f"C$OMP PARALLEL DO{rest}")
    assert verify_text("\n".join(lines), fixed_form=True).verdict == verdict


STEP = "subroutine step()\ninteger :: i\n!$acc parallel loop async\ndo i = 1, 9\na(i) = 0\nend do\nend subroutine\n"


@pytest.mark.parametrize(("wait", "verdict"), [("!$acc wait", "safe"), ("", "violation")])
def test_a_host_waits_for_its_internal_procedure(wait, verdict):
    assert verify_text(f"real :: a(9)\ncall step()\n{wait}\nprint *, a\ncontains\n{STEP}end").verdict == verdict


def test_a_routine_that_is_also_passed_on_answers_for_itself():
    text = f"real :: a(9)\ncall step()\n!$acc wait\ncall repeat(step)\ncontains\n{STEP}end"
    assert verify_text(text).verdict != "safe"


@pytest.mark.parametrize(("wait", "verdict"), [("!$acc wait", "safe"), ("", "violation")])
def test_a_caller_with_waits_follows_a_callee_of_another_file(wait, verdict):
    steps = f"module steps\nreal :: a(9)\ncontains\n{STEP}end module"
    user = f"use steps\ncall step()\n{wait}\nprint *, a\n!$acc wait\nend"
    assert verify_text(user, find_module={"steps": steps}.get).verdict == verdict


def test_a_task_of_the_main_program_with_no_team_is_no_race():
    assert verify_text("k = 1\n!$omp task shared(k)\nk = 2\n!$omp end task\nprint *, k\nend").verdict == "not-proven"


@pytest.mark.parametrize("guard", ["defined(_OPENACC)", "!defined(_OPENMP)", "_OPENMP >= 201811"])
@pytest.mark.parametrize(("read", "totals"), [("i-1", "1 safe, 1 violation,"), ("i", "2 safe, 0 violations,")])
def test_the_command_checks_each_build(tmp_path, guard, read, totals):
    directive = "!$omp loop bind(thread)" if ">" in guard else "!$acc parallel loop"
    loop = "do i = 2, 9\na(i) = a({})\nend do\n"
    body = f"#if {guard}\n{directive}\n{loop.format(read)}#endif\n!$omp parallel do\n{loop.format('i')}"
    write(tmp_path, {"s.F90": f"subroutine s(a)\nreal :: a(9)\n{body}end\n"})
    assert totals in psybuild("verify", "s.F90", cwd=tmp_path, status=None).stdout


@pytest.mark.parametrize(
    ("modifiers", "verdict"), [("always", "safe"), ("from, always", "safe"), ("close", "violation")]
)
def test_a_map_type_may_be_absent_or_come_first(modifiers, verdict):
    kernel = f"!$omp target map({modifiers}: s)\ns = 1\n!$omp end target"
    assert verify_text(program(f"!$omp target data map(s)\n{kernel}\nt = s\n!$omp end target data")).verdict == verdict


@pytest.mark.parametrize("ending", ["", "stop"])
def test_what_the_host_reads_just_before_it_stops(ending):
    kernel = "!$acc parallel loop present(a)\ndo i = 1, 9\na(i) = i\nend do"
    text = f"real :: a(9)\n!$acc enter data create(a)\n{kernel}\nprint *, a\n{ending}\nend"
    assert [each.check for each in verify_text(text).findings] == ["stale-on-host"]
