"""Inlining every call of some texts, as a build would, with no compiler."""

from typing import NamedTuple

from psybuild.fortran.tree import print_tree, read_back
from psybuild.hints import at, inline, routines
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.program.linked.build import Texts
from psybuild.records.origins import Origins
from psybuild.reshaping.inlining import Inlining
from psybuild.transform.source import Source


class Outcome(NamedTuple):
    text: str
    inlined: list[str]
    refusals: list[str]


def source_in(files, name):
    """`files` are texts by their names, whose suffixes give their form."""
    build = Texts({file: (text, file.endswith(".f")) for file, text in files.items()}).build()
    return Source(build.tree(name), build, name)


def inlined(files, name, within="*"):
    hinted, ledger = HintedSource([at(routines(within), hints=[inline()])], source_in(files, name)), Ledger(Origins())
    Inlining(hinted, ledger).run()
    return Outcome(
        print_tree(read_back(hinted.source.tree)),
        [each.options["routine"] for each in ledger.transformations if each.outcome == "applied"],
        [each.reason for each in ledger.transformations if each.outcome == "refused"],
    )


def program_of(callee, caller, module=""):
    """A module with one procedure, and a subroutine that uses it. Statements are separated by ';'."""
    texts = {
        "m.f90": f"module m; {module}; contains; {callee}; end; end module",
        "caller.f90": f"subroutine caller(); use m; {caller}; end subroutine",
    }
    return {name: "".join(f"{line}\n" for line in text.split("; ") if line) for name, text in texts.items()}
