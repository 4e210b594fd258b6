"""Names that come through chains of `use` with no `only`, of which only the modules that matter are read."""

from psybuild.fortran.tree import read_tree
from psybuild.program.linked.build import Texts
from psybuild.program.scopes.program import Program
from psybuild.program.scopes.unseen_names import unseen_owner


def scope_using(first, /, **modules):
    """A routine that uses the first module. Each of the modules is given by its specification part."""
    texts = {name: (f"module {name}\n{text}\nend module\n", False) for name, text in modules.items()}
    units = read_tree(f"subroutine s()\nuse {first}\nend\n", False).units
    return Program(units, Texts(texts).build(), "s.f90").scope(units[0])


def home(scope, name):
    found = scope.find(name)
    return found and found.identity


def test_a_long_chain_is_not_read_by_the_file_that_uses_it():
    chain = {f"m{n}": f"use m{n - 1}\nreal :: x{n}" for n in range(1, 1500)}
    scope = scope_using("m1499", m0="real :: x0", **chain)
    assert (home(scope, "x0"), home(scope, "x700"), home(scope, "y")) == ("@m0:x0", "@m700:x700", None)
    assert not scope.open
    assert {unit.name for unit in scope.program._scopes} == {"s", "m0", "m700"}


def test_a_module_on_the_way_may_hide_or_rename_a_name():
    bottom = "real :: hidden, old, kept, shown"
    scope = scope_using("top", top="use middle", middle="use bottom, new => old\nprivate :: hidden", bottom=bottom)
    found = [home(scope, name) for name in ("hidden", "old", "new", "kept")]
    assert found == [None, None, "@bottom:old", "@bottom:kept"]
    scope = scope_using("top", top="use middle", middle="use bottom\nprivate\npublic :: shown", bottom=bottom)
    assert [home(scope, name) for name in ("kept", "shown")] == [None, "@bottom:shown"]


def test_a_name_that_is_hidden_on_one_way_may_come_by_another():
    scope = scope_using(
        "top", top="use left\nuse right", left="use bottom\nprivate x", right="use bottom", bottom="real x"
    )
    assert home(scope, "x") == "@bottom:x"


def test_an_unseen_module_may_give_any_name_unless_it_is_behind_a_private_one():
    scope = scope_using("top", top="use middle", middle="use unseen\nprivate :: x")
    assert scope.open
    assert (unseen_owner("x", scope), unseen_owner("y", scope)) == ("", "unseen")
    scope = scope_using("top", top="use middle", middle="use unseen\nprivate")
    assert not scope.open
    assert unseen_owner("y", scope) == ""


def test_the_specifics_of_a_generic_come_from_every_module():
    def generic(name):
        return f"interface g\nsubroutine {name}()\nend subroutine\nend interface"

    scope = scope_using("top", top="use left\nuse right", left=generic("first"), right=generic("second"))
    assert [each.unit.name for each in scope.find("g").specifics] == ["first", "second"]


def test_a_namelist_in_a_module_that_the_name_did_not_come_through_is_seen():
    scope = scope_using("top", top="use bottom\nuse input", input="use bottom\nnamelist /n/ x", bottom="real x, y")
    assert scope.program.is_in_namelist(scope.variable("x"), scope)
    assert not scope.program.is_in_namelist(scope.variable("y"), scope)


def test_modules_may_use_each_other():
    scope = scope_using("first", first="use second", second="use first\nreal x")
    assert (home(scope, "x"), home(scope, "y")) == ("@second:x", None)
