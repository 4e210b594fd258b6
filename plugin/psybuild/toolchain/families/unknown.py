"""A compiler that gives no banner of a known family. Its flags are read by their commonest meanings."""

from psybuild.toolchain.families.family import Family

ANY = Family(
    "unknown",
    valued=("-J", "-module", "-module-dir", "-MF", "-MT", "-MQ", "-N"),
    maybe_valued={"-extend[-_]source": "72|80|132", "-f": "free|fixed"},
    dropped=r"-(MM|MM?D|MP|M[FTQ].+|J.+|module.+|fsyntax-only|save-temps.*|fsave-optimization-record.*)",
    cpp_on=r"-fpp|-Mpreprocess|-e[TZ]",
    cpp_off=r"-nofpp|-d[TZ]",
    free=r"-ffree(-form)?|-free|-nofixed|-Mfree(form)?",
    fixed=r"-ffixed(-form)?|-fixed|-nofree|-Mfixed|-Mnofree(form)?",
    widths={
        r"-ffixed-line-length[-=](none|0)": None,
        r"-(?:ffixed-line-length[-=]|N|extend[-_]source|)(\d+)": 0,
        r"-extend[-_]source|-Mextend": 132,
    },
    static_locals=r"-fno-automatic|-save|-noauto|-Msave|-ev|-qsave",
    static_limit=r"-fmax-stack-var-size=(-?\d+)",
    has_stack_arrays=True,
    initialises_locals="-finit-.*|-zero|-init=.*|-qinitauto.*",
    standard=r"-std=f(\d+)",
    openmp=r"-(q|f|fi|K)?openmp(=.*)?|-mp(=.*)?|-homp|-qsmp=omp.*",
    no_openmp="-.no-i?openmp|-hnoomp|-nomp",
    no_openacc="-fno-openacc|-hnoacc|-noacc",
    simd="-(q|f|fi)openmp-simd",
    no_simd="-[qf]no-i?openmp-simd",
    device_options="-fopenmp-targets.*|-foffload.*",
    openacc=r"-f?openacc|-acc(=.*)?|-hacc",
    header_variables=("CPATH",),
)
