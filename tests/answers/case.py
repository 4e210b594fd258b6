"""A folder that holds a program and its settings, which README.md lists."""

from dataclasses import dataclass
from pathlib import Path

import yaml

CASES = Path(__file__).with_name("cases")


@dataclass(frozen=True)
class Target:
    site: str
    compiler: str

    def __str__(self):
        return f"{self.site}-{self.compiler}"

    @property
    def on_device(self):
        return self.site.startswith("gpu-")


@dataclass(frozen=True)
class Case:
    folder: Path
    under: tuple[str, ...] = ("cpu-openmp gfortran",)
    flags: str = "-O2"
    link: str = ""
    ranks: int = 0
    stack: int = 8192
    status: int = 0
    worst_order: bool = True
    reference: str = "plain"
    parallel: int = 0
    processor: str = ""
    refusal: str = ""

    @classmethod
    def load(cls, folder):
        settings = yaml.safe_load((folder / "case.yaml").read_text())
        return cls(folder.resolve(), **(settings or {}))

    @property
    def targets(self):
        return [Target(*pair.split()) for pair in self.under]

    @property
    def input(self):
        path = self.folder / "input"
        return path.read_text() if path.exists() else ""
