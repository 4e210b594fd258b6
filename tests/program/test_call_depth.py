"""A chain of calls may have any length."""

import re

import pytest

from psybuild.program.linked.build import Texts
from support import psybuild, write

LINKS_IN_A_FILE = 50
SITES = {"cpu-openmp": "omp (parallel )?do", "gpu-openacc": "acc loop"}


def chain(length, link, last):
    """Files in which each procedure is `link`, calling the next, and the last one is `last`."""
    texts = [link.format(own=f"f{n}", next=f"f{n + 1}") for n in range(length)] + [last.format(own=f"f{length}")]
    starts = range(0, len(texts), LINKS_IN_A_FILE)
    return {f"links{start}.f90": "".join(texts[start : start + LINKS_IN_A_FILE]) for start in starts}


SCALAR_LINK = "subroutine {own}(x)\nreal :: x\ncall {next}(x)\nend\n"
SCALAR_LAST = "subroutine {own}(x)\nreal :: x\nx = sqrt(x) + exp(x)\nend\n"
ARRAY_LINK = "subroutine {own}(a, n)\nreal :: a(n)\ncall {next}(a, n)\nend\n"
ARRAY_LAST = "subroutine {own}(a, n)\nreal :: a(n)\ndo i = 1, n\na(i) = sqrt(a(i)) + exp(a(i))\nend do\nend\n"
MAIN = "program main\nreal :: a(1000000)\ninteger :: step\na = 1\ndo step = 1, 100\n{}\nend do\nprint *, a(1)\nend\n"


def summary_of_first(sources):
    build = Texts({name: (text, False) for name, text in sources.items()}).build()
    return build.summary("links0.f90#f0"), build


def test_a_summary_has_what_the_end_of_the_chain_does():
    summary, _ = summary_of_first(chain(2000, SCALAR_LINK, SCALAR_LAST))
    assert not summary.unseen
    assert [(use.name, use.by) for use in summary.uses if use.write] == [("x", "f2000")]


def test_a_long_cycle_is_found_to_be_one():
    summary, _ = summary_of_first(chain(300, SCALAR_LINK, SCALAR_LINK.replace("{next}", "f0")))
    assert summary.recursive


def test_stored_summaries_are_checked_to_any_depth():
    sources = chain(600, SCALAR_LINK, SCALAR_LAST)
    summary, build = summary_of_first(sources)
    again = Texts({name: (text, False) for name, text in (sources | {"more.f90": ""}).items()}).build()
    build.memo.fact("files ")  # which then differs, so that nothing is taken on trust
    again.memo.load(build.memo.dumps())
    assert not again.memo.current
    assert again.summary("links0.f90#f0") == summary
    assert not again.memo.made


@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize("loop_is_at", ["top", "bottom"])
def test_a_loop_at_either_end_of_a_chain_is_parallel(tmp_path, site, loop_is_at):
    """Every link of a chain under a kernel is compiled for the device. Above one, the array stays there."""
    length = 300
    if loop_is_at == "top":
        sources = chain(length, SCALAR_LINK, SCALAR_LAST)
        work = "do i = 1, 1000000\ncall f0(a(i))\nend do"
    else:
        sources = chain(length, ARRAY_LINK, ARRAY_LAST)
        work = "call f0(a, 1000000)"
    sources["main.f90"] = MAIN.format(work)
    write(tmp_path / "src", sources)
    psybuild("build", "--source", "src", "--site", site, "--out", "out", "--fc", "gfortran", "-j", "1", cwd=tmp_path)
    out = tmp_path / "out"
    with_loop = (out / ("main.f90" if loop_is_at == "top" else f"links{length}.f90")).read_text()
    assert re.search(rf"!\${SITES[site]}.*\ndo i = 1", with_loop)
    if site == "gpu-openacc":
        assert re.search(r"!\$acc data copy\(a\)\ndo step", (out / "main.f90").read_text())
        routines = sum(path.read_text().count("!$acc routine") for path in out.glob("links*.f90"))
        assert routines == (length + 1 if loop_is_at == "top" else 0)
