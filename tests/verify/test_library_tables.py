"""The libraries' tables, against the interfaces that are installed."""

import gzip
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from psybuild.program.libraries import LIBRARIES
from psybuild.program.scopes.known_modules import may_export
from psybuild.toolchain.module_files import exported_names
from support import need, run

TABLES = {library.name: library.routines for library in LIBRARIES}
# MPI 4 has these, and the library that is installed may not.
NEWER = re.compile(r"mpi_(isendrecv\w*|(?!\w?send|recv)\w+_init|address|file_i(read|write)_ordered|wtime|wtick)")
# Open MPI declares what they read with no intent.
ONLY_READ = re.compile(r"mpi_(\w?send_init|file_write_at_all|r?get_accumulate|type_contiguous)")


class Dummy(NamedTuple):
    name: str
    intent: str
    is_array: bool


def installed(name):
    folders = [*run(need("mpif90"), "--showme:incdirs").stdout.split(), "/usr/include", "/usr/include/hdf5/serial"]
    found = [path for folder in folders if (path := Path(folder, name)).exists()]
    if not found:
        need(name)
    return found[0]


def interfaces(module):
    """For each procedure or generic in a module file of gfortran's, the dummies of each of its forms."""
    text = gzip.decompress(installed(f"{module}.mod").read_bytes()).decode().partition("\n")[2]
    lists = [[]]
    for token in re.findall(r"'(?:[^']|'')*'|[()]|[^\s()']+", text):
        if token == "(":
            lists.append([])
        else:
            item = lists.pop() if token == ")" else token.strip("'")
            lists[-1].append(item)
    generics, table = lists[0][2], lists[0][-2]
    symbols = {table[at]: (table[at + 1], table[at + 5]) for at in range(0, len(table), 6)}

    def dummies(number):
        declared = (symbols[each] for each in symbols[number][1][5] if each in symbols)
        return [Dummy(name, details[0][1], "DIMENSION" in details[0]) for name, details in declared]

    found = {name: [dummies(number)] for number, (name, details) in symbols.items() if details[0][0] == "PROCEDURE"}
    return found | {name: [dummies(number) for number in specifics] for name, _, *specifics in generics}


def check(routine, form, same_names=True):
    assert len(form) <= len(routine.parameters), routine.name
    for position, dummy in enumerate(form):
        parameter, where = routine.parameter(position), (routine.name, dummy.name)
        assert parameter.name == dummy.name or not same_names, where
        assert parameter.array or not dummy.is_array, where
        assert parameter.writes or dummy.intent not in ("OUT", "INOUT"), where
        assert not parameter.defines or dummy.intent != "IN", where


def test_mpi():
    known = interfaces("mpi_f08")
    for name, routine in TABLES["MPI"].items():
        if name not in known or NEWER.fullmatch(name):
            assert NEWER.fullmatch(name), name
            continue
        form = known[name][0]
        check(routine, form)
        for dummy, parameter in zip(form, routine.parameters, strict=True):
            is_written = dummy.intent != "IN" and not parameter.callback
            assert parameter.writes == is_written or ONLY_READ.fullmatch(name), (name, dummy.name)


def test_netcdf():
    modern, included = interfaces("netcdf"), interfaces("netcdf_nf_interfaces") | interfaces("netcdf4_nf_interfaces")
    for name, routine in TABLES["NetCDF"].items():
        for form in modern[name] if name.startswith("nf90") else included[name]:
            lacks_dimensions = name == "nf90_def_var" and len(form) == 4
            check(routine, form, same_names=name.startswith("nf90") and not lacks_dimensions)


def test_hdf5():
    known = interfaces("hdf5")
    for name, routine in TABLES["HDF5"].items():
        for form in known[name]:
            takes_pointer = routine.uses_kept and "dims" not in (dummy.name for dummy in form)
            check(routine, form, same_names=not takes_pointer)


def test_fftw():
    text = re.sub(r"&\s*", "", installed("fftw3.f03").read_text())
    declared = dict(re.findall(r"(?:function|subroutine) (fftwf?_\w+)\(([^)]*)\)", text))
    for name, routine in TABLES["FFTW"].items():
        if name.startswith(("fftw_", "fftwf_")) and not name.endswith("_execute"):  # which Fortran has only as legacy
            assert ",".join(each.name for each in routine.parameters) == declared[name], name


def test_every_routine_of_blas_and_lapack_links(tmp_path):
    calls = "".join(f"call {name}\n" for name in TABLES["BLAS"])
    (tmp_path / "all.f90").write_text(f"{calls}end\n")
    run(need("gfortran"), "all.f90", "-llapack", "-lblas", cwd=tmp_path)


@pytest.mark.parametrize("module", ["mpi", "mpi_f08", "netcdf", "hdf5", "h5lt"])
def test_a_module_exports_only_the_names_that_are_expected(module):
    names = exported_names(installed(f"{module}.mod").read_bytes())
    assert {name for name in names if not (may_export(module, name) or name.startswith("_"))} == set()
    assert not any(may_export(module, name) for name in ("size", "gamma", "max", "sqrt"))
