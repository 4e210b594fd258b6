"""NVIDIA's nvfortran, which was PGI's pgfortran. Untested."""

from psybuild.toolchain.families.family import VERSION, Family

NVFORTRAN = Family(
    "nvhpc",
    banners=(rf"^(?:nvfortran|pgfortran|pgf90|pgf95)(?: \(aka \w+\))? {VERSION}",),
    valued=("-module", "-tp", "-Xlinker"),
    dropped=r"-(module.+|M(neg)?info.*|Mlist|Mcpp.*|M|MM|MM?D|F|Mkeep\w+)",
    cpp_on="-Mpreprocess",
    free=r"-Mfree(form)?|-Mnofixed",
    fixed=r"-Mnofree(form)?|-Mfixed",
    widths={"-Mextend": 132, "-Mnoextend": 72},
    static_locals="-Msave",
    no_static_locals="-Mnosave",
    static_above=0,
    static_limit="-Mnorecursive",
    recursive="-Mrecursive|-frecursive",
    no_recursive="-Mnorecursive",
    stack_arrays="-Mstack_arrays|-fstack-arrays|-Ofast",
    heap_arrays="-Mnostack_arrays|-fno-stack-arrays",
    initialises_locals="-Minit-(real|integer).*|-Msave",
    openmp=r"-mp(=.*)?|-fopenmp",
    openacc=r"-acc(=.*)?|-ta=.*",
    no_openmp="-nomp",
    no_openacc="-noacc",
    recursive_flag="-Mrecursive",
    openmp_flag="-mp",
    openacc_flag="-acc",
    print_flags=("-Mpreprocess", "-E"),
    header_variables=("CPATH",),
    option_files=("$NVLOCALRC", "~/.mynvrc", "{directory}/localrc", "{directory}/siterc"),
    free_flag="-Mfreeform",
    module_flag="-module ",
    reads_markers=True,
    remark_flags=("-Minfo=all",),
    remarks_stray=True,  # remarks are only printed, and do not name the source file
)
