"""`psybuild check`."""

import pytest

from project import THREAD, algorithm, kernel, routine


def check(project, *more, status=1):
    return project.run("check", "--source", "src", "--site", "site", *more, status=status).stdout


def test_a_tidy_site_passes(project):
    project.write({"src/d/a.F90": routine("a"), "site/transmute/d/a.py": THREAD, "site/transmute/tools.py": "X = 1"})
    assert "no problem" in check(project, status=0)


def test_scripts_that_never_run_and_entries_that_match_nothing(project):
    project.write({f"src/{name}.F90": "" for name in ("gw/drag_mod", "gw/left_out", "bl/mix_mod")})
    scripts = ["gw/darg_mod", "gw/mix_mod", "gw/left_out", "wg/local", "gw/global"]
    project.write({f"site/transmute/{name}.py": THREAD for name in scripts} | {"site/psykal/gw/drag_mod.py": THREAD})
    project.write({"site/site.yaml": "transmute:\n  include:\n  - drag_mod\n  - mixx_mod\n"})
    *problems, total = check(project).splitlines()
    expected = {
        "site/transmute/gw/darg_mod.py": "did you mean 'gw/drag_mod'",
        "site/transmute/gw/mix_mod.py": "did you mean 'bl/mix_mod'",
        "site/transmute/gw/left_out.py": "not on the site's list",
        "site/transmute/wg/local.py": "no source is in 'wg'",
        "site/transmute/gw/global.py": "only directly in transmute/",
        "site/psykal/gw/drag_mod.py": "it goes through transmute mode",
        "site/site.yaml:4": "did you mean 'mix_mod'",
    }
    found = dict(line.split(": error: ") for line in problems)
    assert found.keys() == expected.keys() and "7 problems" in total
    assert all(expected[place] in found[place] for place in found), found
    assert "psybuild check says why" in project.write({"src/gw/drag_mod.F90": routine("a")}).build().stderr


@pytest.mark.engine
def test_kernels_against_their_metadata(project):
    mistakes = {
        "count": (
            "undf, map)",
            "undf, map, extra)",
            "14: error: count_code takes 6 arguments, but its metadata implies 5",
        ),
        "type": ("real(kind=r_def)", "integer(kind=i_def)", "16: error: argument 2 of type_code, 'field', is integer"),
        "rank": ("map(ndf)", "map(ndf, 2)", "17: error: argument 5 of rank_code, 'map', is of rank 2"),
        "intent": ("intent(inout)", "intent(in)", "16: error: argument 2 of intent_code, 'field', is intent(in)"),
    }
    project.write(
        {f"src/{name}_kernel_mod.F90": kernel(name).replace(old, new) for name, (old, new, _) in mistakes.items()}
    )
    project.write(
        {"src/right_kernel_mod.F90": kernel("right", space="SPACE").upper(), "src/step.x90": algorithm("step", "count")}
    )
    project.write(
        {
            "src/hand_kernel_mod.f90": kernel("hand").replace("undf, map)", "undf, map, extra)"),
            "src/psy.f90": "call hand_code()",
        }
    )
    said = check(project, "-DSPACE=W3", "-v")
    assert all(f"src/{name}_kernel_mod.F90:{message}" in said for name, (_, _, message) in mistakes.items()), said
    assert "note: only psy.f90 calls hand_code, by hand" in said and "4 problems" in said and "1 kernel as" in said
    check(project, "--no-kernels", status=0)
