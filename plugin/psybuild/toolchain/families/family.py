"""The description of a compiler family: how to recognise it, read its flags, preprocess and compile with it.

Options are described by regular expressions. Each is matched against a whole option with its value joined on, so that
`-N 132` and `-N132` are both `-N132`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

VERSION = r"(\d+(?:\.\d+)+)"
NEVER = "(?!)"
FREE_SUFFIXES = (".f90", ".f95", ".f03", ".f08", ".f18")
FIXED_SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77")


@dataclass(frozen=True, eq=False)
class Family:
    name: str  # as sites and scripts know it
    banners: tuple[str, ...] = ()  # what --version or -V prints, with the version as the group
    program: str = ""  # tells two compilers of one family apart

    # Reading its flags.
    valued: tuple[str, ...] = ()  # options that take the next word
    maybe_valued: Mapping[str, str] = field(default_factory=dict)  # and those that take it only if it matches
    letters: str = NEVER  # an option whose letters are switches of their own, as in `-emf`
    dropped: str = NEVER  # options that write files or change what preprocessing prints, and define no macro
    cpp_on: str = NEVER
    cpp_off: str = NEVER
    free: str = NEVER
    fixed: str = NEVER
    # option -> fixed-form line width; 0 takes it from the regex's group, and None means no limit
    widths: Mapping[str, int | None] = field(default_factory=dict)
    static_locals: str = NEVER  # options that save all local variables, so that threads would share them
    no_static_locals: str = NEVER
    static_above: int | None = None  # with no option and no OpenMP, larger local arrays are static
    static_limit: str = NEVER  # options that set that size, even under OpenMP; it is the group, or 0 if there is none
    recursive: str = NEVER  # options that put all local variables on the stack
    no_recursive: str = NEVER
    wider_kinds: str = NEVER  # options that double the size of default reals or integers
    has_stack_arrays: bool = False  # automatic arrays are on the stack by default
    has_stack_temporaries: bool = False
    stack_arrays: str = NEVER  # options that put both there
    heap_arrays: str = NEVER
    initialises_locals: str = NEVER  # options that give local variables a value on entry
    has_extensions: bool = True  # it has the common intrinsics beyond the standard
    strict: str = NEVER  # those of the `standard` options that take them away
    standard: str = NEVER  # options that refuse newer Fortran; the first group to match is the year, of 2 or 4 digits
    reorders_arithmetic: bool = True  # by default; so it is taken to, unless it is known not to
    openmp: str = NEVER
    openacc: str = NEVER
    no_openmp: str = NEVER
    no_openacc: str = NEVER
    simd: str = NEVER  # options that turn on OpenMP's `simd` directives alone
    no_simd: str = NEVER
    simd_wakes_conditional: bool = False  # they turn `!$` lines on too
    device_options: str = NEVER  # offload options, which accompany OpenMP but do not turn it on
    fixed_suffixes: tuple[str, ...] = FIXED_SUFFIXES

    # Preprocessing with it.
    driver: str = ""  # the file name of a driver like GCC's, which takes `-x` and shows its options under `-###`
    print_flags: tuple[str, ...] = ("-E",)  # flags that preprocess to standard output
    file_flags: tuple[str, ...] = ()  # flags that preprocess to the file of `-o`, used if printing fails
    prints_free_form: bool = False  # its preprocessor writes free form, even for fixed-form input
    includes_beside: bool = True  # an `include` line in an included file looks beside that file first
    # environment variables that list directories for both `include` and `#include`, searched after those of -I
    include_variables: tuple[str, ...] = ()
    header_variables: tuple[str, ...] = ()  # the same, for `#include` alone
    # files of default options; a path may use environment variables, `{program}` and its `{directory}`
    option_files: tuple[str, ...] = ()

    # Compiling with it.
    openmp_flag: str = ""
    openacc_flag: str = ""
    recursive_flag: str = ""  # puts local arrays on the stack, as the flag for OpenMP does, and does no more
    static_limit_flag: str = ""  # keeps locals and temporaries of more than `{}` bytes off the stack
    unroll_directive: str = ""  # unrolls the next loop; `{}` stands for its number of iterations
    no_cpp_flag: str = ""
    free_flag: str = ""
    module_flag: str = ""  # sets where module files are written; the directory is appended
    keeps_equal_modules: bool = False  # it leaves a module file alone unless the interface changed
    reads_markers: bool = False  # it obeys line markers (`# 12 "file"`) in a file that it does not preprocess

    # Asking it for remarks.
    remark_flags: tuple[str, ...] = ()
    remarks_at_link: bool = False  # the link needs those flags too, under -flto
    remarks_stray: bool = False  # remarks end up beside the object only if `psybuild remarks` runs the compile
