"""What a site states, what a kernel's metadata says, and what the routine itself shows of its index arrays."""

import json

import pytest

from annotate.driving import routine
from psybuild.program.linked.build import Texts
from psybuild.records.stated import StatedFact
from support import psybuild, snippets, write
from verify.texts import verify_text


def threaded(body, declarations="", clauses=""):
    return routine("work", f"!$omp parallel do {clauses}; do i = 1, n; {body}; end do", declarations)


def verified(text, *facts):
    stated = tuple(StatedFact(kind, name, "it is so", "", *value) for kind, name, *value in facts)
    return verify_text(text, build=Texts(facts={"": stated}).build())


ROWS = "do k = map(i), map(i + 1) - {}; x(k) = 0; end do"
INFO = "type it\ninteger :: at(9), other(9)\nend type\ntype(it) :: info"
# The fact, a loop that it proves, and one that it must not.
FACTS = {
    "injective": (("injective", "map"), threaded("x(map(i)) = i"), threaded("x(map(i)) = x(map(i) + 1)")),
    "half": (("injective", "map"), threaded("x(2 * map(i)) = x(2 * map(i) + 1)"), threaded("x(map(i) / 2) = i")),
    "component": (
        ("injective", "info%at"),
        threaded("x(info%at(i)) = i", INFO),
        threaded("x(info%other(i)) = i", INFO),
    ),
    "monotonic": (("monotonic", "map"), threaded(ROWS.format(1)), threaded(ROWS.format(0))),
    "columns": (
        ("columns", "map"),
        threaded("do k = 1, j; x(map(i) + k) = x(map(i)); end do"),
        threaded("do k = 1, j; x(map(i) + k) = x(map(i + 1)); end do"),
    ),
    "constant": (("constant", "k", "0"), threaded("x(i) = x(i + k)"), threaded("x(i) = x(i + j)")),
    "array": (
        ("array", "table"),
        *(threaded(f"x(i) = {name}(i)").replace("implicit", "use far\nimplicit") for name in ("table", "other")),
    ),
}


@pytest.mark.parametrize("name", FACTS)
def test_a_fact_proves_what_follows_from_it_and_is_noted_there(name):
    fact, proven, other = FACTS[name]
    assert verified(proven).verdict != "safe" != verified(other, fact).verdict
    (note,) = verified(proven, fact, ("injective", "unused")).findings
    assert (note.check, note.verdict) == ("stated-fact", "note") and f"'{fact[1]}'" in note.message
    assert note.loop_line == verified(proven, fact).checked[0].line


def test_a_proof_that_needs_no_fact_has_no_note():
    assert verified(threaded("a(map(i), i) = 1"), ("injective", "map")).findings == ()


KERNEL = """module k_mod
type, extends(kernel_type) :: k_type
  type(arg_type) :: meta_args(3) = (/ arg_type(GH_FIELD, GH_REAL, GH_WRITE, {space}), &
    arg_type(GH_SCALAR, GH_REAL, GH_READ), arg_type(GH_FIELD, GH_REAL, GH_WRITE, ANY_DISCONTINUOUS_SPACE_1) /)
  integer :: operates_on = DOMAIN
contains
  procedure, nopass :: k_code
end type
contains
subroutine k_code(nlayers, cells, f, s, g, ndf, undf, map, ndf_2d, undf_2d, map_2d)
  integer, intent(in) :: nlayers, cells, ndf, undf, ndf_2d, undf_2d, map(ndf, cells), map_2d(ndf_2d, cells)
  real :: f(undf), g(undf_2d), s
  !$omp parallel do
  do i = 1, cells
    do k = 1, nlayers
      {statement}
    end do
  end do
end subroutine
end module
"""


@pytest.mark.parametrize(
    ("space", "statement", "is_safe"),
    [
        ("W3", "f(map(1, i) + k - 1) = g(map_2d(1, i))", True),
        ("Wtheta", "f(map(1, i) + k) = f(map(1, i))", True),
        ("W2", "g(map_2d(1, i)) = f(map(1, i) + k)", True),
        ("W2", "f(map(1, i) + k - 1) = s", False),
        ("W3", "f(map(1, i) + k) = f(map(1, i))", False),
        ("Wtheta", "f(map(1, i) + k - 2) = f(map(1, i) + k)", False),
        ("W3", "f(map_2d(1, i) + k) = s", False),
        ("W3", "f(map(1, i)) = f(map(1, max(i - 1, 1)))", False),
    ],
)
def test_the_columns_of_a_discontinuous_space_are_apart(space, statement, is_safe):
    assert (verify_text(KERNEL.format(space=space, statement=statement)).verdict == "safe") == is_safe


@pytest.mark.parametrize(
    ("filling", "between", "last", "is_safe"),
    [
        ("if (x(i) > 0) then; k = k + 1; list(k) = i; end if", "", "k", True),
        ("if (x(i) > 0) then; k = k + 1; list(k) = i; end if", "", "k + 1", False),
        ("if (x(i) > 0) then; k = k + 1; list(k) = i; end if", "list(1) = 2", "k", False),
        ("k = k + 1; list(k) = i; k = k + 1; list(k) = i", "", "k", False),
        ("do j = 1, 2; k = k + 1; list(k) = i; end do", "", "k", False),
        ("k = k + 1; list(k) = i / 2", "", "k", False),
    ],
)
def test_a_list_that_was_packed_just_before(filling, between, last, is_safe):
    body = (
        f"k = 0; do i = 1, n; {filling}; end do; {between}; !$omp parallel do; do i = 1, {last}; x(list(i)) = i; end do"
    )
    assert (verify_text(routine("work", body, "integer :: list(2 * n)")).verdict == "safe") == is_safe


def test_a_build_threads_on_a_fact_records_it_and_follows_its_removal(project):
    text = routine("work", "do i = 1, n; x(land_index(i)) = i; end do", "integer :: land_index(n)")
    project.write({"src/work.f90": text, "site/site.yaml": f"extends: cpu-openmp\n{snippets('verify.md', 'yaml')[1]}"})
    project.build()
    assert "!$omp parallel do" in project.text("work.f90")
    assert (
        "no two elements of 'land_index' are equal (each point is listed once)" in project.run("report", "out").stdout
    )
    assert project.write({"site/site.yaml": "extends: cpu-openmp"}).rebuilt() == {"work"}
    assert "!$omp" not in project.text("work.f90") and "stated-fact" not in json.dumps(project.record("work"))


def test_a_constant_lifts_the_output_behind_a_flag(project):
    text = routine("smooth", "do i = 1, n; x(i) = i; if (debug) print *, i; end do", "logical, save :: debug")
    project.write({"src/smooth_mod.f90": text, "src/other.f90": text.replace("smooth", "other")})
    project.write({"site/site.yaml": f"extends: cpu-openmp\n{snippets('verify.md', 'yaml')[1]}"}).build()
    assert "!$omp" in project.text("smooth_mod.f90") and "!$omp" not in project.text("other.f90")


def test_the_command_takes_a_sites_waivers_and_facts_and_puts_the_likeliest_first(tmp_path):
    lost = routine("lost", "!$omp parallel do private(x); do i = 1, n; x(1) = i; a(i, 1) = x(1); end do")
    write(tmp_path, {"a.f90": threaded("x(map(i)) = i"), "b.f90": lost, "c.f90": threaded("x(i) = x(i - 1)")})
    said = psybuild("verify", "a.f90", "b.f90", "c.f90", cwd=tmp_path, status=1).stdout
    assert [line[0] for line in said.splitlines() if line.endswith("]")] == ["c", "b", "a"]
    settings = "facts: [{injective: map, file: a, reason: sorted}]\nwaive: [{file: c, reason: a smoother}]"
    write(tmp_path, {"optimisation/mine/site.yaml": settings})
    said = psybuild("verify", "--site", "mine", "--strict", "a.f90", "c.f90", cwd=tmp_path).stdout
    assert "(sorted) [stated-fact]" in said and "(waived: a smoother)" in said and "1 safe, 0 violations" in said


@pytest.mark.parametrize(
    ("fact", "message"),
    [
        ("{injective: map}", "needs a reason"),
        ("{injectiv: map, reason: r}", "did you mean 'injective'"),
        ("{injective: 'map(1)', reason: r}", "not the name of a variable"),
        ("{constant: {k: 1.5}, reason: r}", "must be an integer, true or false"),
    ],
)
def test_a_wrong_fact_is_named_with_its_line(fact, message, tmp_path):
    write(tmp_path, {"a.f90": threaded("x(i) = 1"), "site/site.yaml": f"facts:\n  - {fact}"})
    said = psybuild("verify", "--site", "site", "a.f90", cwd=tmp_path, status=2).stderr
    assert "site.yaml:2" in said and message in said
