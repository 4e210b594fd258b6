"""gfortran."""

from psybuild.toolchain.compilation import LARGE_LOCAL
from psybuild.toolchain.families.family import VERSION, Family

GFORTRAN = Family(
    "gnu",
    banners=(rf"GNU Fortran (?:\(.*\) )?{VERSION}",),
    valued=("-x", "-J", "-MF", "-MT", "-MQ", "-Xlinker", "-Xassembler", "-dumpdir", "-dumpbase"),
    dropped=r"-(M|MM|MM?D|MP|MG|M[FTQ].+|J.+|x(f77|f95|none).*|g.*3|d[DMNIU]|fsyntax-only|-?save-temps.*|fopt-info.*"
    r"|fsave-optimization-record.*|fdump-.*|fdiagnostics-color.*)",
    cpp_on=r"-x(f77|f95)-cpp-input",
    cpp_off=r"-x(f77|f95)",
    free="-ffree-form",
    fixed=r"-ffixed-form|-xf77.*",
    widths={r"-ffixed-line-length[-=](none|0)": None, r"-ffixed-line-length[-=](\d+)": 0},
    static_locals="-fno-automatic",
    no_static_locals="-fautomatic",
    static_above=LARGE_LOCAL,
    static_limit=r"-fmax-stack-var-size=(-?\d+)",
    recursive="-frecursive",
    no_recursive="-fno-recursive",
    wider_kinds=r"-fdefault-(real|integer)-\d+|-f(real-4-real|real-8-real-1|integer-4-integer).*",
    stack_arrays="-fstack-arrays|-Ofast",
    heap_arrays="-fno-stack-arrays",
    strict=r"--?std=f\d+(ts)?",
    static_limit_flag="-fmax-stack-var-size={}",
    initialises_locals=r"-finit-(local-zero|derived|(integer|real|logical|character)=.*)",
    standard=r"--?std=(?:f(\d+)(?:ts)?|gnu|legacy)",
    openmp="-fopenmp",
    no_openmp="-fno-openmp",
    no_openacc="-fno-openacc",
    simd="-fopenmp-simd",
    no_simd="-fno-openmp-simd",
    simd_wakes_conditional=True,
    device_options="-foffload.*",
    recursive_flag="-frecursive",
    openmp_flag="-fopenmp",
    unroll_directive="!GCC$ unroll {}",
    openacc_flag="-fopenacc",
    openacc="-fopenacc",
    driver=r"(.*-)?gfortran(-[\d.]+)?",
    includes_beside=False,
    header_variables=("CPATH", "C_INCLUDE_PATH"),
    no_cpp_flag="-nocpp",
    free_flag="-ffree-form",
    module_flag="-J",
    keeps_equal_modules=True,
    reads_markers=True,
    # GCC's JSON leaves out the text of the first, true reason for a refusal. The vectoriser's dump has it and, unlike
    # -fopt-info=FILE, is named after the object and is not appended to.
    remark_flags=("-fsave-optimization-record", "-fdump-tree-vect-missed-optimized"),
    remarks_at_link=True,
)
