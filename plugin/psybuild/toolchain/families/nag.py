"""NAG's nagfor. Untested."""

from psybuild.toolchain.families.family import VERSION, Family

NAGFOR = Family(
    "nag",
    banners=(rf"NAG Fortran Compiler Release {VERSION}",),
    valued=("-mdir",),
    dropped=r"-(mdir.+|M|F)",
    cpp_on="-fpp",
    free="-free",
    fixed="-fixed",
    widths={"-132": 132},
    static_locals="-save",
    initialises_locals="-nan",
    standard=r"-f(95|20\d\d)",
    has_extensions=False,
    openmp="-openmp",
    openmp_flag="-openmp",
    print_flags=(),
    file_flags=("-fpp", "-F"),
    free_flag="-free",
    module_flag="-mdir ",
)
