"""The Cray Compiling Environment: `crayftn`, and `ftn` under PrgEnv-cray. Untested."""

from psybuild.toolchain.families.family import VERSION, Family

CCE = Family(
    "cce",
    banners=(rf"Cray Fortran ?: Version {VERSION}",),
    # -M names messages here, and has nothing to do with dependencies.
    valued=tuple(f"-{letter}" for letter in "AGJKMNORYbdefhmprsx"),
    letters=r"-(?!dynamic$|default64$)[de]\w\w+",
    dropped=r"-([Jbpr].+|hlist=.*|h(neg)?msgs|e[PS]|dB)",
    cpp_on=r"-e[TZ]",
    cpp_off=r"-d[TZ]",
    free="-ffree",
    fixed="-ffixed",
    widths={r"-N(\d+)": 0},
    static_locals="-ev",
    no_static_locals="-dv",
    has_stack_arrays=True,
    has_stack_temporaries=True,
    heap_arrays="-h(.*,)?heap_allocate(,.*)?",
    initialises_locals="-e[0i]|-h(.*,)?zero(,.*)?",
    openmp=r"-fopenmp|-h(.*,)?omp(,.*)?",
    openacc=r"-h(.*,)?acc(,.*)?",
    no_openmp=r"-fno-openmp|-h(.*,)?noomp(,.*)?",
    no_openacc=r"-h(.*,)?noacc(,.*)?",
    openmp_flag="-homp",
    unroll_directive="!dir$ unroll {}",
    openacc_flag="-hacc",
    fixed_suffixes=(".f", ".for", ".fpp", ".f77"),  # `.ftn` is free form
    file_flags=("-eP",),
    no_cpp_flag="-dT",
    free_flag="-ffree",
    module_flag="-em -J",
    remark_flags=("-hlist=m",),
    remarks_stray=True,  # the listing is named after the source, and may be left in the working directory
)
