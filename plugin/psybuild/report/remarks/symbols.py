"""Demangling gfortran's and flang's symbols into the names of routines."""

import re

_RUNTIME = re.compile(
    r"__builtin_|_gfortran|GOMP_|GOACC_|omp_get_|__kmpc_|__tgt_|_Fortran|llvm\.|\.[A-Z]|"
    r"(?:malloc|calloc|realloc|free|memcpy|memmove|memset|memcmp)$"
)
_OUTLINED = re.compile(r"\._omp_fn\.|\.\.omp_par|\.omp_outlined|^__omp_offloading")
_GNU = re.compile(r"__[\w.]+?_MOD_(\w+)")
# In flang's names, capitals introduce the parts: M module, S submodule, F host routine, P procedure.
_FLANG = re.compile(r"_Q(?:[MSFB][a-z0-9_$]*)*P([a-z0-9_$]+)")


def demangle(symbol: str, external: bool = False) -> str:
    """A symbol's Fortran name. With `external`, strip the underscore added to a routine outside any module."""
    symbol = symbol.partition("/")[0].lstrip("*")
    if found := _GNU.match(symbol) or _FLANG.search(symbol):
        return found[1]
    name = symbol.partition(".")[0]
    if name in ("MAIN__", "_QQmain"):
        return "the main program"
    return name.removesuffix("_") if external else name


def is_runtime(symbol: str) -> bool:
    """Whether a symbol is a run-time library routine: one that the compiler calls, and the user cannot inline."""
    return bool(_RUNTIME.match(symbol))


def is_outlined(symbol: str) -> bool:
    return bool(_OUTLINED.search(symbol))
