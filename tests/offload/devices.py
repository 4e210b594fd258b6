"""Building a model with a GPU site, and running it on a device that has memory of its own.

`flang` is LLVM's x86-64 device. `acc` and `omp` are gfortran with the plugin in gnu_device.c.
"""

import json
import re
import tempfile
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from psybuild.fortran.parsing.global_names import global_names_of
from support import need, psybuild, run, write

HERE = Path(__file__).parent
SITES = {"flang": "gpu-openmp", "omp": "gpu-openmp", "acc": "gpu-openacc"}
DEVICES = tuple(SITES)
LLVM = "/usr/lib/llvm-22/lib"


@cache
def _support():
    directory = tempfile.TemporaryDirectory(prefix="psybuild-devices-")
    gcc, gnu = need("gcc"), HERE / "gnu_device.c"
    run(gcc, "-shared", "-fPIC", gnu, "-o", "libgomp-plugin-nvptx.so.1", cwd=directory.name)
    run(gcc, "-c", "-DREGISTER", gnu, HERE / "x86_device.c", "-fPIC", cwd=directory.name)
    return directory


def compiler_for(device):
    return need("flang-22" if device == "flang" else "gfortran")


def _flags(device):
    support = _support().name
    if device == "flang":
        need("clang-linker-wrapper-22")
        need("llvm-offload-binary-22")
        target = ["-fopenmp-version=52", "-fopenmp-targets=x86_64-pc-linux-gnu"]
        return ["-fopenmp", *target, "-Xoffload-linker", f"{support}/x86_device.o"]
    flag = "-fopenacc" if device == "acc" else "-fopenmp"
    return [flag, "-fwrapv", "-fcheck=bounds", f"{support}/gnu_device.o", f"-Wl,-T,{HERE / 'gnu_device.ld'}"]


@dataclass
class Run:
    answers: list[str]  # the words that it printed
    copies: list[tuple[str, int]]  # "to" or "from" the device, and the bytes

    def large(self, size=1000):
        """How many copies of at least so many bytes go to the device, and how many come from it."""
        return tuple(sum(way == each and count >= size for way, count in self.copies) for each in ("to", "from"))


def in_order(paths):
    outlines = {path: global_names_of(path.read_text("latin-1"), path.suffix == ".f") for path in sorted(paths)}
    homes = {module: path for path, outline in outlines.items() for module in outline.modules}
    needs = {path: {homes[x] for x in each.uses if x in homes} - {path} for path, each in outlines.items()}
    return list(TopologicalSorter(needs).static_order())


class Model:
    """src/ is built by psybuild. outside/ is compiled with it, and stands for what psybuild never sees."""

    def __init__(self, directory, tree):
        self.directory = Path(directory)
        write(self.directory, tree)

    def _link(self, name, compiler, flags, roots):
        place = self.directory / f"run-{name}"
        place.mkdir(exist_ok=True)
        found = (path for root in roots for path in (self.directory / root).rglob("*.[fF]*") if path.suffix != ".json")
        sources = {path.stem: path for path in found if path.suffix.lower() in (".f", ".f90")}
        folders = [f"-I{each}" for each in {path.parent for path in (self.directory / "src").rglob("*.h")}]
        run(compiler, "-w", *folders, *in_order(sources.values()), *flags, "-o", "model", cwd=place)
        return place

    def serial(self, *arguments, env=None):
        place = self.directory / "run-serial"
        if not (place / "model").exists():
            self._link("serial", need("gfortran"), ["-fwrapv", "-fcheck=bounds"], ("src", "outside"))
        return run("./model", *arguments, cwd=place, env=env).stdout.split()

    def annotate(self, device, hints="", *options, **keywords):
        site = {
            "site.yaml": f"extends: {SITES[device]}",
            "transmute/global.yaml": f"- include: {SITES[device]}\n{hints}",
        }
        write(self.directory / f"site-{device}", site)
        words = [
            "--source",
            "src",
            "--site",
            f"./site-{device}",
            "--out",
            device,
            "--fc",
            compiler_for(device),
            "-j",
            1,
        ]
        return psybuild("build", *words, "--verify=error", *options, cwd=self.directory, **keywords)

    def build(self, device, hints="", *options):
        self.said = self.annotate(device, hints, *options)
        self.link(device)
        return self

    def link(self, device):
        self._link(device, compiler_for(device), _flags(device), ("src", "outside", device))

    def run(self, device, *arguments, env=None):
        place = self.directory / f"run-{device}"
        settings = {"OMP_TARGET_OFFLOAD": "mandatory", "LIBOMPTARGET_INFO": "32", "DEVICE_LOG": "copies", **(env or {})}
        settings |= {"LD_LIBRARY_PATH": LLVM if device == "flang" else _support().name, "OMP_NUM_THREADS": "1"}
        write(place, {"copies": ""})
        done = run("./model", *arguments, cwd=place, env=settings, timeout=60)
        logged = re.findall(r"Copying data from (\w+).*?Size=(\d+)", done.stderr)
        copies = [("to" if origin == "host" else "from", int(size)) for origin, size in logged]
        copies += [(way, int(size)) for way, size in map(str.split, (place / "copies").read_text().splitlines())]
        return Run(done.stdout.split(), copies)

    def text(self, device, name):
        return next((self.directory / device).rglob(f"{name}.f*")).read_text()

    def record(self, device, name):
        return json.loads(next((self.directory / device).rglob(f"{name}.opt.json")).read_text())

    def records(self, device):
        return [json.loads(path.read_text()) for path in sorted((self.directory / device).rglob("*.opt.json"))]
