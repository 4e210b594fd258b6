"""Applying a transformation to a few lines of Fortran, with no compiler and no build directory."""

from textwrap import dedent

from psybuild.fortran.tree import print_tree, read_back, read_tree
from psybuild.program.linked.build import Texts
from psybuild.records.finding import NOTE
from psybuild.transform.placement import free_statements
from psybuild.transform.source import Source
from psybuild.verify.api import verify

DECLARATIONS = "integer :: n, m, i, j, k\nreal :: a(n, m), b(n, m), v(n), w(n), x"


def source_of(text, fixed_form=False):
    """A whole file."""
    return Source(read_tree(text, fixed_form), Texts({"-": (text, fixed_form)}).build(), "-")


def routine(body, declarations=DECLARATIONS):
    """A file with one subroutine that has this body, which may be indented."""
    return source_of(f"subroutine s(n, m, a, b, v, w, x)\n{declarations}\n{lines(body)}end subroutine\n")


def lines(text):
    return dedent(text).strip("\n") + "\n"


def loops(source):
    """The loops and array assignments of the first routine, in the order of their lines."""
    return source.routines[0].loops


def statements(source):
    """The statements of the first routine that have rows of their own, each with its scope."""
    return list(free_statements(source.routines[0]))


def printed(edit):
    """The text after an edit, which must read back as the tree that it was printed from."""
    return print_tree(read_back(edit.apply().tree))


def body(edit):
    """What an edit of a `routine` leaves after the given declarations: those that it adds, and the statements."""
    declared = edit.source.routines[0].unit.specification[-1].source.last
    return "".join(printed(edit).splitlines(keepends=True)[declared:-1])


def faults(edit):
    """What the verifier has against an edit. With none, the result is proven to do what the original does."""
    result = edit.apply()
    findings = verify(result.tree, edit.source.tree, result.storage).findings
    return [each.message for each in findings if each.verdict != NOTE]
