"""What is known of the libraries that models call: MPI, FFTW, NetCDF, HDF5, BLAS and LAPACK.

Such a library reaches only what it is given, now or in an earlier call. It does not use the model's module data, and
calls back only the procedures that it is given. `callee_of` sets `Callee.described` for a call of one.
"""

from functools import lru_cache

from psybuild.program.libraries.blas import BLAS
from psybuild.program.libraries.fftw import FFTW
from psybuild.program.libraries.hdf5 import HDF5
from psybuild.program.libraries.mpi import MPI
from psybuild.program.libraries.netcdf import NETCDF
from psybuild.program.libraries.table import Library, LibraryRoutine, Parameter

__all__ = ["LIBRARIES", "Library", "LibraryRoutine", "Parameter", "library_of_module", "routine_named"]

LIBRARIES = (MPI, FFTW, NETCDF, HDF5, BLAS)


@lru_cache(maxsize=10_000)
def routine_named(name: str) -> LibraryRoutine | None:
    for library in LIBRARIES:
        if found := library.routine(name):
            return found
    return None


def library_of_module(module: str) -> Library | None:
    return next((each for each in LIBRARIES if module in each.modules), None)
