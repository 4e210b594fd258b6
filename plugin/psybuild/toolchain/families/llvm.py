"""LLVM's flang, and the vendors' builds of it, such as `amdflang` from ROCm 7."""

from psybuild.toolchain.families.family import VERSION, Family

FLANG = Family(
    "llvm",
    banners=(rf"flang(?:-new)? version {VERSION}",),
    valued=("-x", "-J", "-module-dir", "-MF", "-MT", "-MQ", "-mllvm", "-mmlir", "-Xlinker"),
    dropped=r"-(M|MM|MM?D|MP|M[FTQ].+|J.+|module-dir.+|x(f77|f95|none).*|g.*3|dM|fsyntax-only|-?save-temps.*"
    r"|fsave-optimization-record.*|foptimization-record.*|fdiagnostics-color.*|fcolor-diagnostics)",
    cpp_on=r"-x(f77|f95)-cpp-input",
    free="-ffree-form",
    fixed="-ffixed-form",
    widths={r"-ffixed-line-length[-=](none|0)": None, r"-ffixed-line-length[-=](\d+)": 0},
    static_locals="-fno-automatic",
    has_stack_arrays=True,
    stack_arrays="-fstack-arrays|-Ofast",
    initialises_locals="-finit-local.*",
    reorders_arithmetic=False,
    openmp="-fopenmp(=.*)?",
    no_openmp="-fno-openmp",
    simd="-fopenmp-simd",
    no_simd="-fno-openmp-simd",
    device_options="-fopenmp-(targets|version).*|--offload.*",
    openmp_flag="-fopenmp",
    unroll_directive="!dir$ unroll {}",
    openacc_flag="-fopenacc",
    openacc="-fopenacc",
    driver=r"flang(-new)?(-[\d.]+)?",
    prints_free_form=True,
    header_variables=("CPATH",),
    no_cpp_flag="-nocpp",
    free_flag="-ffree-form",
    module_flag="-J",
    keeps_equal_modules=True,
    reads_markers=True,
    remark_flags=("-fsave-optimization-record",),
)
