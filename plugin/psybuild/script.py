"""What a site script can ask about the build that runs it.

from psybuild.script import context

def trans(psyir):
    if context().compiler.matches("gnu>=12"):
        ...
"""

import operator
import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from psybuild.errors import UsageError, did_you_mean

__all__ = ["Compiler", "Context", "context", "module_text"]

FAMILIES = ("gnu", "intel", "cce", "nvhpc", "llvm", "nag", "aocc", "arm", "flang-classic", "unknown")
PROGRAMS = {"ifx": "intel", "ifort": "intel"}  # compilers that share a family

_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, "!=": operator.ne, ">": operator.gt}
_COMPARISONS["<"] = operator.lt


@dataclass(frozen=True)
class Compiler:
    family: str
    version: str = ""  # such as "12.2.0"; empty when it is not known
    program: str = ""  # ifx or ifort; empty in the other families

    def __str__(self) -> str:
        return f"{self.family} {self.version}".strip()

    def matches(self, wanted: str) -> bool:
        """Test a range such as `gnu`, `ifx>=2025.1` or `cce>=15,<18`, to as many digits as the range gives."""
        family, bounds = parse_compiler_range(wanted)
        own = [int(part) for part in re.findall(r"\d+", self.version)]
        return family in (self.family, self.program) and all(
            own and _COMPARISONS[sign](tuple((own + [0] * len(bound))[: len(bound)]), bound) for sign, bound in bounds
        )


@dataclass(frozen=True)
class Context:
    compiler: Compiler
    site: str = ""  # the name of the site's directory
    source: str = ""  # relative to its source root
    mode: str = ""  # transmute | psykal
    shared: bool = True  # False for a script that is named after its one file


def context() -> Context:
    """The compiler, site and source of the current run.

    Under the plain `psyclone` command only the compiler is known, from $COMPILER and $COMPILER_VERSION.
    """
    if _current:
        return _current
    name, version = os.environ.get("COMPILER", "").lower(), os.environ.get("COMPILER_VERSION", "")
    if name in PROGRAMS:
        return Context(Compiler(PROGRAMS[name], version, name))
    return Context(Compiler(name if name in FAMILIES else "unknown", version))


def module_text(name: str) -> str | None:
    """The preprocessed text of another Fortran module of the build, if there is one."""
    return _find_module(name.lower()) if _find_module else None


def parse_compiler_range(text: str) -> tuple[str, list[tuple[str, tuple[int, ...]]]]:
    family, rest = re.split(r"(?=[<>=!]|$)", "".join(text.lower().split()), maxsplit=1)
    if family not in FAMILIES and family not in PROGRAMS:
        usual = {
            "gfortran": "gnu",
            "gcc": "gnu",
            "cray": "cce",
            "flang": "llvm",
            "nvfortran": "nvhpc",
            "armflang": "arm",
        }
        advice = f"; did you mean '{usual[family]}'?" if family in usual else did_you_mean(family, FAMILIES)
        raise UsageError(f"unknown compiler family '{family}'{advice or '; the families are ' + ', '.join(FAMILIES)}")
    bounds = []
    for part in rest.split(",") if rest else []:
        bound = re.fullmatch(r"(>=|<=|==|!=|>|<)(\d{1,9}(?:\.\d{1,9})*)", part)
        if not bound:
            raise UsageError(f"cannot read the version range in '{text}'; write it like '{family}>=12.2,<14'")
        bounds.append((bound[1], tuple(map(int, bound[2].split(".")))))
    return family, bounds


_current: Context | None = None
_find_module: Callable[[str], str | None] | None = None


def _enter(current: Context, find_module: Callable[[str], str | None] | None) -> None:
    global _current, _find_module
    _current, _find_module = current, find_module
