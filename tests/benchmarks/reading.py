"""What reading Fortran costs, beside fparser2, over the examples that PSyclone installs."""

import sys
import time
from pathlib import Path

from fparser.common.readfortran import FortranStringReader
from fparser.common.sourceinfo import FortranFormat
from fparser.two.parser import ParserFactory
from fparser.two.symbol_table import SYMBOL_TABLES
from fparser.two.utils import FortranSyntaxError

from psybuild.fortran.lexing.source import read_lines
from psybuild.fortran.parsing.global_names import global_names_of
from psybuild.fortran.parsing.unit_reader import read_units


def measure():
    paths = sorted(path for path in Path(sys.prefix, "share/psyclone").rglob("*") if path.suffix.lower() == ".f90")
    program = ParserFactory().create(std="f2008")
    seconds = dict.fromkeys(("fparser2", "the reader, with every statement parsed", "the outline alone"), 0.0)
    files = lines = 0
    for text in (text for text in map(Path.read_text, paths) if "\n#" not in text):
        try:
            taken = [_timed(_by_fparser, program, text), _timed(_in_full, text), _timed(global_names_of, text, False)]
        except FortranSyntaxError:
            continue
        seconds = {name: total + more for (name, total), more in zip(seconds.items(), taken, strict=True)}
        files, lines = files + 1, lines + text.count("\n")
    rows = (f"  {name}: {cpu:.2f} CPU s, {lines / cpu:,.0f} lines a second" for name, cpu in seconds.items())
    return [f"Reading {files} files of {lines:,} lines", *rows]


def _timed(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def _by_fparser(program, text):
    reader = FortranStringReader(text, ignore_comments=True)
    reader.set_format(FortranFormat(True, False))
    SYMBOL_TABLES.clear()
    program(reader)


def _in_full(text):
    return [(unit.declarations, unit.body) for top in read_units(read_lines(text, False)) for unit in top.walk()]
