"""The site's flag changes nothing else, and the user's flags are honoured."""

import json
import re

import pytest

from annotate.driving import Model
from psybuild.toolchain.dormant import put_to_sleep
from psybuild.toolchain.families import KNOWN
from psybuild.toolchain.flags import understand
from support import need, psybuild, run, write

OWN = """program p
  k = 1
  !$ k = k + 10
#ifdef _OPENMP
  k = k + 100
#endif
  !$omp parallel do simd schedule(static) &
  !$omp   reduction(+:k)
  do i = 1, 4
    k = k + 0
  end do
  !$omp end parallel do simd
  !$acc wait
  print '(i0)', k
end program
"""
COLUMNS = """subroutine column(x)
  real :: x, w({})
  do i = 1, size(w)
    w(i) = x + i
  end do
  x = sum(w)
end subroutine
"""
CALLER = "program p\nreal, save :: a(9000)\ndo j = 1, 9000\ncall column(a(j))\nend do\nprint *, sum(a)\nend\n"


def live(text):
    return re.findall(r"(?m)^ *(!\$.*)", text)


def summary(directory):
    return json.loads((directory / "out/psybuild.json").read_text())


@pytest.mark.parametrize(
    ("settings", "flags", "prints", "sentinels"),
    [
        ("extends: cpu-openmp", "", "1", set()),
        ("extends: cpu-openmp", "-fopenmp", "111", {"!$", "!$omp"}),
        ("extends: cpu-openmp", "-fopenacc", "1", {"!$acc"}),
        ("extends: cpu-openmp", "-fopenmp-simd", "11", {"!$", "!$omp"}),
        ("extends: cpu-openmp\nwake_directives: true", "", "111", {"!$", "!$omp", "!$acc"}),
        ("extends: gpu-openacc\nflags: [-fopenmp]", "", "111", {"!$", "!$omp"}),
        ("extends: passthrough\nflags: [-fopenmp]", "", "111", {"!$", "!$omp", "!$acc"}),
        ("extends: passthrough\nflags: [-fopenmp]\nwake_directives: false", "", "1", set()),
    ],
)
def test_only_the_users_flags_or_the_setting_wake_directives(settings, flags, prints, sentinels, tmp_path):
    write(tmp_path, {"src/p.F90": OWN, "site/site.yaml": settings})
    psybuild("build", "--source", "src", "--site", "site", "--out", "out", f"--fflags={flags}", cwd=tmp_path)
    assert {line.split()[0] for line in live((tmp_path / "out/p.f90").read_text())} == sentinels
    run(need("gfortran"), *summary(tmp_path)["flags"], "out/p.f90", "-o", "p", cwd=tmp_path)
    assert run("./p", cwd=tmp_path, env={"OMP_NUM_THREADS": "2"}).stdout.strip() == prints


def test_a_flag_for_simd_keeps_only_that_part_of_a_combined_construct():
    text = put_to_sleep(OWN.encode(), False, ["simd"]).decode()
    assert live(text) == ["!$omp simd reduction(+:k)"] and text.count("\n") == OWN.count("\n")


def test_sleeping_directives_are_no_loss_and_an_excluded_file_is_copied_only_while_it_has_some(tmp_path):
    loop = "subroutine {}(a)\nreal a(9)\n!$omp parallel do\ndo i = 2, 9\na(i) = a(i - 1)\nend do\nend\n".format
    sources = {f"src/{name}.f90": loop(name) for name in ("kept", "left", "untouched")}
    write(tmp_path, sources | {"site/site.yaml": "extends: cpu-openmp\ntransmute: {exclude: [left]}\nverify: error"})
    build = "build", "--source", "src", "--fflags=-O2"
    psybuild(*build, "--site", "passthrough", "--verify", "off", "--out", "before", cwd=tmp_path)
    options = "--site", "site", "--out", "out", "--switch", "untouched=untouched"
    psybuild(*build, *options, cwd=tmp_path)
    assert [each["copy"] for each in summary(tmp_path)["untransformed"]] == ["left.f90"]
    assert not any(live(path.read_text()) for path in (tmp_path / "out").glob("*.f90"))
    report = json.loads(psybuild("report", "out", "--format", "json", cwd=tmp_path).stdout)
    states = [each["parallel"] for file in report["files"] for each in file["loops"]]
    assert [each["state"] for each in states] == ["serial"] * 3 and not any(each["dropped"] for each in states)
    assert "lost" not in psybuild("diff", "before", "out", cwd=tmp_path).stdout.replace("0 lost", "")

    write(tmp_path, {"src/left.f90": "subroutine left\nend\n"})
    psybuild(*build, *options, cwd=tmp_path)
    assert not (tmp_path / "out/left.f90").exists()


def test_each_files_limit_on_its_stack_decides_whether_it_is_called_on_threads(tmp_path):
    sources = {"p.f90": CALLER, "column.f90": COLUMNS.format(500)}
    for flags, is_threaded in (("1024", False), ("4096", True), ("1024 -frecursive", True)):
        model = Model(tmp_path, sources, f"--fflags=-fmax-stack-var-size={flags}")
        assert ("!$omp parallel do" in model.text("p")) == is_threaded, flags


def test_a_flag_is_asked_for_only_where_no_added_line_will_do(tmp_path):
    model = Model(tmp_path, {"column.f90": COLUMNS.format(4000000)})
    assert "save :: w" in model.text("column") and summary(tmp_path)["flags"] == ["-fopenmp"]

    model = Model(tmp_path, {"column.f90": "pure " + COLUMNS.format(4000000).replace("x, w", "w").replace("(x)", "()")})
    assert "compile with -fmax-stack-var-size=65536" in model.said

    Model(tmp_path, {"column.f90": COLUMNS.format(4000000)}, "--fflags=-Werror -finit-real=zero")
    run(need("gfortran"), *summary(tmp_path)["flags"], "-c", "out/column.f90", cwd=tmp_path)
    assert "-fmax-stack-var-size=65536" in summary(tmp_path)["flags"]


def test_every_kind_of_large_temporary_is_seen(tmp_path):
    from psybuild.program.arrays.temporaries import temporary_bytes
    from psybuild.program.linked.build import Texts

    statements = {
        "call other(big + 1)": 16_000_000,
        "call other(z%re)": 16_000_000,
        "big = big(4000000:1:-1)": 16_000_000,
        "print *, sum([(1.0 * i, i = 1, 4000000)])": 16_000_000,
        "print *, sum(matmul(tall, wide))": 16_000_000,
        "print *, maxval(field() + 1)": 16_000_000,
        "call other(spread(tall, 3, 1000))": 16_000_000,
        "forall (i = 2:4000000) big(i) = big(i - 1)": 16_000_000,
        "call other(big, big(:9) + 1); big = 2 * big; print *, sum(big * big)": 0,
    }
    head = "real, save :: big(4000000), tall(2000, 2), wide(2, 2000)\ncomplex, save :: z(4000000)\n"
    tail = "\ncontains\nfunction field()\nreal field(4000000)\nend function\nend\n"
    found = {}
    for statement in statements:
        build = Texts({"p.f90": (f"program p\n{head}{statement}{tail}", False)}).build()
        scope = build.in_file("p.f90", lambda program: program.routine("p.f90#p"))
        found[statement] = temporary_bytes(scope.unit.body, scope)
    assert not [each for each, least in statements.items() if not least <= found[each] <= 2 * least], found


@pytest.mark.parametrize(
    ("family", "flags", "expected"),
    [
        ("gnu", "-fno-automatic -fautomatic", {"saves_all": False, "static_above": 65536}),
        ("gnu", "-fopenmp -fmax-stack-var-size=4", {"saves_all": True}),
        ("gnu", "-fdefault-real-8 -Ofast", {"static_above": 32768, "stack_arrays": True}),
        ("intel", "-init arrays -heap-arrays 10", {"initialises": True, "stack_arrays": False, "static_above": 0}),
        ("intel", "-qopenmp -zero", {"initialises": True, "stack_arrays": True, "static_above": None}),
        ("intel", "-qopenmp -auto-scalar", {"static_above": 0}),
        ("nvhpc", "-Mrecursive", {"static_above": None}),
        ("cce", "-e0v", {"initialises": True, "saves_all": True}),
    ],
)
def test_each_familys_flags_for_locals(family, flags, expected):
    storage = understand(tuple(flags.split()), next(each for each in KNOWN if each.name == family)).storage
    assert {name: getattr(storage, name) for name in expected} == expected


@pytest.mark.parametrize("fc", ["gfortran", "flang-22"])
def test_a_module_file_tells_which_names_an_unseen_module_owns(fc, tmp_path):
    from psybuild.toolchain.module_files import exported_names

    library = """module lib
  use iso_fortran_env, only: wp => real64
  type shape; real x; end type
  interface gamma; module procedure inner; end interface
  real :: size, hidden
  private :: inner, hidden
contains
  real function inner(dummy)
    inner = dummy
  end function
end module
"""
    write(tmp_path, {"lib.f90": library})
    run(need(fc), "-c", "lib.f90", cwd=tmp_path)
    names = exported_names((tmp_path / "lib.mod").read_bytes())
    assert names >= {"wp", "shape", "gamma", "size"} and names.isdisjoint({"inner", "hidden", "dummy", "x"})
    assert exported_names((tmp_path / "lib.mod").read_bytes()[:40]) is None


def test_a_module_file_that_changes_rebuilds_what_rests_on_it(tmp_path):
    user = "subroutine fill(a)\nuse lib\nreal a(900000)\ndo i = 1, 900000\nt = i\na(i) = t * t\nend do\nend\n"
    (tmp_path / "lib").mkdir()
    for name, is_private in (("other", True), ("t", False)):
        write(tmp_path, {"lib/lib.f90": f"module lib\nreal :: {name}\nend\n"})
        run(need("gfortran"), "-c", "lib.f90", cwd=tmp_path / "lib")
        (tmp_path / "lib/lib.f90").unlink()
        model = Model(tmp_path, {"fill.f90": user}, "-I", "lib")
        assert ("private(i,t)" in model.text("fill")) == is_private, model.text("fill")
