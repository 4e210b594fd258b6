"""Building a few files under cpu-openmp, and running them beside the original."""

import json
import re
from graphlib import TopologicalSorter
from pathlib import Path

from hints.driving import Built, build
from psybuild.fortran.parsing.global_names import global_names_of
from support import need, psybuild, run

THREADS = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}


class Model(Built):
    """`sources` go in src/. `rules` are added to those of cpu-openmp."""

    def __init__(self, directory, sources, *options, rules=None, **keywords):
        super().__init__(directory / "out")
        self.directory, tree = directory, {f"src/{name}": text for name, text in sources.items()}
        if rules is not None:
            tree |= {
                "site/site.yaml": "extends: cpu-openmp",
                "site/transmute/global.yaml": f"- include: cpu-openmp\n{rules}",
            }
        done = build(directory, tree, *options, site="cpu-openmp" if rules is None else "site", **keywords)
        self.said = done.stdout + done.stderr
        files = json.loads((self.out / "psybuild.json").read_text())["files"]
        self.outputs = {directory / "src" / each["source"]: self.out / each["outputs"][0] for each in files}

    def prints(self, *flags, fc="gfortran"):
        return self._run(self.outputs.values(), fc, ("-fopenmp", *flags))

    def prints_as_written(self, *flags, fc="gfortran"):
        return self._run(self.outputs, fc, flags)

    def _run(self, paths, fc, flags):
        outlines = {path: global_names_of(path.read_text("latin-1"), path.suffix.lower() == ".f") for path in paths}
        homes = {name: path for path, each in outlines.items() for name in each.modules}
        needs = {
            path: {homes.get(x, path) for x in each.uses + each.extends} - {path} for path, each in outlines.items()
        }
        is_program = any(
            global_names_of(x.read_text("latin-1"), x.suffix == ".f").programs for x in self.outputs.values()
        )
        ordered = TopologicalSorter(needs).static_order()
        done = run(need(fc), *flags, *ordered, *(["-o", "model"] if is_program else ["-c"]), cwd=self.directory)
        self.compiler_said = done.stderr
        return run("./model", cwd=self.directory, env=THREADS, timeout=60).stdout if is_program else ""

    def only_adds(self):
        """Whether each source comes back when lines that a serial compiler takes for comments are left out."""
        for source, output in self.outputs.items():
            written = iter(source.read_bytes().splitlines())
            wanted = next(written, None)
            for line in output.read_bytes().splitlines():
                if line == wanted:
                    wanted = next(written, None)
                elif not re.match(rb" *!\$", line):
                    return False
            if wanted is not None:
                return False
        return True

    def loops(self):
        """Of the report, by the first line of each."""
        report = json.loads(psybuild("report", self.out, "--format", "json").stdout)
        return {
            f"{loop['place']['file']}:{loop['place']['line']}": loop
            for file in report["files"]
            for loop in file["loops"]
        }


def sample(kind, name):
    return {path.name: path.read_bytes() for path in Path(__file__).with_name(kind).glob(f"{name}/*")}


def samples(kind):
    return sorted(path.name for path in Path(__file__).with_name(kind).iterdir())


def routine(name, body, declarations=""):
    """Statements are separated by ';'. The body starts on line 6."""
    lines = "\n".join(each.strip() for each in body.split(";"))
    return f"""subroutine {name}(n, a, b, x, map, s)
implicit none
integer :: n, map(n), i, j, k
real :: a(n, n), b(n, n), x(n), s, t
{declarations}
{lines}
end subroutine
"""
