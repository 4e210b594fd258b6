"""The map from preprocessed lines back to the files that the user wrote."""

from bisect import bisect_right
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Origins:
    """Runs of consecutive lines, each as (first preprocessed line, file, first line there)."""

    runs: tuple[tuple[int, str, int], ...] = ()

    def place(self, line: int) -> Place | None:
        index = bisect_right(self.runs, line, key=lambda run: run[0])
        if index == 0:
            return None
        start, file, first = self.runs[index - 1]
        return Place(file, first + line - start)
