"""The forms of device code that each family of compilers gets wrong, and that psybuild therefore does not write."""

from enum import Enum


class DeviceFault(Enum):
    STALE_DESCRIPTOR = "`enter data` maps the descriptor too, and leaves it behind if the array has entered twice"
    POINTER_STAYS_MAPPED = "after `exit data`, the pointer to a dummy, a component or an automatic array stays mapped"
    NEGATIVE_TRIP_COUNTS = "`collapse` multiplies negative trip counts, and so runs iterations of two empty loops"
    WHOLE_COMMON_BLOCK = "a directive or a kernel that names a member of a common block maps the whole block as well"
    WHOLE_FRAME = "a kernel that names a variable which an internal procedure uses maps all such variables as one"
    OUTER_CONSTANT_ARRAY = "a device routine that indexes its module's or its host's parameter array does not compile"
    NAMED_ROUTINE = "`routine(name)` is refused for a function with an implicit interface, and is never needed"
    SCALAR_SUBSCRIPT = "`update` finds a section of an allocatable at the wrong offset if a subscript is not a range"
    UNNAMED_CYCLE = "this compiler refuses a `cycle` with no name in a distributed loop that is not collapsed"
    QUEUE_BEFORE_THREADS = "the runtime may stop at a parallel region of the host after a queued kernel"


# By family and programming model. Seen with gfortran 12 and flang 22.
_FAULTS = {
    ("gnu", "acc"): {
        DeviceFault.STALE_DESCRIPTOR,
        DeviceFault.NEGATIVE_TRIP_COUNTS,
        DeviceFault.OUTER_CONSTANT_ARRAY,
        DeviceFault.NAMED_ROUTINE,
        DeviceFault.WHOLE_FRAME,
    },
    ("gnu", "omp"): {
        DeviceFault.POINTER_STAYS_MAPPED,
        DeviceFault.WHOLE_COMMON_BLOCK,
        DeviceFault.WHOLE_FRAME,
        DeviceFault.OUTER_CONSTANT_ARRAY,
    },
    ("llvm", "omp"): {
        DeviceFault.SCALAR_SUBSCRIPT,
        DeviceFault.UNNAMED_CYCLE,
        DeviceFault.QUEUE_BEFORE_THREADS,
    },
}


def has_device_fault(family: str, model: str, fault: DeviceFault) -> bool:
    return fault in _FAULTS.get((family, model), ())
