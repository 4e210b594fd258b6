"""Fortran and scripts as people save them."""

import codecs

import pytest

from project import THREAD, algorithm, kernel, routine
from support import need

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "trailing": lambda text: text.replace("\n", "  \n").rstrip().encode(),
    "blank": lambda text: (text + "\n\n").encode(),
}
TREE = {
    "src/{}/a.F90": routine("a", "N + &\n        1 ! café", '#include "n.h"\n'),
    "src/{}/n.h": "#define N 1\n",
    "src/{}/b.f90": routine("b").replace("    integer :: i\n", "    include 'i.inc'\n"),
    "src/{}/i.inc": "    integer :: i\n",
    "src/{}/step.x90": algorithm("step", "add"),
    "site/transmute/{}/local.py": "# café\n" + THREAD,
}


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
def test_the_same_fortran_comes_out(project, compiler):
    for form, save in {"clean": str.encode, **FORMS}.items():
        project.write({name.format(form): save(text) for name, text in TREE.items()})
    project.write({"src/add_kernel_mod.F90": FORMS["bom"](kernel("add").upper().replace("\n", "\r\n"))})
    project.build("--fc", need(compiler))
    assert "!$omp parallel do" in project.text("clean/a.f90")
    for form in FORMS:
        for name in ("a.f90", "b.f90", "step.f90", "step_psy.f90"):
            assert project.text(f"{form}/{name}") == project.text(f"clean/{name}"), form
        assert project.record(f"{form}/a")["transformations"][0]["targets"][0]["line"] == 8
