"""The modules whose names are known with no source and no module file: the standards', and the known libraries'."""

import re

from psybuild.program import libraries

# These define no variable that a program can change, so they are never looked for.
STANDARD_MODULES = {"omp_lib", "omp_lib_kinds", "openacc", "iso_fortran_env", "iso_c_binding", "mpi", "mpi_f08"}
STANDARD_MODULES |= {"ieee_arithmetic", "ieee_exceptions", "ieee_features"}
_STANDARD_NAME = re.compile(r"(?:mpi|omp|acc|c|ieee)_\w+|\w+_unit|(?:int|real)\d+|iostat_\w+")


def is_standard_name(name: str) -> bool:
    """Whether one of the standard modules may export the name."""
    return bool(_STANDARD_NAME.fullmatch(name))


def may_export(module: str, name: str) -> bool | None:
    """Whether a known module may export the name, or None if the module is not a known one."""
    library = libraries.library_of_module(module)
    if library and library.exports:
        return bool(library.exports.match(name))
    return is_standard_name(name) if module in STANDARD_MODULES else None


def is_known_module(module: str) -> bool:
    return may_export(module, "") is not None


def is_sought(module: str) -> bool:
    """Whether the build is searched for a module. It may have an `mpi` of its own, to run with no library."""
    return module not in STANDARD_MODULES or module.startswith("mpi")
