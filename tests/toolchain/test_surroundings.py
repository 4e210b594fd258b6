"""The text is the compiler's, through links, wrappers, variables and files of flags, and it is never stale."""

import time

import pytest

from project import routine
from psybuild.errors import PsybuildError
from psybuild.hints import load
from psybuild.toolchain.compiler import identify
from psybuild.toolchain.preprocess import preprocess
from support import need, run, write

HINTS = {"site/transmute/global.yaml": "[]"}


def values(project, names):
    return {name: project.text(f"{name}.f90").partition("x(i) =")[2].split()[0] for name in names}


def test_a_dot_dot_after_a_link_leads_where_it_does_for_the_compiler(project):
    project.write(HINTS | {"src/a.F90": routine("a", "V", '#include "v.h"\n'), "include/v.h": "#define V 0\n"})
    project.write({"src/b.f90": routine("b").replace("x(i) = 1.0", "include 'b.inc'"), "include/b.inc": "x(i) = 0\n"})
    project.write({"src/c.F90": routine("c", "V", '#include "../lib/../include/v.h"\n')})
    for n in "12":
        project.write({f"v{n}/lib/keep": "", f"v{n}/include/v.h": f"#define V {n}\n"})
        project.write({f"v{n}/include/b.inc": f"x(i) = {n}\n"})
        (project / "lib").unlink(missing_ok=True)
        (project / "lib").symlink_to(f"v{n}/lib")
        project.build("--fflags", "-isystem include -I lib/../include")
        assert values(project, "abc") == dict.fromkeys("abc", n)


def test_search_variables_and_nested_files_of_flags(project):
    project.write(HINTS | {"src/a.F90": routine("a", "V", "#include <v.h>\n"), "src/b.F90": routine("b", "W")})
    project.write({"one/v.h": "#define V 1\n", "two/v.h": "#define V 2\n", "outer": "@inner", "inner": "-DW=1"})

    def build(path):
        project.build("--fflags", "@outer", env={"C_INCLUDE_PATH": path})
        return "".join(values(project, "ab").values())

    assert build("one") == "11"
    project.write({"inner": "-DW=2"})
    assert build("early:two") == "22"
    project.write({"early/v.h": "#define V 3\n", "inner": "@outer"})
    assert "names itself" in project.build("--fflags", "@outer", status=2).stderr
    project.write({"inner": "-DW=3"})
    assert build("early:two") == "33"


def test_what_a_wrapper_adds_counts(project):
    wide = "      subroutine w(a, b)\n      a = 1.0" + " " * 60 + "+ b\n      end\n"
    project.write(HINTS | {"src/a.F90": routine("a", "V", '#include "v.h"\n'), "src/b.f90": routine("b", "W")})
    project.write({"src/w.f": wide, "one/v.h": "#define V 1\n", "two/v.h": "#define V 2\n", "flags": "-DW=1"})
    project.write({"fc": '#!/bin/sh\nCPATH=$HEADERS exec gfortran -cpp -ffixed-line-length-132 $(cat flags) "$@"\n'})
    (project / "fc").chmod(0o755)
    project.build("--fc", "./fc", env={"HEADERS": "one"})
    assert values(project, "ab") == {"a": "1", "b": "1"} and "+ b" in project.text("w.f")
    project.build("--fc", "./fc", env={"HEADERS": "two"})
    assert values(project, "ab") == {"a": "2", "b": "1"}
    project.write({"flags": "-DW=2"}).build("--fc", "./fc", env={"HEADERS": "two"})
    assert values(project, "ab") == {"a": "2", "b": "2"}


def test_make_gives_a_source_its_own_flags_with_no_list_of_sources(project):
    rules = "PSYBUILD_SITE := ./site\ninclude $(shell psybuild rules make)\nall: $(PSYBUILD_OBJECTS)\n"
    own = "FFLAGS_./src/a.F90 := @own\nFFLAGS_a.F90 := -O0\nFFLAGS_DEBUG := -g\n"
    project.write(HINTS | {"src/a.F90": routine("a", "V"), "Makefile": rules + own, "own": "-DV=7"})
    said = run("make", "all", cwd=project.root).stderr
    assert "x(i) = 7" in project.text("psybuild/src/a.f90", "build")
    assert "FFLAGS_a.F90 is not used: no source has that path; did you mean 'src/a.F90'?" in said
    assert "DEBUG" not in said
    assert " -c " in run("make", "all", cwd=project.write({"own": "-DV=7 -O2"}).root).stdout


@pytest.mark.parametrize(("suffix", "line"), [("f90", "include '{}.h'\n"), ("F90", '#include "{}.h"\n')])
def test_includes_that_double_are_refused_at_once(tmp_path, suffix, line):
    write(tmp_path, {f"{n}.h": line.format(n + 1) * 2 for n in range(30)} | {"30.h": "", f"a.{suffix}": line.format(0)})
    toolchain, started = identify((need("gfortran"),)), time.process_time()
    with pytest.raises(PsybuildError, match="expands to more than the limit"):
        preprocess(toolchain, str(tmp_path / f"a.{suffix}"), str(tmp_path), toolchain.understand(()))
    assert time.process_time() - started < 2


def test_so_are_hint_files_that_double(tmp_path):
    write(tmp_path, {f"{n}.yaml": f"- include: {n + 1}.yaml\n" * 2 for n in range(30)} | {"30.yaml": "[]"})
    with pytest.raises(PsybuildError, match=r"more than the limit of \d+ hint files"):
        load(tmp_path / "0.yaml")
