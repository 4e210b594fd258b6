"""Whatever hints make of a loop, it computes what it did."""

from collections import Counter

import pytest

from hints.driving import HELPERS, Built, answers, build, module
from hints.shapes import SHAPES, over_i, random_shapes

RANDOM = random_shapes(seed=1, count=8)
# Each plan, with the least that it must achieve: one that refused everything would keep the answers too.
PLANS = {
    "threads": ("[resolve_imports, parallel, collapse, reductions, region, asynchronous]", "parallel", 40),
    "acc": ("[resolve_imports, expand, {offload: acc}, collapse, reductions, asynchronous]", "offload", 40),
    "omp": ("[expand, {offload: omp}, parallel, reductions, asynchronous]", "offload", 40),
    "fused": ("[expand, inline, fuse]", "fuse", 4),
    "swapped": ("[interchange]", "interchange", 6),
    "tiled": ("[{tile: [2, 3]}]", "tile", 5),
    "split": ("[{split: 3}]", "split", 70),
}
TEXT = "".join(module(name, body) for name, body in (SHAPES | RANDOM).items())


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return answers(tmp_path_factory.mktemp("original"), SHAPES | RANDOM, TEXT)


@pytest.mark.parametrize("name", PLANS)
def test_a_plan_keeps_every_answer(name, tmp_path, expected):
    hints, hint, least = PLANS[name]
    scope = "loops" if hint in ("interchange", "tile", "split") else "routines"
    tree = {"src/shapes.f90": TEXT, "src/helpers.f90": HELPERS}
    build(tmp_path, tree | {"site/transmute/shapes.yaml": f"- at: {scope}\n  hints: {hints}"}, "--verify", "off")
    built = Built(tmp_path / "out")
    assert answers(tmp_path, SHAPES | RANDOM, built.text("shapes")) == expected
    assert Counter(each["name"] for each in built.entries("shapes", "applied"))[hint] >= least
    assert "PSyclone failed" not in built.refusals("shapes")


@pytest.mark.parametrize(
    "body",
    [
        "!$omp parallel do; " + over_i("x(i) = x(i - 1)"),
        f"!$omp parallel; !$omp do; {over_i('x(i) = 1')}; !$omp end do nowait; "
        f"!$omp do; {over_i('y(i) = x(n + 1 - i)')}; !$omp end parallel",
    ],
)
def test_the_test_runtime_shows_a_race(body, tmp_path):
    racy = module("racy", body)
    assert answers(tmp_path, ["racy"], racy) != answers(tmp_path, ["racy"], racy.replace("!$omp", "!"))
