"""The choices that hold for a whole program: its site, compiler and flags, and what it may rely on."""

from dataclasses import dataclass

TARGETS = {
    "cpu-openmp gfortran": 28,
    "cpu-openmp gfortran-current": 14,
    "cpu-openmp flang": 12,
    "gpu-openacc gfortran": 22,
    "gpu-openmp gfortran": 13,
    "gpu-openmp flang": 11,
}
LOCALS = {"": 12, "-finit-local-zero": 2, "-fmax-stack-var-size=1024": 2, "-fno-automatic": 1, "-finit-real=zero": 1}
STANDARDS = {"": 12, "-std=f95": 2, "-std=f2003": 1, "-std=f2008": 2, "-std=legacy": 1}
OTHERS = {"": 20, "-g": 1, "-fstack-arrays": 1, "-fimplicit-none": 1, "-fno-inline": 1, "-funroll-loops": 1}
YEARS = {"-std=f95": 1995, "-std=f2003": 2003, "-std=f2008": 2008}


@dataclass(frozen=True)
class Settings:
    under: str
    flags: tuple[str, ...]
    year: int  # of the standard
    nx: int
    ny: int
    static: bool  # the sizes are constants
    mpi: str  # the binding, if any
    libm: bool  # it calls exp, log and pow
    vector_maths: bool  # and the compiler may call their vector forms
    loose: bool  # it does what the standard forbids or leaves open, and compilers let pass
    libraries: bool
    fails: bool  # its checks find bad points in the last step
    preprocessed: bool

    @property
    def gnu(self):
        return "gfortran" in self.under

    @property
    def zeroes_locals(self):
        return "-finit-local-zero" in self.flags or "-finit-real=zero" in self.flags


def choose(model):
    under = model.weighted(TARGETS)
    gnu = "gfortran" in under
    level = model.weighted({"-O0": 3, "-O1": 3, "-O2": 5, "-O3": 2})
    vectorises = gnu and level in ("-O2", "-O3")
    mpi = ""
    if model.odds(0.14) and not under.endswith("current"):
        # MPI is built for the system's gfortran. Flang can link it, but cannot read its modules.
        mpi = model.pick(["mpif.h", "mpi", "mpi_f08"]) if under.endswith("gfortran") else "mpif.h"
    flags = [level]
    if gnu:
        flags += [model.weighted(OTHERS), model.weighted(LOCALS)]
        flags.append("-fallow-argument-mismatch" if mpi else model.weighted(STANDARDS))
    # No device has the host's vector functions.
    libm = model.odds(0.3) and not (vectorises and under.startswith("gpu"))
    small = model.odds(0.05)
    return Settings(
        under=under,
        flags=tuple(flag for flag in flags if flag),
        year=YEARS.get(flags[-1], 2018),
        nx=model.chance.randint(9, 20) if small else model.pick([128, 160, model.chance.randint(101, 190)]),
        ny=model.chance.randint(9, 20) if small else model.chance.randint(70, 130),
        static=model.odds(0.5),
        mpi=mpi,
        libm=libm,
        vector_maths=libm and vectorises,
        # A loose program is checked against -O0, which has no vector functions.
        loose=model.odds(0.5) and not mpi and not (libm and vectorises),
        libraries=model.odds(0.4),
        fails=model.odds(0.1) and not mpi,
        preprocessed=model.odds(0.2),
    )
