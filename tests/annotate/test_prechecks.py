"""A loop that packs a buffer is refused with no help from the verifier, but only if its counter is surely carried."""

PACK = """\
subroutine pack(a, buffer, n)
real :: a(n, n), buffer(*)
k = 0
do j = 1, n
{}
do i = 1, n
k = k + 1
buffer({}) = sqrt(a(i, j))
end do
end do
end
"""


def outer_step(project, before, subscript):
    project.write({"src/pack.f90": PACK.format(before, subscript), "site/site.yaml": "extends: cpu-openmp"}).build()
    return next(step for step in project.record("pack")["transformations"] if step["targets"][0]["variable"] == "j")


def test_a_counter_that_an_inner_loop_steps_is_carried(project):
    reason = outer_step(project, "", "k")["reason"]
    assert reason == "'k' takes its value from an earlier iteration, at pack.f90:7 [carried-private]"


def test_a_counter_that_each_iteration_sets_first_is_not(project):
    assert outer_step(project, "k = 0", "j")["outcome"] == "applied"
