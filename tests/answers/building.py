"""Building a case, plainly or under a site."""

import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

from hints.driving import WORST_ORDER
from offload import devices
from support import ROOT, need, psybuild, run, write

COMPILERS = {
    "gfortran": "gfortran",
    "gfortran-current": ROOT / ".venv-gfortran/bin/gfortran",
    "flang": "flang-22",
}


@cache
def _preloads():
    directory = tempfile.TemporaryDirectory(prefix="psybuild-preloads-")
    for source in (WORST_ORDER, Path(__file__).with_name("regions.c")):
        run(need("gcc"), "-shared", "-fPIC", source, "-o", f"{source.stem}.so", cwd=directory.name)
    return directory


def preload(name):
    return f"{_preloads().name}/{name}.so"


def device_directory():
    return devices._support().name


def fortran_in(directory, pattern):
    return [path for path in sorted(directory.glob(pattern)) if path.suffix.lower() in (".f", ".f90")]


def device_flags(target):
    """What a user adds to reach the test device: flags to compile with, and words to link with."""
    if not target.on_device:
        return [], []
    if target.compiler == "flang":
        need("clang-linker-wrapper-22")
        need("llvm-offload-binary-22")
        flags = ["-fopenmp", "-fopenmp-version=52", "-fopenmp-targets=x86_64-pc-linux-gnu"]
        return flags, ["-Xoffload-linker", f"{device_directory()}/x86_device.o"]
    return [], [f"{device_directory()}/gnu_device.o", f"-Wl,-T,{devices.HERE / 'gnu_device.ld'}", "-lgomp"]


class Builder:
    """Builds one case with one compiler, in a directory of its own."""

    def __init__(self, case, compiler, work):
        self.case, self.work = case, Path(work)
        self.driver = need(COMPILERS[compiler])
        self.environment = {}
        if case.ranks:
            self.environment = {"OMPI_FC": self.driver}
            self.driver = need("mpif90")
        shutil.copytree(case.folder / "src", self.work / "src")
        self.sources = fortran_in(self.work / "src", "**/*")

    def plain(self):
        return self._build("plain", {}, self.case.flags.split(), [])

    def under(self, target, edit=None):
        """The directory of the site's build. `edit` changes the text of each file that psybuild writes."""
        out = self.annotate(target.site)
        flags = json.loads((out / "psybuild.json").read_text())["flags"]
        compile_flags, link = device_flags(target)
        written = {}
        for source in self.sources:
            stem = source.relative_to(self.work / "src").with_suffix("")
            for path in fortran_in(out, f"{stem}.*"):
                written[source] = path
                if edit:
                    path.write_text(edit(path.read_text()))
        return self._build(target.site, written, [*flags, *compile_flags], link)

    def annotate(self, site):
        out = self.work / f"out-{site}"
        if (self.case.folder / "site").exists():
            own = shutil.copytree(self.case.folder / "site", self.work / f"site-{site}", dirs_exist_ok=True)
            for path in own.rglob("*.yaml"):
                path.write_text(path.read_text().replace("$SITE", site))
            settings = (own / "site.yaml").read_text() if (own / "site.yaml").exists() else ""
            write(own, {"site.yaml": f"extends: {site}\n{settings}"})
            site = own
        options = ["--site", site, "--out", out, "--fc", self.driver, f"--fflags={self.case.flags}", "-j", 1]
        self.said = psybuild("build", "--source", "src", *options, cwd=self.work, env=self.environment, timeout=300)
        return out

    def _build(self, name, written, flags, link):
        place = self.work / name
        place.mkdir()
        options = {"cwd": place, "env": self.environment, "timeout": 300}
        objects = []
        for source in sorted(self.case.folder.glob("*.c")):
            objects.append(f"{source.name}.o")
            run(need("gcc"), "-O2", "-fPIC", "-c", source, "-o", objects[-1], **options)
        libraries = fortran_in(self.case.folder, "*")
        for source in devices.in_order([*libraries, *self.sources]):
            own = self.case.flags.split() if source in libraries else flags
            objects.append(f"{len(objects)}-{source.stem}.o")
            quiet = [] if "-Werror" in self.case.flags else ["-w"]
            words = [*quiet, f"-I{self.work / 'src'}", "-c", written.get(source, source), "-o", objects[-1]]
            run(self.driver, *own, *words, **options)
        run(self.driver, *flags, *objects, *link, *self.case.link.split(), "-o", "model", **options)
        return place
