"""All that psybuild knows of each compiler, in a module for each family.

Only GNU's and LLVM's can be run in the tests. The rest comes from manuals, and from build files that use them.
"""

from psybuild.toolchain.families import classic_flang, cray, gnu, intel, llvm, nag, nvidia, unknown
from psybuild.toolchain.families.family import Family

# In the order that banners are tried: those of the classic flangs also say "flang" or "clang".
KNOWN = (
    gnu.GFORTRAN,
    intel.IFX,
    intel.IFORT,
    cray.CCE,
    nvidia.NVFORTRAN,
    nag.NAGFOR,
    classic_flang.AOCC,
    classic_flang.ARM,
    classic_flang.CLASSIC,
    llvm.FLANG,
)
UNKNOWN = unknown.ANY


def family_named(name: str) -> Family:
    return next((family for family in KNOWN if family.name == name), UNKNOWN)
