"""How a cold build's CPU time grows when its Fortran grows fourfold in one direction. Linear growth gives 4."""

import tempfile
from pathlib import Path

import shapes
from threading_cost import build_cpu

from fortran import nesting
from support import write


def else_ifs(count):
    return {"s.f90": nesting.else_ifs(count)}


def terms(count):
    return {"s.f90": nesting.terms(count)}


SHAPES = (
    ("statements in one loop", shapes.statements_in_one_loop, 500, "cpu-openmp"),
    ("modules used with no `only`", shapes.modules_used_without_only, 75, "cpu-openmp"),
    ("inner loops in one nest", shapes.inner_loops_in_one_nest, 100, "gpu-openacc"),
    ("branches of `else if`", else_ifs, 500, "cpu-openmp"),
    ("terms of a sum", terms, 1000, "cpu-openmp"),
)


def _cpu(shape, size, site):
    with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
        write(Path(name, "src"), shape(size))
        return build_cpu(Path(name), site)


def measure():
    rows = ["CPU time of four times the size, over that of the size, without the start-up"]
    for title, shape, size, site in SHAPES:
        start, small, large = (_cpu(shape, each, site) for each in (2, size, 4 * size))
        growth = (large - start) / (small - start)
        rows.append(f"  {title}, {size} and {4 * size}, {site}: {growth:.1f} ({small:.1f} and {large:.1f} CPU s)")
    return rows
