"""Absurd nesting is refused with its line, and long chains, which are not absurd, work."""

import pytest

from fortran import nesting
from psybuild.errors import UsageError
from psybuild.fortran.tree import read_tree

# Each way to nest, its limit, and the line that passes that.
LIMITS = [
    (nesting.ifs, "100 nested constructs", 104),
    (nesting.blocks, "100 nested constructs", 104),
    (nesting.regions, "100 nested constructs", 104),
    (nesting.one_line_ifs, "100 nested constructs", 3),
    (nesting.loops, "40 nested loops", 43),
    (nesting.indices, "40 nested loops", 3),
    (nesting.interfaces, "100 nested routines and interfaces", 202),
    (nesting.brackets, "200 nested brackets", 3),
    (nesting.else_ifs, "5,000 branches in a chain of 'else if' or 'case'", 10_004),
    (nesting.cases, "5,000 branches in a chain of 'else if' or 'case'", 10_004),
    (nesting.case_values, "10,000 operators in an expression", 4),
    (nesting.terms, "10,000 operators in an expression", 3),
    (nesting.powers, "10,000 operators in an expression", 3),
    (nesting.signs, "10,000 operators in an expression", 3),
]


def parse(text):
    return read_tree(text, False).units[0].body


@pytest.mark.parametrize(("shape", "limit", "line"), LIMITS, ids=[each[0].__name__ for each in LIMITS])
def test_the_reader_reads_up_to_each_limit_and_no_further(shape, limit, line):
    most = int(limit.split()[0].replace(",", ""))
    assert parse(shape(most - 1))
    with pytest.raises(UsageError, match=f"psybuild reads at most {limit}") as refusal:
        parse(shape(most + 2))
    assert refusal.value.line == line


def test_a_long_list_is_not_deep():
    assert parse(nesting.routine("x = sum([" + ", &\n".join(["-x * 2"] * 6000) + "])\n"))


def named(shape, size):
    return shape(size).replace("subroutine s(", f"subroutine {shape.__name__}(", 1)


@pytest.mark.parametrize("site", ["cpu-openmp", "gpu-openacc"])
def test_a_build_leaves_absurd_routines_as_they_are_and_says_why(project, site):
    absurd = LIMITS[0], LIMITS[4], LIMITS[6], LIMITS[7]
    sources = {f"src/{shape.__name__}.f90": named(shape, 2000) for shape, _, _ in absurd}
    project.write(sources | {"site/site.yaml": f"extends: {site}"}).build()
    report = project.run("report", "out")
    for shape, limit, line in absurd:
        name = shape.__name__
        assert project.text(f"{name}.f90") == sources[f"src/{name}.f90"]
        (refusal,) = project.record(name)["transformations"]
        assert refusal["reason"].endswith(f"psybuild reads at most {limit}, at {name}.f90:{line}")
        assert limit in report.stdout + report.stderr


def test_verify_refuses_absurd_nesting(project):
    done = project.write({"s.f90": nesting.regions(2000)}).run("verify", "s.f90", status=2)
    assert done.stderr == "s.f90:104: error: cannot read this line: psybuild reads at most 100 nested constructs\n"


@pytest.mark.parametrize(("site", "sentinel"), [("cpu-openmp", "!$omp"), ("gpu-openacc", "!$acc")])
def test_a_routine_with_a_long_chain_gets_its_directives(project, site, sentinel):
    chains = {nesting.else_ifs: 1100, nesting.terms: 2000}
    sources = {f"src/{shape.__name__}.f90": named(shape, size) for shape, size in chains.items()}
    project.write(sources | {"site/site.yaml": f"extends: {site}"}).build()
    for name in (shape.__name__ for shape in chains):
        assert sentinel in project.text(f"{name}.f90")
        assert project.record(name)["findings"] == []
