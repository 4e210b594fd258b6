"""FFTW 3: the interface of `fftw3.f03`, and the legacy one (`dfftw_...`), whose routines return the plan first.

A plan keeps its arrays, and planning may overwrite them. Some transforms destroy their input, so every array is
`inout`. Only the routines that execute a plan are thread-safe.
"""

import re

from psybuild.program.libraries.table import Library, LibraryRoutine, parameters, signatures

_IN = "in[]:inout:kept"
_OUT = "out[]:inout:kept"
_MANY = f"rank n[] howmany {_IN} inembed[] istride idist {_OUT} onembed[] ostride odist"
_PLANNERS = signatures(f"""
    plan_dft = rank n[] {_IN} {_OUT} sign flags
    plan_dft_1d = n {_IN} {_OUT} sign flags
    plan_dft_2d = n0 n1 {_IN} {_OUT} sign flags
    plan_dft_3d = n0 n1 n2 {_IN} {_OUT} sign flags
    plan_many_dft = {_MANY} sign flags
    plan_dft_r2c plan_dft_c2r = rank n[] {_IN} {_OUT} flags
    plan_dft_r2c_1d plan_dft_c2r_1d = n {_IN} {_OUT} flags
    plan_dft_r2c_2d plan_dft_c2r_2d = n0 n1 {_IN} {_OUT} flags
    plan_dft_r2c_3d plan_dft_c2r_3d = n0 n1 n2 {_IN} {_OUT} flags
    plan_many_dft_r2c plan_many_dft_c2r = {_MANY} flags
    plan_r2r = rank n[] {_IN} {_OUT} kind[] flags
    plan_r2r_1d = n {_IN} {_OUT} kind flags
    plan_r2r_2d = n0 n1 {_IN} {_OUT} kind0 kind1 flags
    plan_r2r_3d = n0 n1 n2 {_IN} {_OUT} kind0 kind1 kind2 flags
    plan_many_r2r = {_MANY} kind[] flags
""")
# All but the first use the arrays that they are given, and not the plan's.
_EXECUTING = signatures("""
    execute = p
    execute_dft execute_dft_r2c execute_dft_c2r execute_r2r = p in[]:inout out[]:inout
    execute_split_dft = p ri[]:inout ii[]:inout ro[]:inout io[]:inout
    execute_split_dft_r2c = p in[]:inout ro[]:inout io[]:inout
    execute_split_dft_c2r = p ri[]:inout ii[]:inout out[]:inout
""")
_OTHERS = signatures("""
    destroy_plan free = p
    cleanup cleanup_threads forget_wisdom =
    plan_with_nthreads = nthreads
    malloc alloc_real alloc_complex = n
""")
# The prefixes for each precision, and whether they are the legacy interface's.
_PREFIXES = {"fftw": False, "fftwf": False, "fftwl": False, "dfftw": True, "sfftw": True, "lfftw": True}


def _routines() -> dict[str, LibraryRoutine]:
    found = {}
    for prefix, is_legacy in _PREFIXES.items():
        for short, signature in (_PLANNERS | _EXECUTING | _OTHERS).items():
            name = f"{prefix}_{short}"
            plan = "p:out" if is_legacy and short in _PLANNERS else ""
            executes = short in _EXECUTING
            found[name] = LibraryRoutine(
                "FFTW",
                name,
                parameters(f"{plan} {signature}"),
                thread_safe=executes,
                ordered=not executes,
                uses_kept=short == "execute",
            )
    return found


FFTW = Library("FFTW", _routines(), re.compile(r"([dslq]fftw|fftw[flq]?)_"))
