"""An edit of a shared hint file reruns only the files that the edited rule can match, and leaves nothing stale."""

import random

import pytest

NEST = """subroutine {name}(n, a)
real a(n, n)
do {outer} = 1, n
do i = 1, n
a(i, {outer}) = sqrt(a(i, {outer}))
end do
end do
end
"""
SOURCES = {
    "src/rain.f90": NEST.format(name="rain", outer="j"),
    "src/snow.f90": NEST.format(name="snow", outer="k"),
    "src/hail.f90": NEST.format(name="hail", outer="j"),
    "src/top.f90": "subroutine top(n, a)\nreal a(n, n, n)\ndo m = 1, n\ncall hail(n, a(1, 1, m))\nend do\nend\n",
    "site/site.yaml": "extends: cpu-openmp",
}
SCRIPT = "site/transmute/global.yaml"
EVERYWHERE = "- at: routines\n  hints: [proven, parallel]\n"
IN_RAIN = "- at: {routines: rain}\n  hints: [{schedule: dynamic}]\n"
OVER_K = "- at: {loops: k}\n  hints: [serial]\n"
# For each rule, what it may be edited into.
EDITS = [
    ["", "# a comment\n"],
    ["", IN_RAIN, IN_RAIN.replace("dynamic", "guided"), "- include: more.yaml\n"],
    [
        OVER_K,
        "- at: {loops: k}\n  hints:\n    - parallel\n    - collapse: 2\n",
        "- {at: {loops: k}, hints: [parallel, {collapse: 2}]}\n",
    ],
    ["", "- at: {routines: top}\n  hints: [serial]\n", "- at: {loops: m, calls: hail}\n  hints: [parallel]\n"],
    [
        "- at: {loops: i}\n  skip: {routines: snow}\n  hints: [simd]\n",
        "- at: {routines: absent}\n  hints: [parallel]\n",
    ],
]


def edit(project, *rules, options=()):
    """Write the rules and build. Gives the files that were run again."""
    rerun = project.write({SCRIPT: "".join(rules)}).rebuilt("--no-cache", *options)
    project.assert_equals_a_clean_build(*options)
    return rerun


@pytest.fixture
def built(project):
    project.write(SOURCES | {SCRIPT: EVERYWHERE + IN_RAIN}).build("--no-cache")
    return project


def test_only_the_files_that_a_rule_can_match_are_rerun(built):
    assert edit(built, EVERYWHERE, IN_RAIN.replace("dynamic", "guided")) == {"rain"}
    assert "schedule(guided)" in built.text("rain.f90")
    assert "a rule that can match it changed" in built.why("rain")
    assert edit(built, EVERYWHERE, OVER_K) == {"rain", "snow"}


def test_moving_a_rule_reruns_nothing_and_moves_its_line_in_the_records(built):
    assert edit(built, "# threads\n\n", EVERYWHERE, IN_RAIN) == set()
    record = built.record("snow")
    assert {step["script"]["line"] for step in record["transformations"]} == {4}
    assert [(note["text"], note["script"]["line"]) for note in record["notes"]] == [
        ("routines(rain) matches nothing in snow.f90", 5)
    ]


def test_a_rule_that_frees_a_callee_reruns_the_callee(built):
    assert "!$omp" not in built.text("hail.f90")
    assert edit(built, EVERYWHERE, IN_RAIN, "- at: {routines: top}\n  hints: [serial]\n") == {"top", "hail"}
    assert "!$omp" in built.text("hail.f90")


def test_a_cached_result_gets_the_lines_of_the_rules_as_they_are_now(built):
    built.build(out="first")
    built.write({SCRIPT: "# threads\n" + EVERYWHERE + OVER_K}).build(out="second")
    assert built.having("cached", out="second") == {"hail", "top"}
    built.assert_equals_a_clean_build(out="second")


@pytest.mark.parametrize(
    ("seed", "first", "options"),
    [(1, EVERYWHERE, ["--line-markers"]), (2, "- include: gpu-openacc\n", []), (3, "", [])],
    ids=["threads", "a device", "no rule for all"],
)
def test_never_stale(built, seed, first, options):
    chance = random.Random(seed)
    for _ in range(4):
        built.write({"site/transmute/more.yaml": chance.choice(["", "\n"]) + IN_RAIN})
        edit(built, first, *map(chance.choice, EDITS), options=options)
