"""Small whole models, made from a seed: arrays of every kind of storage, kernels, and a host that keeps using them."""

import random

SHAPE = "(0:n + 1, 0:n + 1)"
DUMMIES = (*(f"integer :: {{}}{SHAPE}", "integer :: {}(0:, 0:)") * 3, "integer, contiguous :: {}(0:, 0:)")
OUTSIDE = """
subroutine unseen(a, count)
  integer :: count, a(count)
  a(1:count:3) = a(1:count:3) + a(2)
end subroutine
"""
KERNELS = (
    "do j = 1, n; do i = 1, n; {a}(i, j) = {a}(i, j) * 3 + {b}(i, j) + t; end do; end do",
    "do j = 1, n; do i = 1, n; {a}(i, j) = {b}(i, j) / 7 - {c}(i, j) / 3 + j; end do; end do",
    "do i = 0, n + 1; do j = 0, n + 1; {a}(i, j) = {b}(i, j) + i - 2 * j; end do; end do",
    "do j = 1, n; k = j + t; do i = 1, n; {a}(i, j) = {a}(i, j) + k * {b}(i, j); end do; end do",
    "do j = 1, n; do i = 1, n; if (mod({b}(i, j), 2) == 0) {a}(i, j) = twice({c}(i, j)) + 1; end do; end do",
    "do j = 1, n; do i = 1, n; total = total + {a}(i, j); end do; end do",
    "do j = 2, n; do i = 1, n; {a}(i, j) = {a}(i, j - 1) + {b}(i, j); end do; end do",
    "do j = 0, n + 1; {a}(0, j) = {a}(n, j); end do",
    "{a} = {b} + 2 * {c}",
    "{a}(:, :) = t",
    "{a}(1:n, 0) = {b}(1:n, n)",
    "if (mod(t, 2) == 0) {a}(:, :) = {a}(:, :) + {b}(:, :)",
    "k = maxval(abs({a} / 5)); total = total + k",
    "where ({b} > {c}) {a} = {a} + 1",
    "where ({a} > 3); {b} = {c} / 2; elsewhere (mod({c}, 2) == 0); {a} = t; elsewhere; {c} = {b} - 1; end where",
    "{a} = cshift({b}, t, 2) - transpose({c}) / 2",
    "{a}(1:n, :) = reshape({b}(:, 1:n), [n, n + 2]) + spread({c}(2, :), 1, n)",
    "if (any({a} > 50) .or. minval({b}, {c} > 40) < 0) then; total = total + count({c} > {a}) + sum({b} / 3); end if",
    "{a}(1:n, :) = ({a}(2:, :) + {b}(:n - 1, :)) / 2",
    "do concurrent (j = 1:n, i = 0:n, i /= t); {a}(i, j) = {a}(i, j) + {b}(i, j) / 2; end do",
    "forall (i = 1:n, j = 1:n) {a}(i, j) = {b}(j, i) + 1",
    "{a} = {a} / (1 + mod(maxval(abs({b} / 4)), 3))",
    "!$omp parallel do private(k); do j = 1, n; k = j * t; do i = 1, n; {a}(i, j) = {b}(i, j) + k; end do; end do",
    "!$omp parallel; !$omp do; do j = 1, n; {a}(:, j) = {b}(:, j) + j; end do; !$omp do; do j = 1, n; {c}(j, 1) = "
    "{a}(1, j); end do; !$omp end parallel",
)
HOST = (
    "total = total * 5 + {a}(2, 3)",
    "{a}(3, 2) = total",
    "k = 1 + mod(t, n); {a}(k, k) = {a}(k, k) + {b}(1, k)",
    "total = total + sum(eoshift({a}, 1))",
    "{a}(:, 2) = eoshift({b}(:, 3), 1)",
    "do j = 1, n; do i = 1, n; total = 3 * total + {a}(i, j); end do; end do",
    "do j = 0, n + 1; if (j > 0) total = 3 * total + {a}(1, j - 1); {b}(2, j) = total; end do",
    "do j = 1, n; if (mod(t, 3) == 0) total = 3 * total + {a}(j, j); end do",
    "if ({a}(1, 1) > {b}(2, 2)) total = total + 1",
    "if (t == 1) then; total = total + 1; else if ({a}(4, 4) > 0) then; {b}(1, 1) = 7; end if",
    "select case (mod({a}(1, 2), 2)); case (0); total = total + {b}(3, 3); case default; {c}(2, 2) = t; end select",
    "k = 0; do while ({a}(1, 1) > 0 .and. k < 3); k = k + 1; {a}(1, 1) = {a}(1, 1) / 2 - k; end do",
    "call unseen({a}, (n + 2)**2)",
    "call unseen({a}(:, 1), n)",
    "call column({a}(:, 2))",
    "call column({a}(2, :))",
    "do j = 1, n; call column({a}(:, j)); end do",
    "call bump({a}(2, 2))",
    "total = total + corner({a}) + peek()",
    "total = total + added({a})",
    "associate (q => {a}); q(1, 2) = q(2, 1) + 1; end associate",
    "associate (q => {a}(:, 3)); total = total + q(2); end associate",
    "block; integer :: r(3); r = {a}(1:3, 1); total = total + r(2); end block",
    "write (text, *) {a}(1, 1:2); read (text, *) {b}(2, 2)",
)
# With the names that they need.
CHANGES = (
    ("m1 m2", "call move_alloc(m1, spare); call move_alloc(m2, m1); call move_alloc(spare, m2)"),
    ("p1 p2", "p0 => p1; p1 => p2; p2 => p0"),
    ("m1", f"deallocate (m1); allocate (m1{SHAPE}); m1 = t"),
    ("m2", f"spare = m2; deallocate (m2); allocate (m2{SHAPE}); m2 = spare; deallocate (spare)"),
    ("s%u", f"deallocate (s%u); allocate (s%u{SHAPE}); s%u = 2"),
    ("m1 m2", "deallocate (m2); allocate (m2(0:3, 0:3)); m2 = m1"),
    ("m1", "m1 = m1 + transpose(m1)"),
    ("s%u s%v", "copy = s; total = total + copy%u(1, 1)"),
    ("aim", "p0 => aimed(); do j = 1, n; do i = 1, n; p0(i, j) = p0(i, j) + j; end do; end do"),
    ("aim", "total = total + sum(eoshift(aimed(), 1))"),
    ("s%u", "z0 => s; copy = z0; total = total + copy%u(1, 2)"),
    ("s%u", "z0 => s; do j = 1, n; do i = 1, n; z0%u(i, j) = z0%u(i, j) + i; end do; end do; copy = s; s%v = copy%u"),
    ("s%u s%v", "z0 => s; call swirl(z0)"),
    ("m1", "grown = m1 + t; m1 = grown / 2 + 1"),
    ("aim", "p0 => aim; p0(1, 1) = p0(2, 2) + 1"),
    ("aim", "row => aim(1, :); row(2) = row(3) + 1"),
    ("p1", "p0 => p1; do j = 1, n; do i = 1, n; p0(i, j) = p0(i, j) + i; end do; end do"),
)
SHARED = ("m1", "m2", "fixed", "s%u", "s%v", "s%w", "s%p", "tiles(1)%u", "tiles(2)%u", "p1", "p2", "aim", "pooled")


class _Maker:
    def __init__(self, seed):
        self.random, self.name, self.routines, self.labels = random.Random(seed), f"model{seed}", [], 10
        self.shared = self.random.sample(SHARED, self.random.randint(1, 4))
        self.hostly = self.random.choice((0.1, 0.25, 0.5))

    def statement(self, arrays, depth, level):
        pick, roll = self.random.choice, self.random.random()
        names = dict(zip("abc", (pick(arrays) for _ in range(3)), strict=True))
        if roll < 0.16 and depth < 2:
            body = self.body(arrays, depth + 1, level, self.random.randint(1, 3))
            other = self.body(arrays, depth + 1, level, 1) if roll < 0.03 else ""
            label = self.labels = self.labels + 1
            return pick(
                (
                    f"if (mod(t, 3) == 1) then\n{body}\nelse\n{other}\nend if",
                    f"if (mod(t, 2) == 1) then\n{body}\nend if",
                    f"do l{depth} = 1, 2\n{body}\nend do",
                    f"do l{depth} = 1, 3\nif (l{depth} == t) {pick(('exit', 'cycle', 'return'))}\n{body}\nend do",
                    f"if (t == 2) goto {label}\n{body}\n{label} continue",
                    f"l{depth} = 0\n{label} l{depth} = l{depth} + 1\n{body}\nif (l{depth} < 2) goto {label}",
                )
            )
        if roll < 0.36 and level < 2:
            return self.call(arrays, level + 1)
        if roll < 0.40 and level == 0:
            usable = [text for needs, text in CHANGES if not set(needs.split()).isdisjoint(self.shared)]
            if usable:
                text = pick(usable).replace("; ", "\n")
                return pick((text, f"if (t == 2) then\n{text}\nend if"))
        if roll < 0.42:
            return "if (t == 3 .and. total > 0) return" if level else "total = total + t"
        text = pick(HOST if self.random.random() < self.hostly else KERNELS).format(**names)
        return text if self.random.random() < 0.1 and len(text) < 120 and "do" not in text else text.replace("; ", "\n")

    def body(self, arrays, depth, level, count):
        return "\n".join(self.statement(arrays, depth, level) for _ in range(count))

    def call(self, arrays, level):
        """No array is reached by two names, unless through a pointer or a structure that is passed."""
        chosen = self.random.sample(sorted(set(arrays)), min(len(set(arrays)), self.random.randint(0, 3)))
        at, dummies = len(self.routines), [f"d{n}" for n in range(len(chosen))]
        self.routines.append("")
        declared = [self.random.choice(DUMMIES).format(each) for each in dummies]
        own, ending = [each for each in self.shared if each in arrays and each not in chosen], ""
        scratch = self.random.choice(("", "", "stacked", "allocated", "saved", "optional", "structure"))
        if scratch == "stacked":
            declared.append(f"integer :: w{SHAPE}\nw = 1")
        elif scratch == "allocated":
            declared.append(f"integer, allocatable :: w(:, :)\nallocate (w{SHAPE})\nw = 2")
        elif scratch == "saved":
            declared.append("integer, save :: w(0:limit + 1, 0:limit + 1) = 3")
        elif scratch == "optional" and dummies:
            declared.append("integer, optional :: o(0:, 0:)")
            ending = "do j = 1, n\ndo i = 1, n\nif (present(o)) d0(i, j) = o(i, j)\nend do\nend do"
            dummies += ["o"]
            chosen += own[:1] * self.random.randint(0, 1)
            own = own[1:]
        names = [each for each in dummies if each != "o"] + own + ["w"] * (scratch in ("stacked", "allocated", "saved"))
        if scratch == "structure" and not any(each.startswith("s%") for each in (*chosen, *own)) and level == 1:
            declared.append(f"{self.random.choice(('type', 'class'))}(state) :: z")
            chosen, dummies, names = [*chosen, "s"], [*dummies, "z"], [*names, "z%u", "z%w"]
        body = self.body([*names, *["hidden"] * (level == 1 or not names)], 0, level, self.random.randint(1, 4))
        last = "total = total + w(1, 1)" * ("w" in names)
        lines = [f"subroutine r{at}({', '.join(dummies)})", "integer :: i, j, k, l0, l1", *declared, body, ending, last]
        self.routines[at] = "\n".join([*lines, "end subroutine"])
        return f"call r{at}({', '.join(chosen)})"


def model(seed):
    """Its data, its routines, and its run: three modules."""
    maker = _Maker(seed)
    name, arrays = maker.name, [*maker.shared, "local", "stacked"]
    steps = maker.body(arrays, 0, 0, maker.random.randint(3, 7))
    every = [*SHARED, "local", "stacked"]
    starts = "\n".join(f"call start({each}, {n})" for n, each in enumerate(every))
    ends = "\n".join(f"total = 31 * total + digest({each})" for each in every if maker.random.random() < 0.8)
    data = f"""module {name}_data
implicit none
integer, parameter :: limit = 18
integer :: n = limit, t, total = 0, factor = 2
type state
  integer :: count = 1, w(0:limit + 1, 0:limit + 1)
  integer, allocatable :: u(:, :), v(:, :)
  integer, pointer :: p(:, :) => null()
end type
type(state), target :: s, copy
type(state), pointer :: z0
type(state), allocatable :: tiles(:)
integer, allocatable :: m1(:, :), m2(:, :), spare(:, :), grown(:, :)
integer :: fixed(0:limit + 1, 0:limit + 1), pooled(0:limit + 1, 0:limit + 1)
common /{name}_pool/ pooled
integer, target :: aim(0:limit + 1, 0:limit + 1)
integer, pointer :: p0(:, :), p1(:, :), p2(:, :), row(:)
character(40) :: text
end module
"""
    routines, (first, second) = "\n".join(maker.routines), maker.random.choice((("local", "stacked"), ("x", "y")))
    work = f"""module {name}_work
use {name}_data
implicit none
integer, private :: hidden(0:limit + 1, 0:limit + 1) = 4
contains
{routines}
integer function twice(x)
integer, intent(in) :: x
twice = factor * x
end function
subroutine swirl(z)
type(state) :: z
z%u(1, 2) = z%v(2, 1) + z%u(2, 2)
end subroutine
function aimed() result(p)
integer, pointer :: p(:, :)
p => aim
end function
subroutine column(x)
integer :: x(n)
x(2) = x(2) + x(1)
end subroutine
subroutine bump(x)
integer :: x
x = x + 1
end subroutine
pure integer function corner(x)
integer, intent(in) :: x(0:, 0:)
corner = x(1, 1)
end function
integer function peek()
peek = fixed(2, 2) + hidden(2, 2)
end function
integer function added(x) result(sum)
integer :: x{SHAPE}, i, j
sum = 0
do j = 1, n
do i = 1, n
sum = sum + x(i, j) / 3
end do
end do
end function
subroutine start(x, seed)
integer :: x((n + 2)**2), seed, i
x = [(mod(i * (seed + 17), 23) - 9, i = 1, size(x))]
end subroutine
integer function digest(x)
integer :: x((n + 2)**2), i
digest = 0
do i = 1, size(x)
digest = 31 * digest + x(i)
end do
end function
end module
"""
    run = f"""subroutine {name}()
use {name}_work
implicit none
integer, allocatable :: local(:, :)
integer :: stacked{SHAPE}
allocate (tiles(2))
allocate (m1{SHAPE}, m2{SHAPE}, local{SHAPE})
allocate (p1{SHAPE}, p2{SHAPE}, s%p{SHAPE})
allocate (s%u{SHAPE}, s%v{SHAPE})
allocate (tiles(1)%u{SHAPE}, tiles(2)%u{SHAPE})
{starts}
call steps(local, stacked)
{ends}
print *, '{name}', total + peek()
contains
subroutine steps({first}, {second})
integer :: {first}(0:, 0:), {second}{SHAPE}
"""
    run += f"integer :: i, j, k, l0, l1\ndo t = 1, 4\nfactor = t\n{steps}\nend do\nend subroutine\nend subroutine\n"
    return data, work, run
