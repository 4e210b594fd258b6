"""The flang that came before LLVM's: PGI's front end behind clang's driver. AMD and Arm ship it. Untested."""

from dataclasses import replace

from psybuild.toolchain.families.family import VERSION, Family

# Some builds, up to this release, print the same banner as LLVM's flang. Their --help has clang's heading.
LAST_IN_DISGUISE = 19
HELP = "clang LLVM compiler"

CLASSIC = Family(
    "flang-classic",
    banners=(rf"flang-classic version {VERSION}", rf"\bclang version {VERSION}"),
    valued=("-module", "-J", "-mllvm", "-Xlinker"),
    dropped=r"-(module.+|J.+|M(neg)?info.*|M|MM|MM?D|fsyntax-only|save-temps.*|fsave-optimization-record.*)",
    cpp_on="-Mpreprocess",
    free=r"-ffree-form|-Mfree(form)?|-Mnofixed",
    fixed=r"-ffixed-form|-Mnofree(form)?|-Mfixed",
    widths={r"-ffixed-line-length[-=](none|0)": None, r"-ffixed-line-length[-=](\d+)": 0, "-Mextend": 132},
    static_locals=r"-Msave|-fno-automatic",
    no_static_locals="-Mnosave",
    static_above=0,
    static_limit="-Mnorecursive",
    recursive="-Mrecursive|-frecursive",
    no_recursive="-Mnorecursive",
    stack_arrays="-Mstack_arrays|-fstack-arrays|-Ofast",
    heap_arrays="-Mnostack_arrays|-fno-stack-arrays",
    initialises_locals="-Msave",
    openmp="-fopenmp|-mp",
    no_openmp="-fno-openmp|-nomp",
    simd="-fopenmp-simd",
    no_simd="-fno-openmp-simd",
    device_options="-fopenmp-targets.*|--offload.*",
    recursive_flag="-Mrecursive",
    openmp_flag="-fopenmp",
    print_flags=("-cpp", "-E"),
    header_variables=("CPATH",),
    free_flag="-ffree-form",
    module_flag="-module ",
)

AOCC = replace(CLASSIC, name="aocc", banners=(rf"\bAOCC[_.](?:LLVM\.)?{VERSION}",))
ARM = replace(CLASSIC, name="arm", banners=(rf"Arm C/C\+\+/Fortran Compiler version {VERSION}",))
