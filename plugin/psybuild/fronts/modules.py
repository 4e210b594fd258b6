"""The modules that preprocessed Fortran defines and uses, for ordering compiles."""

from dataclasses import dataclass

from psybuild.fortran.lexing.encoding import decode


@dataclass(frozen=True)
class Modules:
    """The modules that one file defines and uses, in lower case. A submodule is named `ancestor:name`."""

    defines: tuple[str, ...]
    uses: tuple[str, ...]
    extends: tuple[str, ...]  # the parents of its submodules


def scan(text: bytes, fixed: bool = False) -> Modules:
    from psybuild.fortran.parsing.global_names import global_names_of  # a build with nothing to do reads no Fortran

    outline = global_names_of(decode(text), fixed)
    return Modules(tuple(outline.modules), tuple(outline.uses), tuple(outline.extends))
