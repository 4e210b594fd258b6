"""Who the compiler is. Vendors' compilers that cannot be installed here are stood in for by their banners."""

import pytest

from project import routine, stamp
from psybuild.errors import UsageError
from psybuild.script import Compiler
from psybuild.toolchain.compiler import identify
from support import need, run


def program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize("command", [["gfortran"], ["mpif90"], ["ccache", "gfortran"], ["ccache", "mpif90"]])
def test_gfortran_behind_any_wrapper(command):
    version = run(need("gfortran"), "-dumpfullversion").stdout.strip()
    assert identify(tuple(map(need, command))).identity == Compiler("gnu", version)


def test_the_name_says_nothing(tmp_path, monkeypatch):
    disguised = program(tmp_path / "gfortran", f'exec {need("flang-22")} "$@"')
    assert identify((disguised,)).identity.matches("llvm==22")
    monkeypatch.setenv("OMPI_FC", "flang-22")
    assert identify((need("mpif90"),)).identity.matches("llvm==22")


@pytest.mark.parametrize(
    ("option", "banner", "expected"),
    [
        ("--version", "ifx (IFX) 2025.1.0 20250317", "intel 2025.1.0"),
        ("--version", "ifort: remark #10448: deprecated\nifort (IFORT) 2021.13.0 20240602", "intel 2021.13.0"),
        ("-V", "Cray Fortran : Version 15.0.1  Mon Jan 01, 2024  10:00:00", "cce 15.0.1"),
        ("--version", "\nnvfortran 24.5-1 64-bit target on x86-64 Linux -tp znver3", "nvhpc 24.5"),
        ("-V", "NAG Fortran Compiler Release 7.2(Shin-Urayasu) Build 7203", "nag 7.2"),
        ("--version", "GNU Fortran (GCC) 12.2.0 20220819 (HPE)", "gnu 12.2.0"),
        ("--version", "GNU Fortran (SUSE Linux) 13.2.1 20240206 [revision 67ac78c]", "gnu 13.2.1"),
        ("--version", "LFortran version: 0.50.0", "unknown"),
    ],
)
def test_banners(tmp_path, option, banner, expected):
    ftn = program(tmp_path / "ftn", f"[ \"$1\" = {option} ] || exit 1\necho '{banner}' >&2")
    assert str(identify((ftn,)).identity) == expected


def test_a_broken_compiler_is_not_called_unknown(tmp_path):
    with pytest.raises(UsageError, match="no licence"):
        identify((program(tmp_path / "ftn", "echo no licence; exit 1"),))
    with pytest.raises(UsageError, match="cannot run the Fortran compiler"):
        identify((str(tmp_path / "absent"),))


def test_scripts_and_sections_see_the_compiler_or_its_override(project):
    asked = "os.environ['COMPILER'], os.environ.get('WIDTH'), c.compiler.matches('cce>=15'), c.site, c.source, c.mode"
    script = stamp(f"({asked})", "from psybuild.script import context\nc = context()")
    project.write({"src/x/a.F90": routine("a"), "site/transmute/global.py": script})
    project.write({"site/site.yaml": "compilers: {llvm: {env: {WIDTH: 4}}, cce: {env: {WIDTH: 8}}}"})
    project.build("--fc", need("flang-22"))
    assert "('llvm', '4', False, 'site', 'x/a.F90', 'transmute')" in project.text("x/a.f90")
    project.build("--compiler", "cce:15.0.1")
    assert "('cce', '8', True," in project.text("x/a.f90")
    assert project.record("x/a")["compiler"] == {"family": "cce", "version": "15.0.1"}
