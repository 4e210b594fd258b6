"""A name is replaced where it refers to the variable, and nowhere else."""

import pytest

from psybuild.fortran.expressions import ONE, Op, named
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import Syntax

# Each `@` is a reference to the variable, and each `#` is the same word with another meaning.
STATEMENTS = [
    "@ = @(@)%# + c%#(@) + #x + x# + 1.e1 + '#'",
    "x = f(#=@, y=(@)) + [(@, @ = 1, 3)] + 1._@ + @_'a'",
    "if (@ == 1 .and.@.eq.2) call t(@, #=@)",
    "IF (@) 10, 20, 30",
    "#: do 10 @ = @, 2*@",
    "do while (@ > 0)",
    "else if (@) then #",
    "else where (@)",
    "end do #",
    "if (x) cycle #",
    "write (@, *, #=@) (a(@), @ = 1, 2), @",
    "print *, (a(@), @ = 1, 2)",
    "read @, x",
    "allocate (# :: @(@), stat=@)",
    "where (@) @ = 0",
    "forall (k = 1:@) a(k) = @",
    "select case (@)",
    "case (@:)",
    "associate (y => @%#)",
    "go to (10, 20), @",
    "error stop @",
    "@ => x",
]


@pytest.mark.parametrize("template", STATEMENTS)
@pytest.mark.parametrize("name", ["e1", "Unit"])
def test_only_references_are_renamed(template, name):
    text = template.replace("#", name)
    renamed = Syntax(text.replace("@", name)).with_names({name.lower(): "new"})
    assert renamed.text == text.replace("@", "new")


@pytest.mark.parametrize(
    "text",
    [
        "forall (v = 1:2) a(v) = 0",
        "associate (v => x)",
        "do concurrent (i = 1:2) local(v)",
        "real v",
        "sync images (v)",
    ],
)
def test_a_statement_that_binds_the_name_or_is_not_understood_is_refused(text):
    with pytest.raises(Unwritable):
        Syntax(text).with_names({"v": "new"})


def plus_one(ref):
    return Op("+", (named("k", *ref.args), ONE))


def test_an_expression_takes_the_place_of_a_reference_in_brackets():
    assert Syntax("x = 2 * V( i,'a' )**2").with_references({"v"}, plus_one).text == "x = 2 * (k(i,'a') + 1)**2"


@pytest.mark.parametrize("text", ["do v = 1, 2", "print *, (a, v = 1, 2)", "x = 1._v", "x = v(1)(2:3)"])
def test_an_expression_cannot_stand_where_only_a_name_can(text):
    with pytest.raises(Unwritable):
        Syntax(text).with_references({"v"}, plus_one)


def test_the_parts_of_a_statement_keep_their_spelling():
    statement = Syntax("If ( c == ')' ) A(1) = (B)")
    assert (statement.header, statement.action.text) == ("c == ')'", "A(1) = (B)")
    assert Syntax("DO 10, I = F(1, 2), N - 1").control == ("I", "F(1, 2)", "N - 1", "")
