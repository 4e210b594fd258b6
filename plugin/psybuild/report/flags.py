"""The flags that make a compiler write the optimisation records that `psybuild report` reads.

For a build-system front: add `remark_flags(family)` to every Fortran compile of the target, transformed or not, and
`remark_link_flags(family)` to its link (they matter only with `-flto`, and are harmless without). No flag names a
file, the object code is unchanged, and there is nothing to declare or collect: the compiler overwrites its files
beside each object, and the report finds them anywhere under the build directory. Both functions return nothing for a
compiler whose records cannot be read; the report then says so itself.
"""

_COMPILE = {
    # GCC's JSON leaves out the text of the first, true reason for a refusal. The vectoriser's dump has it and, unlike
    # -fopt-info=FILE, is named after the object and is not appended to.
    "gnu": ("-fsave-optimization-record", "-fdump-tree-vect-missed-optimized"),
    "llvm": ("-fsave-optimization-record",),
}


def remark_flags(family: str) -> tuple[str, ...]:
    return _COMPILE.get(family, ())


def remark_link_flags(family: str) -> tuple[str, ...]:
    return _COMPILE[family] if family == "gnu" else ()
