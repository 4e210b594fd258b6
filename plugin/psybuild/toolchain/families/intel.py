"""Intel's ifx and ifort. Untested."""

from dataclasses import replace

from psybuild.toolchain.families.family import VERSION, Family

IFX = Family(
    "intel",
    program="ifx",
    # Early releases of ifx say "(IFORT)", so only the banner's first word distinguishes them from ifort.
    banners=(
        rf"^ifx \(\w+\) {VERSION}",
        rf"\(IFX\) {VERSION}",
        rf"Intel\(R\) Fortran Compiler for .*?Version {VERSION}",
    ),
    valued=("-module", "-init", "-fp-model", "-assume", "-convert", "-qopenmp-threadprivate", "-Xlinker"),
    maybe_valued={
        "-extend[-_]source": "72|80|132",
        "-gen-interfaces": "(no)?source",
        "-stand": r"f\d\d|none",
        "-heap-arrays": r"\d+",
    },
    dropped=r"-(module.+|gen-interfaces.*|gen-dep.*|q?opt-report.*|syntax-only|fsyntax-only|EP|preprocess[-_]only"
    r"|save-temps|M|MM?D|list.*)",
    cpp_on="-fpp",
    cpp_off="-nofpp",
    free=r"-free|-nofixed|-FR",
    fixed=r"-fixed|-nofree|-FI",
    widths={r"-(?:extend[-_]source=?)?(72|80|132)": 0, r"-extend[-_]source": 132, r"-noextend[-_]source": 72},
    static_locals=r"-save|-noauto(matic)?",
    no_static_locals="-nosave|-auto(matic)?",
    static_above=0,
    static_limit="-auto[-_]scalar",
    recursive="-auto(matic)?|-nosave|-recursive|-assumerecursion",
    no_recursive="-norecursive|-assumenorecursion|-auto[-_]scalar",
    has_stack_arrays=True,
    has_stack_temporaries=True,
    stack_arrays="-no-heap-arrays",
    heap_arrays=r"-heap-arrays=?\d*",
    initialises_locals="-zero|-ftrapuv|-init=?(?!none$).+",
    standard=r"-(?:stand=?f|std|e)(\d\d)|-stand(?:=?none)?|-nostand|-std",
    openmp="-(q|f|fi)?openmp|-qopenmp=.*",
    no_openmp="-fno-i?openmp|-qno-openmp|-qopenmp-stubs",
    simd="-(q|f|fi)openmp-simd",
    no_simd="-[qf]no-i?openmp-simd",
    device_options="-fopenmp-targets.*",
    recursive_flag="-auto",
    openmp_flag="-qopenmp",
    unroll_directive="!dir$ unroll({})",
    print_flags=("-fpp", "-E"),
    include_variables=("CPATH", "FPATH", "INCLUDE"),
    option_files=("$IFXCFG", "$IFORTCFG", "{program}.cfg"),
    no_cpp_flag="-nofpp",
    free_flag="-free",
    module_flag="-module ",
    reads_markers=True,
    remark_flags=("-qopt-report=3",),
)

IFORT = replace(IFX, program="ifort", banners=(rf"\(IFORT\) {VERSION}", rf"Intel\(R\) Fortran.*?Version {VERSION}"))
