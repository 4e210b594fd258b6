"""Every form that the reader knows is in the table of what is modelled or is refused, as is any unknown one."""

import pytest

from psybuild.fortran.lexing import directives, keywords
from psybuild.fortran.lexing.directives import parse_directive
from psybuild.verify.model import modelled
from verify.snippets import program
from verify.texts import verify_text

LOOP = "do i = 1, n\na(i) = 0\nend do"
REFUSED_STATEMENTS = {"unmodelled": "sync all", "include": "include 'more.h'"}


def assert_refused(text):
    verification = verify_text(text)
    assert verification.verdict == "not-proven"
    assert "unmodelled" in {each.check for each in verification.findings}


def test_the_table_has_the_directives_that_the_reader_knows():
    leaves = {f"{api} {leaf}" for api, names in directives._LEAVES.items() for leaf in names.split()}
    simple = {f"{api} {name}" for api, names in directives._SIMPLE.items() for name in names.split(",")}
    assert leaves | simple | {"do concurrent"} == set(modelled.CLAUSES)


def test_the_table_has_the_statements_and_attributes_that_the_reader_knows():
    # A preprocessor line is an error.
    assert set(keywords._KINDS) == modelled.STATEMENTS | set(REFUSED_STATEMENTS) | {"preprocessor"}
    assert set(keywords.ATTRIBUTES.split("|")) <= modelled.ATTRIBUTES


def test_modifiers_and_arguments_belong_to_clauses_of_the_table():
    assert {*modelled.MODIFIERS, *modelled.ARGUMENTS} <= frozenset().union(*modelled.CLAUSES.values())


@pytest.mark.parametrize("name", [name for name in modelled.CLAUSES if name != "do concurrent"])
def test_every_directive_refuses_each_clause_that_it_does_not_list(name):
    api, leaf = name.split(" ", 1)
    assert not modelled.refusal(parse_directive(api, leaf))
    for clause in frozenset().union(*modelled.CLAUSES.values(), ["novel"]) - modelled.CLAUSES[name] - {"()"}:
        assert f"'{clause}'" in modelled.refusal(parse_directive(api, f"{leaf}, {clause}(x)"))


@pytest.mark.parametrize(
    "directive",
    [
        "omp parallel do novel(3)",
        "omp parallel do gang",
        "omp parallel do schedule(novel)",
        "omp parallel do schedule(novel: static)",
        "omp parallel do reduction(inscan, +: s)",
        "omp parallel do lastprivate(novel: i)",
        "omp parallel do default(private: scalar)",
        "omp parallel do ordered(1)",
        "omp parallel do collapse(force: 1)",
        "omp simd linear(ref(k))",
        "omp simd linear(k: step(2))",
        "omp target simd nowait(flag)",
        "omp target simd map(mapper(half), to: a)",
        "omp target simd map(iterator(k=1:2), to: a(k))",
        "omp target simd device(ancestor: 1)",
        "omp target simd depend(inout: omp_all_memory)",
        "omp target simd depend(depobj: k)",
        "omp unroll partial(2)",
        "omp novel",
        "acc parallel loop gang(dim: 2)",
        "acc parallel loop wait(devnum: 1: 2)",
        "acc parallel loop device_type(nvidia) async(1)",
        "acc parallel loop device_type(nvidia) gang device_type(radeon) vector",
        "acc set default_async(1)",
        "acc novel",
    ],
)
def test_a_form_outside_the_table_is_not_proven(directive):
    assert_refused(program(f"!${directive}\n{LOOP}"))


@pytest.mark.parametrize(
    "directive", ["omp requires novel", "omp declare mapper(t :: x) map(x)", "acc declare novel(x)"]
)
def test_a_declarative_directive_outside_the_table_is_not_proven(directive):
    assert_refused(program(f"@!${directive}"))


def test_a_call_that_may_go_to_a_variant_is_no_violation():
    base = "subroutine base(x)\nreal :: x\n!$omp declare variant(other) match(construct={parallel})\nx = x + 1\nend"
    assert_refused(program(f"!$omp parallel\ncall base(s)\n!$omp end parallel\ncontains\n{base} subroutine"))


@pytest.mark.parametrize("statement", [*REFUSED_STATEMENTS.values(), "pause", "call kernel<<<1, 1>>>(a)"])
def test_a_statement_outside_the_table_is_not_proven(statement):
    assert_refused(program(f"!$omp parallel do\ndo i = 1, n\n{statement}\nend do"))


@pytest.mark.parametrize(
    "body",
    [
        "!$omp parallel do collapse(2)\ndo j = 1, m\nt = b(j)\ndo i = 1, n\nu(i, j) = t\nend do\nend do",
        "!$omp parallel do simd\ndo i = 1, n\n!$omp critical\ns = s + 1\n!$omp end critical\nend do",
        "!$omp parallel\n!$omp single\n!$omp task in_reduction(+:s)\ns = s + 1\n!$omp end task\n!$omp end single\n"
        "!$omp end parallel",
        "call acc_memcpy_from_device_async(a, k, 4, 1)",
        "call mpi_get(a, n, 0, 0, 0, n, 0, k, j)",
    ],
)
def test_a_placement_or_a_call_outside_the_model_is_not_proven(body):
    assert_refused(program(body))


def test_asynchronous_input_is_not_proven():
    assert_refused(program("read (10, asynchronous='yes') a\ns = a(1)\nwait (10)"))


def test_a_locality_outside_the_table_is_not_proven():
    assert_refused(program("do concurrent (i = 1:n) novel(t)\na(i) = 0\nend do"))


@pytest.mark.parametrize(
    ("attribute", "verdict"), [("managed", "not-proven"), ("novel(1)", "not-proven"), ("save", "safe")]
)
def test_an_attribute(attribute, verdict):
    text = program(f"@real, {attribute} :: x(9)\n!$omp parallel do\ndo i = 1, 9\nx(i) = 0\nend do")
    assert verify_text(text).verdict == verdict


def test_a_compilers_own_parallel_loop_is_not_proven():
    assert_refused(program(f"!$cuf kernel do <<<*, *>>>\n{LOOP}"))
