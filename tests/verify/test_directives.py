"""The directive parser gives back what was written, however it is spaced, cased and continued."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from psybuild.errors import UsageError
from psybuild.fortran.lexing.directives import Clause, Directive
from psybuild.fortran.lexing.source import read_lines
from verify.snippets import program
from verify.texts import verify_text

NAMES = {
    "omp": [
        ("parallel",),
        ("parallel", "do", "simd"),
        ("target", "teams", "distribute", "parallel", "do"),
        ("target update",),
        ("target enter data",),
        ("taskloop",),
        ("task",),
        ("taskwait",),
        ("sections",),
        ("section",),
        ("single",),
        ("atomic",),
    ],
    "acc": [("parallel", "loop"), ("kernels",), ("loop",), ("update",), ("data",), ("exit data",), ("wait",)],
}
# Some start like the name of a directive, or are one.
CLAUSES = [
    ["nowait"],
    ["independent"],
    ["default", "(", "none", ")"],
    ["private", "(", "t", ",", "do", ",", "end", ")"],
    ["reduction", "(", ".or.", ":", "flag", ")"],
    ["simdlen", "(", "8", ")"],
    ["ordered"],
    ["async", "(", "mod", "(", "k", ",", "2", ")", "+", "1", ")"],
    ["map", "(", "always", ",", "to", ":", "u", "(", "1", ":", "n", ",", ":", ")", ")"],
    ["depend", "(", "inout", ":", "a", "(", "n", "-", "1", ")", ")"],
    ["schedule", "(", "static", ",", "m", ")"],
    ["if", "(", "n", ">", "1", ")"],
]


@given(st.data(), st.sampled_from(sorted(NAMES)), st.lists(st.sampled_from(CLAUSES), max_size=4), st.booleans())
def test_any_spelling_reads_back(data, api, clauses, fixed_form):
    leaves = data.draw(st.sampled_from(NAMES[api]))
    breaks = [f"\nc${api}+ ", f"\n* note\n!${api}& "] if fixed_form else [f" &\n!${api} ", f"& ! (a, b\n\n  !${api}& "]

    def gap(*more):
        return data.draw(st.sampled_from([" ", "  ", "\t", *breaks, *more]))

    words = " ".join(leaves).split()
    text = f"!${api} {words[0]}" + "".join(gap("") + word for word in words[1:])
    for position, (name, *rest) in enumerate(clauses):
        text += gap(*[",", " , "] * bool(position)) + name + "".join(gap("") + token for token in rest)
    text = data.draw(st.sampled_from([str.lower, str.upper, str.title]))(text) + data.draw(
        st.sampled_from(["", " ! x(&"])
    )
    (line,) = read_lines(text, fixed_form)
    assert line.directive == Directive(api, leaves, tuple(Clause(name, "".join(rest[1:-1])) for name, *rest in clauses))


PIECES = [*(" ".join(leaves) for names in NAMES.values() for leaves in names), *map("".join, CLAUSES)]
PIECES += [token for clause in CLAUSES for token in clause] + ["end", "collapse", "linear", "&", "/", "'", "é"]


@given(
    st.sampled_from(["omp parallel do", "acc parallel loop", "omp", "acc"]),
    st.lists(st.sampled_from(PIECES), max_size=7),
)
def test_a_garbled_directive_gives_a_verdict_or_a_message(start, pieces):
    with suppress(UsageError):
        verify_text(program(f"!${start} {' '.join(pieces)}\ndo i = 1, n\na(i) = 0\nend do"))
