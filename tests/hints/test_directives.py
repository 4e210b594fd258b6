"""What each hint writes, on the text and in PSyclone's IR. The same outlines are expected of every PSyclone release."""

import pytest

from hints.driving import HELPERS, Built, answers, build, module, through_psyclone
from hints.shapes import SHAPES, nest, over_i
from support import psybuild

TWO = over_i("x(i) = 1", "y(i) = 2")
PLAIN = nest("a(i, j) = b(i, j) + 1")
ONE = "parallel do private(i) | i"
ALLOCATING = (
    "integer, allocatable :: v(:); do j = 1, n; allocate(v(n)); v(:) = a(1:n, j); x(j) = sum(v); deallocate(v); end do"
)
FOUR = over_i("x(i) = 1", "y(i) = 2", "a(i, 1) = 3", "b(i, 1) = x(i) + y(i)")
LANES = "loop gang vector private(i) | i | end parallel"
ACC, OMP = "loop independent private(i) | i | end parallel", "nowait | teams distribute parallel do private(i) | i"


def every(hints):
    return f"- {{at: routines, hints: [{hints}]}}"


def at(scope, hints="parallel"):
    return f"- {{at: {{{scope}}}, hints: [{hints}]}}\n"


# The body, its hints, the outline of the result, and a part of what the refusals must say.
CASES = {
    "by_variable": (PLAIN, at("loops: I"), f"j | {ONE}", ""),
    "by_writes": (TWO, at("loops: i, writes: Y"), f"i | {ONE}", ""),
    "by_bound": (f"do i = 1, width; s = 1; end do; {over_i('x(i) = 1')}", at("loops: i, bound: n"), f"i | {ONE}", ""),
    "by_call": (over_i("x(i) = 1", "y(i) = abs(x(i))"), at("loops: '*', calls: ab*"), f"i | {ONE}", ""),
    "by_nesting": (f"{PLAIN}; {over_i('x(i) = 1')}", at("loops: i, inside: j, depth: 2"), f"j | {ONE} | i", ""),
    "by_position": (FOUR, at("loops: i, position: [2, -1], routine: BY_*"), f"i | {ONE} | i | {ONE}", ""),
    "innermost": (PLAIN, at("loops: '*', innermost: true"), f"j | {ONE}", ""),
    "skipping": (TWO, "- {at: loops, skip: {loops: i, writes: y}, hints: parallel}", f"{ONE} | i", ""),
    "conditions": (
        FOUR,
        "- {at: {loops: i, writes: x}, hints: parallel, when: {compiler: gnu>=4, site: si*}}\n"
        "- {at: {loops: i, writes: y}, hints: parallel, when: {compiler: gnu, version: <4}}\n"
        "- {at: {loops: i, writes: a}, hints: parallel, unless: {compiler: [cce, gnu]}}\n"
        "- {at: {loops: i, writes: b}, hints: parallel, unless: {site: other}}",
        f"{ONE} | i | i | {ONE}",
        "",
    ),
    "later_wins": (
        TWO,
        every("parallel") + "\n" + at("loops: i, writes: y", "{parallel: 'dynamic,4'}"),
        f"{ONE} | parallel do private(i) schedule(dynamic,4) | i",
        "",
    ),
    "collapsed": (PLAIN, every("collapse: 2, parallel"), "parallel do collapse(2) private(i,j) | j | i", ""),
    "triangle": (SHAPES["triangle"], every("parallel, collapse: 2"), "parallel do private(i,j) | j | i", "depend on j"),
    "clamped": (nest("a(i, j) = a(i, max(j - 1, 1))"), every("parallel"), f"j | {ONE}", "are dependent"),
    "no_sum": (SHAPES["total"], every("parallel"), "i", "The hint reductions would allow"),
    "summed": (SHAPES["total"], every("parallel, reductions"), "parallel do private(i) reduction(+: s) | i", ""),
    "lost": (SHAPES["last_value"], every("parallel"), "i", "the verifier shows it to be wrong: 't'"),
    "unproven": (SHAPES["module_scalar"], every("parallel"), "i", "the verifier cannot prove it right: 'counter'"),
    "shared": (TWO, every("parallel, region"), "parallel private(i) | do | i | do | i | end parallel", ""),
    "sweep": (SHAPES["sweep"], every("parallel, region"), "parallel private(i,j) | j | do | i | end parallel", "'a'"),
    "barriers": (
        FOUR,
        every("parallel, asynchronous"),
        "parallel private(i) | do | i | end do nowait | do | i | end do nowait | do | i | do | i | end do nowait"
        " | end parallel",
        "",
    ),
    # The trial of the region must not undo the clause.
    "scratch": (
        f"{SHAPES['scratch']}; s = 1; {TWO}",
        every("parallel, region") + "\n" + at("loops: j", "{private: W}"),
        "parallel do private(i,j,w) | j | i | i | parallel private(i) | do | i | do | i | end parallel",
        "",
    ),
    "not_scratch": (SHAPES["recurrence"], every("parallel, private: x"), "i", "the verifier shows it to be wrong"),
    "allocating": (ALLOCATING, every("parallel, private: v"), "parallel do private(j,v) | j", ""),
    "allocating_shared": (ALLOCATING, every("parallel"), "j", "the hint private would allow it"),
    "initialised": (
        over_i("if (n > 2) t = y(i); if (n > 2) x(i) = t"),
        every("parallel, initialise: t"),
        "parallel do private(i) firstprivate(t) | i",
        "",
    ),
    "has_a_value": ("t = 4; " + over_i("x(i) = t"), every("initialise: t"), "i", "t may already have a value"),
    "promised": (
        over_i("x(i + 0 * map(i)) = y(i); call bump(y(i))"),
        every("parallel, assume_independent: x, assume_pure: b*"),
        ONE,
        "",
    ),
    "not_promised": (over_i("call bump(y(i))"), every("parallel"), "i", "assume_pure is your word for it"),
    "in_pure": (
        "call own(x) contains pure subroutine own(v); integer, intent(out) :: v(2); integer :: i; "
        "do i = 1, 2; v(i) = i; end do; end subroutine",
        every("parallel"),
        "i",
        "a pure or elemental routine",
    ),
    "queues": (
        FOUR,
        every("offload: acc, asynchronous: 2"),
        f"data copy(a,b,x,y) | parallel present(x) async(1) | {ACC} | parallel present(y) async(2) | {ACC}"
        f" | parallel present(a) async(1) | {ACC} | wait (1) | parallel present(b,x,y) async(2) | {ACC}"
        " | wait (2) | end data",
        "",
    ),
    "tasks": (
        over_i("x(i) = 1", "y(i) = 2", "b(i, 1) = x(i) + y(i)"),
        every("offload: omp, asynchronous"),
        f"target data map(tofrom: b,x,y) | target depend(inout: device_queue(1)) {OMP}"
        f" | target depend(inout: device_queue(2)) {OMP}"
        f" | target depend(in: device_queue(1)) depend(inout: device_queue(2)) {OMP} | taskwait | end target data",
        "",
    ),
    "callee": (
        over_i("x(i) = twice(y(i))"),
        every("resolve_imports, offload: acc"),
        f"parallel copyin(y) copy(x) | {ACC} | routine seq",
        "",
    ),
    "tiled": (
        PLAIN,
        at("loops: j", "{tile: [4, 2]}, parallel"),
        "parallel do private(i,i_out_var,j,j_out_var) | j_out_var | i_out_var | j | i",
        "",
    ),
    "split": (PLAIN, at("loops: i", "{split: 4}"), "j | i_out_var | i", ""),
    "swapped": (PLAIN, at("loops: j", "parallel, interchange"), "parallel do private(i,j) | i | j", ""),
    "not_swapped": (SHAPES["skewed"], at("loops: j", "interchange"), "j | i", "shows it to be wrong"),
    "fused": (f"{PLAIN}; {nest('c(i, j) = a(i, j)')}", every("fuse"), "j | i", ""),
    "not_fused": (over_i("x(i) = i", "y(i) = x(i + 1)"), every("fuse"), "i | i", "fuse: "),
    "inlined": (over_i("call bump(x(i)); call bump(y(i))"), every("parallel, inline"), ONE, ""),
    "inlined_once": (over_i("call bump(x(i))") + "; call bump(s)", at("loops: i", "parallel, inline"), ONE, ""),
    "expanded": ("x(:) = y(:)", every("expand, parallel"), "parallel do private(idx) | idx", ""),
}
# Where the text's result differs. It knows the whole build, and so proves more.
ON_THE_TEXT = {
    "skipping": (f"{ONE} | i", "the rule skips loops(i, writes: y)"),
    "triangle": ("parallel do private(i,j) schedule(static,8) | j | i", "depend on j"),
    "clamped": (f"j | {ONE}", "a(i,j) is written in one iteration while a(i,max(j-1,1)) is read in another"),
    "no_sum": ("parallel do private(i) reduction(+:s) | i", ""),  # of integers, and so exact
    "summed": ("parallel do private(i) reduction(+:s) | i", ""),
    "lost": ("parallel do private(i) firstprivate(t) lastprivate(t) | i", ""),
    "unproven": ("parallel do private(i) firstprivate(counter) lastprivate(counter) | i", ""),
    "not_scratch": ("i", "'x' takes its value from an earlier iteration, at not_scratch.f90:10"),
    "allocating_shared": ("parallel do private(j,v) | j", ""),
    "initialised": ("parallel do private(i,t) | i", ""),
    "not_promised": (ONE, ""),
    "queues": (
        f"data copy(x,y) | data copy(a,b) | parallel copy(x) async(1) | {LANES} | parallel copy(y) async(2) | {LANES}"
        f" | parallel copy(a) async(1) | {LANES} | parallel copyin(x,y) copy(b) async(2) wait(1) | {LANES}"
        " | wait(1,2) | end data | end data",
        "",
    ),
    "tasks": (
        f"target data map(tofrom:x,y) | target data map(tofrom:b)"
        f" | target map(tofrom:x) depend(inout:psy_queue(1)) {OMP}"
        f" | target map(tofrom:y) depend(inout:psy_queue(2)) {OMP} | target map(to:x,y) map(tofrom:b)"
        f" depend(in:psy_queue(1)) depend(inout:psy_queue(2)) {OMP} | taskwait | end target data | end target data",
        "",
    ),
    "callee": ("i", "'twice' cannot run on a device: no directive can be added to it"),
}
TIMED = {"src/timed.f90": module("timed", TWO), "site/transmute/timed.yaml": at("loops: i", "profile, parallel")}

PROFILER = """module profile_psy_data_mod
type profile_psydatatype
contains
  procedure, nopass :: prestart, postend
end type
contains
subroutine prestart(module, region, before, after)
  character(*) :: module, region
  integer :: before, after
end subroutine
subroutine postend
end subroutine
end module
"""


@pytest.fixture(scope="module", params=["text", pytest.param("psyclone", marks=pytest.mark.engine)])
def route(request):
    return request.param


@pytest.fixture(scope="module")
def built(tmp_path_factory, route):
    directory = tmp_path_factory.mktemp("directives")
    tree = {f"src/{name}.f90": module(name, case[0]) for name, case in CASES.items()} | TIMED
    tree |= {f"site/transmute/{name}.yaml": case[1] for name, case in CASES.items()}
    tree = through_psyclone(tree) if route == "psyclone" else tree
    build(directory, tree | {"src/helpers.f90": HELPERS}, "--verify", "error")
    return Built(directory / "out")


@pytest.mark.parametrize("name", CASES)
def test_what_is_written_and_refused(name, built, route):
    *_, outline, refusal = ON_THE_TEXT.get(name, CASES[name]) if route == "text" else CASES[name]
    assert built.record(name)["annotated"] == (route == "text")
    assert built.outline(name) == outline
    assert refusal in built.refusals(name) if refusal else not built.refusals(name)


def test_the_answers_are_kept(built, tmp_path):
    names = [name for name in CASES if "dynamic" not in CASES[name][2]]  # the test runtime has only static schedules
    before = answers(tmp_path, names, "".join(module(name, CASES[name][0]) for name in names))
    assert answers(tmp_path, names, "".join(map(built.text, names))) == before


def test_promises_are_recorded_beside_their_loop(built):
    entries = built.entries("promised", "applied")
    assert [(each["name"], each["options"].get("names")) for each in entries] == [
        ("assume_independent", "x"),
        ("assume_pure", "bump"),
        ("parallel", None),
    ]
    assert {(each["targets"][0]["line"], each["script"]["file"]) for each in entries} == {
        (9, "transmute/promised.yaml")
    }


def test_the_report_shows_promises(built):
    said = psybuild("report", built.out).stdout
    assert "assume_independent" in said and "assume_pure" in said


def test_timers_stand_outside_the_parallel_loops(built, tmp_path):
    lines = [line.lower() for line in built.text("timed").splitlines()]
    words = [word for line in lines for word in ("prestart", "omp parallel", "omp end", "postend") if word in line]
    assert words == ["prestart", "omp parallel", "omp end", "postend"] * 2
    before = answers(tmp_path, ["timed"], TIMED["src/timed.f90"])
    assert answers(tmp_path, ["timed"], PROFILER + built.text("timed")) == before
