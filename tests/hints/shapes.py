"""Loops that tempt an optimiser. The variables are those of driving.module."""

import random

I, J, END = "do i = 1, n", "do j = 1, n", "end do"  # noqa: E741


def over_i(*bodies):
    return "; ".join(f"{I}; {body}; {END}" for body in bodies)


def nest(*bodies):
    return "; ".join(f"{J}; {I}; {body}; {END}; {END}" for body in bodies)


SHAPES = {
    "recurrence": over_i("x(i) = x(i - 1) + y(i)"),
    "reads_ahead": over_i("x(i) = x(i + 1) + y(i)"),
    "scatter": over_i("x(map(i)) = 3 * x(map(i)) + i"),
    "scatter_store": over_i("x(map(i)) = i"),
    "halves": over_i("x(i / 2) = 3 * x(i / 2) + i"),
    "clamped": over_i("x(i) = x(max(i - 1, 1)) + 1"),
    "mirror": over_i("x(i) = 2 * x(n + 1 - i)"),
    "pivot": over_i("x(i) = x(i) + x(1)"),
    "transposed": nest("a(i, j) = a(j, i) + 1"),
    "diagonals": nest("x((i + j) / 2) = 3 * x((i + j) / 2) + a(i, j)"),
    "skewed": nest("a(i, j) = a(i + 1, j - 1) + 1"),
    "moving_offset": over_i("t = mod(i, 2); x(i - t) = 3 * x(i - t) + i"),
    "last_value": "t = 0; " + over_i("t = y(i); x(i) = t") + "; s = t",
    "last_found": over_i("if (y(i) > 0) s = i"),
    "sticky": "t = 1; " + over_i("if (y(i) > 0) t = y(i); x(i) = t"),
    "previous": "t = 1; " + over_i("x(i) = t; t = y(i)"),
    "packing": "k = 0; " + over_i("if (y(i) > 0) then; k = k + 1; x(k) = y(i); end if"),
    "index_after": over_i("x(i) = 1") + "; s = i",
    "inner_index_after": "i = 0; " + nest("a(i, j) = 1") + "; s = i",
    "next_round": f"t = 0; do k = 1, 3; s = 3 * s + t; {over_i('t = y(i); x(i) = t')}; {END}",
    "module_scalar": over_i("counter = y(i); x(i) = counter"),
    "scratch": f"{J}; {over_i('w(i) = a(i, j)', 'b(i, j) = w(n + 1 - i)')}; {END}",
    "total": over_i("s = s + x(i) - y(i)"),
    "alternating": over_i("s = x(i) - s"),
    "running": over_i("s = s + x(i); y(i) = s"),
    "horner": over_i("s = 3 * s + x(i)"),
    "largest_and_where": "t = -99; " + over_i("if (x(i) > t) then; t = x(i); s = i; end if"),
    "two_totals": "t = 0; " + nest("s = max(s, a(i, j)); t = t + b(i, j)") + "; " + over_i("x(i) = s + t"),
    "row_totals": f"{J}; t = 0; {over_i('t = t + a(i, j)')}; x(j) = t; {END}",
    "early_exit": over_i("if (y(i) > 20) exit; x(i) = 0"),
    "early_return": over_i("if (y(i) > 20) return; x(i) = 0"),
    "counting_call": over_i("x(i) = next()"),
    "pure_call": over_i("call add(x(i), twice(y(i)))"),
    "pure_call_carried": over_i("call add(x(i), x(i - 1))"),
    "pure_call_scalar": over_i("call add(s, x(i))"),
    "aliased": "integer, target :: v(0:20); integer, pointer :: p(:); v = 1; p => v(0:19); "
    + over_i("v(i) = p(i) + y(i)")
    + "; x(1:n) = v(1:n)",
    "pointed_to": "integer, target :: p; integer, pointer :: q; q => p; p = 0; " + over_i("p = y(i); x(i) = q + p"),
    "truncated_total": over_i("s = s + 0.5 * x(i)"),
    "equivalenced": "integer :: v(0:20), z(0:20); equivalence (v(1), z(0)); v = 1; "
    + over_i("z(i) = v(i) + y(i)")
    + "; x(1:n) = v(1:n)",
    "swapped_last": nest("if (a(i, j) > 0) s = i + 20 * j"),
    "associated": f"associate (p => x); {over_i('x(i) = p(i - 1) + 1')}; end associate",
    "component": "type(box) :: d; " + over_i("d%cells(i) = d%cells(i - 1) + d%scale", "x(i) = d%cells(i)"),
    "overlapping_section": "x(1:n) = x(0:n - 1) + 1; a(:, 1) = a(1, :); y(1:n) = y(1:n) + y(1)",
    "strided_section": "x(1:n:2) = y(1:(n + 1) / 2); a(n:1:-1, 1) = b(1:n, 1); y(1:n) = x(map)",
    "section_of_total": "x(:) = x(:) + sum(x); a(1:n, 1:n) = transpose(b(1:n, 1:n)); y(:) = next()",
    "masked": "where (x > 0); x = -x; y = x; elsewhere; y = 7; end where",
    "stencil_chain": nest("a(i, j) = b(i, j) + 1", "c(i, j) = a(i, j - 1) + a(i, j + 1)", "a(i, j) = 2")
    + "; "
    + over_i("x(i) = 1"),
    "time_steps": f"do k = 1, 3; {over_i('x(i) = y(i - 1) + y(i + 1)', 'a(i, 1) = k', 'y(i) = x(i + 1)')}; {END}",
    "sweep": f"{J}; {over_i('a(i, j) = a(n + 1 - i, j - 1) + 1')}; {END}",
    "host_between": over_i("x(i) = 2 * y(i)") + "; t = x(1); y(1) = 4; " + over_i("a(i, 1) = t + y(i)"),
    "scalar_between": "t = 1; " + over_i("x(i) = t") + "; t = 2; " + over_i("y(i) = t"),
    "bound_from_data": over_i("x(i) = i") + f"; do i = 1, min(x(n), n); y(i) = 0; {END}",
    "triangle": f"{J}; do i = j, n; a(i, j) = i + j; {END}; {END}",
    "backwards": f"do j = n, 1, -2; do i = 2, n, 3; a(i, j) = a(i, j) + i; {END}; {END}",
    "changed_bound": f"k = n; do i = 1, k; k = 1; x(i) = k; {END}; do i = 1, k; y(i) = 0; {END}",
    "other_bounds": f"{over_i('x(i) = 1')}; do i = 0, n; y(i) = 2; {END}; do j = 0, n; y(j) = y(j) + j; {END}",
    "temporary_reused": "t = 7; " + over_i("y(i) = t", "t = x(i); x(i) = t * t"),
    "saved": "integer, save :: kept = 0; s = kept; " + over_i("kept = y(i); x(i) = kept"),
    "function_in_test": "k = 0; do while (own(s) < 20 .and. k < 99); s = s + 1; k = k + 1; end do contains "
    "integer function own(p); integer :: p; own = 2 * p; end function",
    "bound_changes": f"do i = 1, min(n, x(1) + 60); x(1) = -60; y(i) = 1; {END}",
    "bound_counts": f"do i = 1, min(n, 3 + next()); y(i) = 1; {END}",
    "inlined_expression": over_i("call own(x(i), x(i) + 1, i)")
    + " contains subroutine own(p, q, i); integer, intent(inout) :: p; integer, intent(in) :: q, i; integer :: t"
    + "; p = i; t = q; p = p * t; end subroutine",
}


def random_shapes(seed, count):
    """Runs of small nests, about half of which are independent, with scalars that pass between them."""
    rng = random.Random(seed)
    pick = rng.choice

    def element(indices):
        def index(own):
            other = pick([*indices, "1"])
            return own if rng.random() < 0.75 else pick(["n", f"{other} + 1", f"{other} - 1", f"n + 1 - {other}"])

        first, last = (indices[-1], indices[0]) if indices else ("1", "1")
        return f"{pick('abc')}({index(first)}, {index(last)})" if rng.random() < 0.7 else f"{pick('xy')}({index(last)})"

    def value(indices):
        return f"{element(indices)} {pick('+-')} {pick([element(indices), '3 * ' + element(indices), 't', '1'])}"

    def statement(indices):
        store = f"{element(indices)} = {value(indices)}"
        return pick(
            [store] * 5
            + [
                f"t = {element(indices)}; {store}",
                f"u = {element(indices)}; {element(indices)} = u",
                f"if ({element(indices)} > 0) {pick([store, 't = ' + element(indices)])}",
                f"s = {pick(['s + ', 's - ', '2 * s + '])}{element(indices)}",
                f"{pick('abc')}({pick([':', '1:n'])}, {pick([*indices, '1'])}) = {pick(['t', '2'])}",
            ]
        )

    def loop(indices):
        own = pick([each for each in "ijk" if each not in indices])
        limits = pick(["1, n"] * 7 + ["2, n", "n, 1, -1", "1, n, 2", f"1, {indices[0] if indices else 'n - 1'}"])
        inside = [*indices, own]
        chance = (0, 0.6, 0.15, 0)[len(inside)]
        body = [loop(inside) if rng.random() < chance else statement(inside) for _ in range(pick([1, 1, 2]))]
        return f"do {own} = {limits}; {'; '.join(body)}; {END}"

    def step():
        return pick([loop([])] * 6 + [statement([]), f"if (n > 4) then; {loop([])}; end if"])

    start = "if (n < 1) return; t = 1; "
    return {f"random_{n}": start + "; ".join(step() for _ in range(pick([2, 3, 4]))) for n in range(count)}
