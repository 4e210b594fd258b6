"""Hints as a site's author meets them, starting from the manual."""

import json
import re
import runpy

import pytest

from hints.driving import HELPERS, Built, answers, build, module, through_psyclone
from hints.shapes import SHAPES, over_i
from psybuild.hints import load
from support import need, run, snippets, write

WARM = """module warm_mod
contains
  subroutine warm(n, theta, ground)
    integer :: n, i, j, k
    real :: theta(n, n), ground(n, n), work(n)
    do k = 1, n
      work(:) = theta(n:1:-1, k)
      theta(:, k) = work(:)
    end do
    do j = 1, n
      do i = 1, n
        ground(i, j) = 0
      end do
    end do
  end subroutine
end module
"""
SCRIPT = "optimisation/my-site/transmute/global.py"


def shell(commands, directory):
    return run("sh", "-ec", commands, cwd=directory, env={"FC": need("gfortran")}).stdout


@pytest.mark.engine
def test_the_manual(tmp_path):
    first, with_step = snippets("hints.md", "python")
    plain, layers = snippets("hints.md", "yaml")
    commands, bare = snippets("hints.md", "sh")
    write(tmp_path, {"src/warm_mod.f90": WARM, SCRIPT: first, "plain.yaml": plain, "layers.yaml": layers})
    assert runpy.run_path(tmp_path / SCRIPT)["trans"] == load(tmp_path / "plain.yaml")
    load(tmp_path / "layers.yaml").check("psykal")

    assert "warm_mod.f90:6" in shell(commands, tmp_path)
    built = Built(tmp_path / "build")
    assert built.outline("warm_mod") == "parallel do private(k,work) | k | parallel do collapse(2) private(i,j) | j | i"
    shell(bare, tmp_path)
    assert Built(tmp_path).outline("warm") == built.outline("warm_mod")

    write(tmp_path, {SCRIPT: with_step})
    shell(commands, tmp_path)
    assert "! Threaded for my-site" in built.text("warm_mod")
    assert built.outline("warm_mod") == "k | parallel do private(i,j) | j | i"


def test_the_manual_of_ready_made_sites(tmp_path):
    """It is safe by default: what is wrong, unproven or mistranslated stays as it was, and the record says so."""
    bodies = {name: SHAPES[name] for name in ("last_value", "sticky", "total")}
    bodies["inexact"] = "real :: r; r = 0; " + over_i("r = r + 0.1 * x(i)") + "; s = r"
    bodies["own"] = f"!$omp simd; {over_i('x(i) = 1', 'y(i) = 2')}"
    bodies["mistranslated"] = "select case (next()); case (2); s = 0; case (3); s = 1; end select"
    sources = {f"src/{name}.f90": module(name, body) for name, body in bodies.items()}
    sources["src/own.f90"] = sources["src/own.f90"].replace("\n", "\r\n\t")
    crowded = "subroutine a\n!$omp barrier\nend subroutine; subroutine b\nend subroutine\n"
    write(tmp_path, {"src/crowded.f90": crowded})
    write(tmp_path, sources | {"src/helpers.f90": HELPERS, "src/legacy_io.f90": WARM})
    (commands,), (settings,) = (snippets("ready-made-sites.md", language) for language in ("sh", "yaml"))
    assert "threads would change the order of the sum" in " ".join(shell(commands, tmp_path).split())
    built = Built(tmp_path / "build")
    assert [name for name in bodies if "!$omp parallel" in built.text(name)] == ["last_value", "total", "own"]
    assert "!$omp simd" in built.text("own") and built.text("mistranslated") == sources["src/mistranslated.f90"]
    assert built.text("crowded").strip() == crowded.replace("!$omp", "!!$omp").strip()
    original = answers(tmp_path, bodies, "".join(sources.values()))
    assert answers(tmp_path, bodies, "".join(map(built.text, bodies))) == original

    write(tmp_path, {"optimisation/my-site/site.yaml": settings})
    shell(commands.replace("cpu-openmp", "my-site"), tmp_path)
    assert json.loads((tmp_path / "build/psybuild.json").read_text())["flags"] == ["-fopenmp", "-O3"]
    assert "!$omp parallel" in built.text("last_value") and not (built.out / "legacy_io.f90").exists()


@pytest.mark.engine
def test_preserve_keeps_what_psyclone_would_spoil(tmp_path):
    bodies = {"own": f"!$omp simd; {over_i('x(i) = 1', 'y(i) = 2')}", "last_value": SHAPES["last_value"]}
    bodies["mistranslated"] = "select case (next()); case (2); s = 0; case (3); s = 1; end select"
    sources = {f"src/{name}.f90": module(name, body) for name, body in bodies.items()}
    sources["src/own.f90"] = sources["src/own.f90"].replace("\n", "\r\n\t")
    crowded = "subroutine a\n!$omp barrier\nend subroutine; subroutine b\nend subroutine\n"
    rules = "- {at: routines, hints: [preserve]}\n- {at: routines, hints: [resolve_imports, proven, {offload: acc}]}"
    site = through_psyclone({"site/transmute/global.yaml": rules})
    build(tmp_path, sources | site | {"src/helpers.f90": HELPERS, "src/crowded.f90": crowded})
    built = Built(tmp_path / "out")
    assert "!$omp simd" in built.text("own") and "select case" in built.text("mistranslated")
    assert "left as it was written" in built.record("mistranslated")["notes"][0]["text"]
    assert built.text("crowded").strip() == crowded.strip() and "shows it to be wrong" in built.refusals("last_value")
    assert answers(tmp_path, bodies, "".join(map(built.text, bodies))) == answers(
        tmp_path, bodies, "".join(sources.values())
    )


@pytest.mark.parametrize("route", [dict, through_psyclone], ids=["text", "psyclone"])
def test_a_loop_that_uses_a_threadprivate_variable_stays_serial(route, tmp_path):
    own = """module own
integer :: mine, ours
!$OMP THREADPRIVATE(&
!$OMP& mine)
contains
pure integer function peek()
  peek = mine
end function
end module
"""
    user = "subroutine {0}(x)\nuse {1}\ninteger :: x(9), i\ndo i = 1, 9\nx(i) = {2}\nend do\nend subroutine\n"
    cases = {
        "direct": ("own", "mine"),
        "renamed": ("relay, only: it => passed", "it"),
        "called": ("own, only: peek", "peek()"),
        "shared": ("own", "ours"),
    }
    tree = {"src/own.f90": own, "src/relay.f90": "module relay\nuse own, only: passed => mine\nend module\n"}
    tree["src/users.f90"] = "".join(user.format(name, *case) for name, case in cases.items())
    tree["site/transmute/users.yaml"] = "- {at: routines, hints: [resolve_imports]}\n- {at: loops, hints: [parallel]}"
    build(tmp_path, route(tree))
    built = Built(tmp_path / "out")
    assert built.outline("users") == "i | i | i | parallel do private(i) | i"
    assert built.refusals("users").count("threadprivate") == 3


def test_a_mistake_stops_the_build_before_any_file_is_transformed(tmp_path):
    tree = {"src/a.f90": WARM, "src/b/b.f90": module("b", "s = 1"), "site/transmute/b/local.yaml": "[]"}
    tree["site/transmute/global.yaml"] = "- at: loops\n  hints: [paralel]\n  when: {compiler: cce}"
    assert snippets("hints.md", "text")[0].strip() in build(tmp_path, tree, status=2).stderr
    assert not list((tmp_path / "out").rglob("*.f90"))


def test_what_does_not_fit_its_file(tmp_path):
    scripts = {
        "scope": "- at: {loops: k, writes: thetta}\n  hints: parallel",
        "name": "- at: loops\n  hints: [parallel, {private: wrok}]",
        "needed": "- at: {loops: k}\n  hints: [parallel]\n  required: true",
        "global": "- at: {loops: z}\n  hints: parallel\n  required: true\n- step: tidy.sign",
    }
    tree = {f"src/{name}.f90": WARM.replace("warm", name) for name in ("scope", "name", "needed", "other")}
    tree["src/needed.f90"] = tree["src/needed.f90"].replace("work(:) = ", "work(:) = work + ")
    tree |= {f"site/transmute/{name}.yaml": text for name, text in scripts.items()}
    tree["site/transmute/tidy.py"] = "def sign(psyir):\n    psyir.children[0].preceding_comment = 'signed'\n"
    done = build(tmp_path, tree, status=None)
    assert done.returncode and re.search(r"scope.yaml:1: .* matches nothing .* did you mean 'theta'", done.stderr)
    assert re.search(r"name.yaml:2: .*did you mean 'work'", done.stderr)
    assert re.search(r"needed.yaml:2: .* was refused for the loop over k at needed.f90:6: .*'work'", done.stderr)
    built = Built(tmp_path / "out")
    assert [path.name for path in built.out.glob("*.f90")] == ["other.f90"] and "! signed" in built.text("other")
    assert "loops(z) matches nothing" in built.record("other")["notes"][0]["text"]


def test_a_mistake_under_the_bare_command_is_one_line(tmp_path):
    script = "from psybuild.hints import *\ntrans = plan(at(loops(), colour()))\n"
    write(tmp_path, {"warm.f90": WARM, "script.py": script})
    said = run(need("psyclone"), "-s", "./script.py", "warm.f90", cwd=tmp_path, status=1).stderr
    assert "script.py:2" in said and "Traceback" not in said
