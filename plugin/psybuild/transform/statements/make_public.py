"""Makes the components of one declaration in a derived type public."""

from psybuild.fortran.lexing.source import Line
from psybuild.fortran.syntax import Syntax
from psybuild.transform.edit import Edit
from psybuild.transform.source import Source


def can_be_made_public(declaration: Line) -> bool:
    has_own_rows = declaration.source.leads and declaration.source.trails
    return has_own_rows and "::" in declaration.text and "'" not in declaration.text and not declaration.conditional


def make_public(source: Source, declaration: Line) -> Edit:
    edit = Edit(source)
    edit.rewrite(declaration, Syntax.of(declaration).with_access("public"))
    return edit
