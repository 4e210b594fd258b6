"""Takes the directives off a construct, and off all that it holds."""

from psybuild.transform.edit import Edit
from psybuild.transform.placement import Placed
from psybuild.transform.source import Source


def remove_directives(source: Source, placed: Placed) -> Edit:
    edit = Edit(source)
    for line in placed.lines:
        if line.directive:
            edit.remove(line)
    return edit
