"""The global names that a file defines and the modules that it uses. This never fails, and needs no preprocessing."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from psybuild.errors import UsageError
from psybuild.fortran.lexing.joining import CODE, join_lines, physical_lines
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import Malformed, split_name, squeeze
from psybuild.fortran.parsing.declarations import USE
from psybuild.fortran.parsing.headings import header
from psybuild.fortran.parsing.units import Unit

_ANYWHERE = "module|subroutine|function|program|procedure|interface|contains|entry|block"
_WORDS = re.compile(f"{_ANYWHERE}|use|end")
_WORDS_OR_MARKS = re.compile(rf"&|(?:^|;|!\$)[\s\d]*(?:use|end(?!\s*(?:do|if)))|{_ANYWHERE}")


@dataclass
class GlobalNames:
    """The names that a file defines and uses, in lower case. Submodules and their procedures are `ancestor:name`."""

    modules: list[str] = field(default_factory=list)  # and submodules
    externals: list[str] = field(default_factory=list)  # with their entries
    separate: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)  # modules, except those used with `intrinsic`
    extends: list[str] = field(default_factory=list)  # the parents of its submodules

    @property
    def definitions(self) -> list[str]:
        kinds = {"module": self.modules, "external": self.externals, "separate": self.separate}
        return [f"{kind} {name}" for kind, names in kinds.items() for name in names]


def global_names_of(text: str, fixed_form: bool) -> GlobalNames:
    found = GlobalNames()
    reader = _Nesting()
    lines = physical_lines(text.lower())
    for joined in join_lines(lines if fixed_form else _relevant_lines(lines), fixed_form):
        if joined.kind == CODE and _may_be_relevant(joined.text):
            with suppress(Malformed, UsageError):
                # Without its blanks, `module procedure p` could open the module `procedurep`.
                may_be_module = fixed_form or len(joined.text.lstrip("0123456789").split()) <= 2
                _, statement = split_name(squeeze(joined.text).lstrip("0123456789"))
                reader.read(statement, may_be_module, found)
    return GlobalNames(*(list(dict.fromkeys(names)) for names in vars(found).values()))


@lru_cache(maxsize=100_000)
def _may_be_relevant(statement: str) -> bool:
    return _WORDS.search("".join(statement.split())) is not None


def _relevant_lines(lines: list[str]) -> list[str]:
    """Keep only the free-form lines that may open, close or use a unit. Most cannot, and a build has millions."""
    kept = []
    continued = False
    for line in lines:
        if continued or _WORDS_OR_MARKS.search(line):
            kept.append(line)
            continued = "&" in line or (continued and line.lstrip()[:1] in ("", "!", "#"))
    return kept


class _Nesting:
    def __init__(self) -> None:
        self.open: list[Unit] = []
        self.expecting = True  # a unit may start here: at the top, after `contains`, or in an interface
        self.interfaces = 0

    def read(self, text: str, may_be_module: bool, found: GlobalNames) -> None:
        kind = kind_of(text)
        host = self.open[-1] if self.open else None
        if kind == "end":
            del self.open[-1:]
            self.expecting = True
        elif kind == "interface":
            self.expecting = True
            self.interfaces += 1
        elif kind == "contains":
            self.expecting = True
            if not host:
                self.open.append(Unit("program", "main", 0))  # it has no `program` statement
        elif kind == "end-interface":
            self.expecting = False
            self.interfaces = max(self.interfaces - 1, 0)
        elif kind == "end-type":
            self.expecting = False
        elif kind == "entry" and host and not host.host:
            found.externals.append(text[5:].partition("(")[0])
        elif kind == "declaration" and (use := USE.fullmatch(text)):
            if use[1] != "intrinsic":
                found.uses.append(use[2])
        elif kind in ("", "declaration") and (unit := self._opened(text, host, may_be_module)):
            self._note(unit, found)

    def _opened(self, text: str, host: Unit | None, may_be_module: bool) -> Unit | None:
        unit = header(Line(0, text), host) if self.expecting else None
        if not unit and not self.interfaces and text.startswith(("module", "submodule")):
            unit = header(Line(0, text), None)
            if unit and unit.is_routine:
                return None
        if not unit or (unit.kind == "procedure" and self.interfaces) or (unit.kind == "module" and not may_be_module):
            return None
        # The branches of an #if may leave other units open before a module.
        self.open = [*self.open, unit] if unit.is_routine else [unit]
        self.expecting = False
        return unit

    def _note(self, unit: Unit, found: GlobalNames) -> None:
        ancestor = unit.top.parent.partition(":")[0]
        if unit.kind == "submodule":
            found.modules.append(f"{ancestor}:{unit.name}")
            found.extends.append(unit.parent)
        elif unit.kind == "module":
            found.modules.append(unit.name)
        elif unit.kind == "program":
            found.programs.append(unit.name)
        elif unit.host is None and unit.is_routine and not self.interfaces:
            found.externals.append(unit.name)
        elif ancestor and unit.host is unit.top and not self.interfaces:
            found.separate.append(f"{ancestor}:{unit.name}")
