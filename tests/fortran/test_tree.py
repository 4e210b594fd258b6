"""The tree holds every byte of a file, and what is laid out anew reads back as the same statements."""

import sys
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fortran.samples import NEW, OLD, TWINS
from psybuild.errors import UsageError
from psybuild.fortran.expressions import Literal, Op, named
from psybuild.fortran.lexing.encoding import decode
from psybuild.fortran.lexing.text import squeeze
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.fortran.printer import Unwritable, printed
from psybuild.fortran.tree import Tree, print_tree, read_back, read_tree

PIECES = [
    *("\n", "\n", "\r\n", "\r", "\t", " ", "      ", "\f", ";", "&", " &\n", "     &", "10 ", "é", "\udce9\udcff"),
    *("! why", "c", "!$ ", "!$omp barrier", "!dir$ ivdep", "#if x", "x = 1", "'a; !'", '"its"', "f(3habc)", "end"),
]


def meaning(tree):
    return [(line.label, line.name, line.text, line.conditional, line.directive) for line in tree.lines]


def check(text, fixed_form):
    tree = read_tree(text, fixed_form)
    assert print_tree(tree) == text
    for node in tree.nodes:
        assert all(node.first <= line.number <= line.source.last <= node.last for line in node.lines)
    return tree


def laid_out_anew(tree):
    nodes = []
    for node in tree.nodes:
        try:
            nodes += tree.separated(node) if node.lines else [node]
        except Unwritable:
            nodes.append(node)
    return read_back(Tree(nodes, tree.fixed_form))


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["", "\ufeff"]), st.booleans())
def test_any_text_that_can_be_read_prints_back(pieces, mark, fixed_form):
    try:
        check(mark + "".join(pieces), fixed_form)
    except UsageError:
        assume(False)


def test_psyclones_examples_print_back():
    everything = Path(sys.prefix, "share/psyclone").rglob("*")
    paths = [path for path in everything if path.suffix.lower() in (".f90", ".x90", ".f", ".h90")]
    assert len(paths) > 100
    for path in paths:
        check(decode(path.read_bytes()), path.suffix.lower() == ".f")


@pytest.mark.parametrize("text, fixed_form", [(OLD, True), (NEW, False), *((x[0], True) for x in TWINS.values())])
def test_statements_that_are_laid_out_anew_mean_the_same(text, fixed_form):
    tree = check(text if isinstance(text, str) else decode(text), fixed_form)
    assert meaning(laid_out_anew(tree)) == meaning(tree)


OPERATORS = ["+", "-", "*", "/", "**", "//", "<", ".and.", ".or.", ".eqv.", ".cross."]
LEAVES = st.sampled_from([named("a"), named("b", named("i")), Literal("2", "integer"), Literal(".true.", "logical")])
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds(Op, st.sampled_from(OPERATORS), st.tuples(inner, inner))
        | st.builds(Op, st.sampled_from(["-", ".not.", ".inverse."]), st.tuples(inner))
    ),
    max_leaves=8,
)


@given(EXPRESSIONS)
def test_a_printed_expression_has_the_brackets_that_its_tree_needs(expr):
    assert parse_expression(squeeze(printed(expr))) == expr


def test_a_printed_expression_keeps_its_own_brackets_and_literals():
    text = "(a + b) + (c*(d)) == f('It''s',z'FF')"
    assert printed(parse_expression(squeeze(text), keep_brackets=True), with_literals=True) == text
