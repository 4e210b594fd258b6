"""Random programs, against running them: every pair of iterations, and every path past the waits."""

import random
from collections import Counter
from itertools import combinations, product

import pytest

from psybuild.verify.symbolic import omega
from verify.snippets import program
from verify.texts import verify_text


def judge(cases, bounds="0:n+1,0:m+1"):
    """`cases` gives the text of a program, and whether it is faulty. Most must get a definite answer."""
    tally = Counter()
    for text, faulty, *original in cases:
        texts = [program(each).replace("0:n+1,0:m+1", bounds) for each in (text, *original)]
        verdict = verify_text(texts[0], original=texts[1] if original else None).verdict
        assert verdict != ("safe" if faulty else "violation"), "\n====\n".join([*original, text])
        tally[verdict] += 1
    assert min(tally["safe"], tally["violation"]) > tally.total() / 8 > tally["not-proven"], tally


def test_the_integer_solver():
    rng = random.Random(1)
    for _ in range(400):
        rows = [(((name, sign),), 4) for name in "xyz" for sign in (1, -1)]
        for _ in range(rng.randint(2, 5)):
            rows.append((tuple((name, n) for name in "xyz" if (n := rng.randint(-7, 7))), rng.randint(-12, 6)))
        points = (dict(zip("xyz", point, strict=True)) for point in product(range(-4, 5), repeat=3))
        solvable = any(all(sum(p[name] * n for name, n in row) + c >= 0 for row, c in rows[6:]) for p in points)
        assert omega.feasible(rows) == solvable, rows


def subscript(rng):
    """The same text in Fortran and Python. What is divided is never negative, where the two would differ."""
    forms = ["i", "j", "i", "j", "2*i", "3*j", "i+j", "2*i+j", "j-i", "n-i", "i+n", "2", "i/2", "mod(j,2)", "max(i,j)"]
    return f"{rng.choice(forms)}+{rng.choice([0, 0, 0, 1, 2, 5])}"


def value(text, **names):
    python = text.replace("/=", "!=").replace("/", "//")
    return eval(python, {"mod": lambda a, b: a % b}, names)


class Nest:
    def __init__(self, rng):
        def element():
            array = rng.choice("uuv")
            return array, usual if rng.random() < 0.6 else f"{subscript(rng)},{rng.choice(['j', subscript(rng)])}"

        usual = rng.choice(["i,j", "i,j", "j,i", "2*i,j", "i+j,j"])
        self.outer = rng.choice(["1,n,1", "1,6,1", "2,9,3", "n,1,-1", "1,n,2", "3,4,1"])
        self.inner = rng.choice(["1,n,1", "1,5,1", "1,j,1", "j,n,1", "7,1,-2", "2,2,1"])
        guards = [""] * 6 + ["i > 2", "j == 3", "i /= j", "mod(i+j,2) == 0"]
        self.statements = [(rng.choice(guards), element(), element()) for _ in range(rng.randint(1, 2))]

    def body(self):
        lines = (f"{f'if ({g}) ' * bool(g)}{w[0]}({w[1]}) = {r[0]}({r[1]}) + 2*i + j*s" for g, w, r in self.statements)
        return "\n".join(lines)

    def points(self, n):
        def span(bounds, **names):
            first, last, step = value(bounds, n=n, **names)
            return range(first, last + (1 if step > 0 else -1), step)

        return [(i, j) for j in span(self.outer) for i in span(self.inner, j=j)]

    def touches(self, n):
        """For each element, in order: the iteration, the statement, and whether it is written."""
        found = {}
        for i, j in self.points(n):
            for position, (guard, *elements) in enumerate(self.statements):
                for write in (False, True) if not guard or value(guard, i=i, j=j) else ():
                    array, subscripts = elements[not write]
                    found.setdefault((array, value(subscripts, i=i, j=j, n=n)), []).append((i, j, position, write))
        return found.values()

    def conflicts(self):
        for n in (*range(1, 9), 13, 24):
            for touches in self.touches(n):
                yield from ((a, b) for a, b in combinations(touches, 2) if a[3] or b[3])


def test_loop_nests():
    def case(rng):
        nest = Nest(rng)
        api = rng.choice(["!$omp parallel do", "!$acc parallel loop", "!$omp target teams distribute parallel do"])
        outer, inner, concurrent = rng.choice(
            [(api, "", lambda a, b: a[1] != b[1]), ("", api, lambda a, b: a[1] == b[1] and a[0] != b[0])]
            + [(f"{api} collapse(2)", "", lambda a, b: a[:2] != b[:2])] * ("j" not in nest.inner)
        )
        text = f"{outer}\ndo j = {nest.outer}\n{inner}\ndo i = {nest.inner}\n{nest.body()}\nend do\nend do"
        return text, any(concurrent(a, b) for a, b in nest.conflicts())

    judge((case(random.Random(seed)) for seed in range(250)), bounds="-99:99,-99:99")


def test_interchange_is_safe_only_if_it_keeps_every_dependence():
    verdicts = Counter()
    for seed in range(80):
        nest = Nest(random.Random(seed))
        if "j" not in nest.inner:
            heads = [f"do j = {nest.outer}", f"do i = {nest.inner}"]
            old, new = (program("\n".join([*order, nest.body(), "end do\nend do"])) for order in (heads, heads[::-1]))
            sign = -1 if "-" in nest.inner else 1
            reverses = any(sign * a[0] > sign * b[0] for a, b in nest.conflicts())
            verdict = verify_text(
                new.replace("0:n+1,0:m+1", "-9:60,-9:60"), original=old.replace("0:n+1,0:m+1", "-9:60,-9:60")
            ).verdict
            assert verdict != ("safe" if reverses else "violation"), new
            verdicts[verdict] += 1
    assert verdicts["safe"] > 10 and verdicts["violation"] > 3, verdicts


def statements(rng, leaf, depth=0, looping=False):
    """A tree of ("leaf", ...), ("if", test, then, else), ("do", count, body) and jumps."""
    body = []
    for _ in range(rng.randint(3, 5) if depth == 0 else rng.randint(1, 3)):
        test, roll = rng.choice(["flag", ".not. flag", "n > 2"]), rng.random()
        if roll < 0.12 and depth < 2:
            other = statements(rng, leaf, depth + 1, looping) if rng.random() < 0.5 else []
            body.append(("if", test, statements(rng, leaf, depth + 1, looping), other))
        elif roll < 0.27 and not looping:
            body.append(("do", rng.choice(["m", "m", "3", "1"]), statements(rng, leaf, depth + 1, True)))
        elif roll < 0.4 and looping:
            body.append(("if", rng.choice([test, "k == 2"]), [(rng.choice(["exit", "cycle"]),)], []))
        else:
            body.append(("leaf", *leaf(rng, looping)))
    return body


def fortran(body):
    for kind, *rest in body:
        if kind == "if":
            yield from (f"if ({rest[0]}) then", *fortran(rest[1]), "else", *fortran(rest[2]), "end if")
        elif kind == "do":
            yield from (f"do k = 1, {rest[0]}", *fortran(rest[1]), "end do")
        else:
            yield rest[0] if rest else kind


def trace(body, names):
    """The leaves as they run. Gives back the jump, if any, that ended the body."""
    for kind, *rest in body:
        if kind == "leaf":
            yield rest[1](names.get("k"))
        elif kind == "do":
            for k in range(1, value(rest[0], **names) + 1):
                if (yield from trace(rest[1], {**names, "k": k})) == "exit":
                    break
        elif kind != "if":
            return kind
        elif jump := (yield from trace(rest[1 if value(rest[0].replace(".", ""), **names) else 2], names)):
            return jump
    return None


def traces(body):
    return (trace(body, {"flag": flag, "n": n, "m": m}) for flag, n, m in product((True, False), (1, 5), range(6)))


def clash(first, second):
    return bool(first["writes"] & (second["reads"] | second["writes"]) or first["reads"] & second["writes"])


def column(rng, looping):
    return rng.choice(["1", "2", *["k", "k", "k+1"] * looping])


def queued(rng, looping):
    """Kernels, waits and host statements, each as its text and its event."""
    queue = rng.choice(["1", "1", "2", *["k", "mod(k,2)"] * looping])
    target, source, roll = (
        (rng.choice("uv"), column(rng, looping)),
        (rng.choice("uv"), column(rng, looping)),
        rng.random(),
    )
    text = f"{target[0]}(:,{target[1]}) = {source[0]}(:,{source[1]})"

    def event(k, **more):
        return {"writes": {(target[0], value(target[1], k=k))}, "reads": {(source[0], value(source[1], k=k))}, **more}

    if roll < 0.4:
        return f"!$acc kernels async({queue})\n{text}\n!$acc end kernels", lambda k: event(k, queue=value(queue, k=k))
    if roll < 0.65:
        return f"!$acc wait({queue})", lambda k: {"wait": value(queue, k=k)}
    return ("!$acc wait", lambda k: {"wait": None}) if roll < 0.75 else (text, event)


def misses_a_wait(events):
    flying = []
    for event in events:
        if "wait" in event:
            flying = [other for other in flying if event["wait"] not in (None, other["queue"])]
        elif any(clash(other, event) and other["queue"] != event.get("queue") for other in flying):
            return True
        elif "queue" in event:
            flying.append(event)
    return False


def shared_out(rng, looping):
    """Loops and barriers. An element is known by its column and by the thread that a static schedule gives it to."""
    if rng.random() < 0.25:
        return "!$omp barrier", lambda k: {"reads": set(), "writes": set(), "barrier": True}
    (target, source), to, of = rng.sample("uv", 2), column(rng, looping), column(rng, looping)
    shift, schedule, nowait = rng.random() < 0.3, rng.choice(["static"] * 4 + ["dynamic"]), rng.random() < 0.7
    loop = f"do i = 1, 100\n{target}(i,{to}) = {source}(i{'+1' * shift},{of})\nend do"

    def event(k):
        writes, reads = {(target, value(to, k=k))}, {(source, value(of, k=k))}
        strays = (reads if shift else set()) if schedule == "static" else reads | writes
        return {"writes": writes, "reads": reads, "strays": strays, "barrier": not nowait}

    return f"!$omp do schedule({schedule})\n{loop}\n!$omp end do{' nowait' * nowait}", event


def misses_a_barrier(events):
    flying = []
    for event in events:
        for other in flying if event["writes"] else ():
            strays = event["strays"] | other["strays"]
            if clash({key: event[key] & strays for key in ("reads", "writes")}, other):
                return True
        flying = [] if event["barrier"] else [*flying, event]
    return False


@pytest.mark.parametrize(
    ("leaf", "is_faulty", "frame"),
    [
        (queued, misses_a_wait, "{}\n!$acc wait"),
        (shared_out, misses_a_barrier, "!$omp parallel\n{}\n!$omp end parallel"),
    ],
    ids=["queues", "barriers"],
)
def test_wait_placements(leaf, is_faulty, frame):
    bodies = (statements(random.Random(seed), leaf) for seed in range(250))
    judge((frame.format("\n".join(fortran(body))), any(map(is_faulty, traces(body)))) for body in bodies)
