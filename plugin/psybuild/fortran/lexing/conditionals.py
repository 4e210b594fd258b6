"""The `#if` branches of a text that is not preprocessed.

Two branches may each open the loop or the routine that one `end` closes, so they cannot be read one after the other.
"""

from collections.abc import Iterator

from psybuild.fortran.lexing.source import Line

Branch = tuple[int, int]  # the line numbers of an #if, and of the #if, #elif or #else that opens one of its branches
Path = tuple[Branch, ...]  # the branches that a line is in, outermost first


def configurations(lines: list[Line]) -> Iterator[list[Line]]:
    """Versions of the text that each take one branch of every #if, until all the lines have been given.

    The first version takes the last branches.
    """
    paths = list(_paths(lines))
    last_first = list(dict.fromkeys(reversed(paths)))
    unseen = last_first
    while unseen:
        taken = _compatible([*unseen, *last_first])
        yield [line for line, path in zip(lines, paths, strict=True) if path in taken]
        unseen = [path for path in unseen if path not in taken]


def _paths(lines: list[Line]) -> Iterator[Path]:
    path: Path = ()
    for line in lines:
        if line.text.startswith("#if"):
            path = (*path, (line.number, line.number))
        elif line.text.startswith("#el") and path:
            conditional, _ = path[-1]
            path = (*path[:-1], (conditional, line.number))
        elif line.text.startswith("#endif"):
            path = path[:-1]
        yield path


def _compatible(paths: list[Path]) -> set[Path]:
    """Take each path in turn, unless an earlier one has taken another branch of one of its conditionals."""
    chosen: dict[int, int] = {}
    taken = set()
    for path in paths:
        if all(chosen.get(conditional, branch) == branch for conditional, branch in path):
            chosen.update(path)
            taken.add(path)
    return taken
