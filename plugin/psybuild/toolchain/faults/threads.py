"""What compilers get wrong in loops on threads."""

from enum import Enum


class Fault(Enum):
    """Each is worded as the reason why a loop goes without the form."""

    BLOCK_IN_REGION = "this compiler allows no 'block' in a parallel region"
    SIMD_WITH_OTHER_KINDS = "this compiler cannot compile 'simd' with a counter that is not a 32-bit integer"
    EQUIVALENCE_FILLS_THE_STACK = "this compiler puts room for a large equivalenced local on each thread's stack"
    STRINGS_FILL_THE_STACK = "on threads, this compiler takes more stack for each string that it builds"


_FAULTS = {
    "gnu": {Fault.EQUIVALENCE_FILLS_THE_STACK},  # seen in gfortran 12 and 16
    "llvm": {Fault.SIMD_WITH_OTHER_KINDS, Fault.STRINGS_FILL_THE_STACK},  # seen in flang 22
    # nvfortran's error S-1219. The others come from the same front end. None of them is tested.
    "nvhpc": {Fault.BLOCK_IN_REGION},
    "flang-classic": {Fault.BLOCK_IN_REGION},
    "aocc": {Fault.BLOCK_IN_REGION},
    "arm": {Fault.BLOCK_IN_REGION},
}


def has_fault(family: str, fault: Fault) -> bool:
    return fault in _FAULTS.get(family, ())
