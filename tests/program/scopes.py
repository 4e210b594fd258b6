"""The scope of a routine given as text, for unit tests that need no compiler."""

from psybuild.fortran.lexing.source import read_lines
from psybuild.fortran.lexing.text import squeeze
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.fortran.parsing.unit_reader import read_units
from psybuild.program.linked.build import Texts
from psybuild.program.scopes.program import Program


def scope_with(declarations):
    units = read_units(read_lines(f"subroutine s\n{declarations}\nend\n", False))
    return Program(units, Texts().build(), "s.f90").scope(units[0])


def expression(text):
    return parse_expression(squeeze(text))
