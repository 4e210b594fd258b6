"""The questions that psybuild has about a compiler.

Options are described by regular expressions. Each is matched against a whole option with its value joined on, so
that `-N 132` and `-N132` are both `-N132`.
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
    widths: Mapping[str, int | None] = field(default_factory=dict)  # of fixed form; 0 takes it from the group
    static_locals: str = NEVER  # local variables keep their values, so threads would share them
    openmp: str = NEVER
    openacc: str = NEVER
    no_openmp: str = NEVER
    no_openacc: str = NEVER
    device_options: str = NEVER  # these go with OpenMP, and do not turn it on
    fixed_suffixes: tuple[str, ...] = FIXED_SUFFIXES

    # Preprocessing with it.
    driver: str = ""  # the file name of a driver like GCC's, which takes `-x` and shows its options under `-###`
    print_flags: tuple[str, ...] = ("-E",)  # to standard output
    file_flags: tuple[str, ...] = ()  # to the file of `-o`, if printing fails
    prints_free_form: bool = False  # whatever it read
    includes_beside: bool = True  # an `include` line in an included file looks beside that file first
    include_variables: tuple[str, ...] = ()  # list directories for both `include` and `#include`, after those of -I
    header_variables: tuple[str, ...] = ()  # for `#include` alone
    option_files: tuple[str, ...] = ()  # hold default options; with variables, `{program}` and its `{directory}`

    # Compiling with it.
    openmp_flag: str = ""
    openacc_flag: str = ""
    no_cpp_flag: str = ""
    free_flag: str = ""
    module_flag: str = ""  # the directory is joined on
    keeps_equal_modules: bool = False  # it leaves a module file alone unless the interface changed
    reads_markers: bool = False  # `# 12 "file"`, in a file that it does not preprocess

    # Asking it for remarks.
    remark_flags: tuple[str, ...] = ()
    remarks_at_link: bool = False  # the link needs those flags too, under -flto
    remarks_stray: bool = False  # they are not written beside the object, unless `psybuild remarks` runs the compile
