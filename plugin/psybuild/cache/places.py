"""Paths that mean the same in another checkout, such as `{site}/transmute/global.py`."""

import os
import sys

from psybuild.files import is_within


class Places:
    def __init__(self, roots: dict[str, str]) -> None:
        """`roots` maps names to absolute directories. The first one anchors paths that lie between the roots."""
        self.roots = {**roots, "prefix": sys.prefix}
        self._anchor = next(iter(roots))
        project = os.path.commonpath([path for name, path in roots.items() if name.startswith(("site", "source"))])
        self._project = None if project == "/" else project
        # A build directory may lie inside any other root, and a script may resolve the links in its own path.
        first = sorted(self.roots.items(), key=lambda root: root[0] != "out")
        self._spellings = first + [(name, os.path.realpath(path)) for name, path in first]

    def portable(self, path: str) -> str:
        """The path with its root replaced by a name such as `{site}`. `actual` is the inverse."""
        if not os.path.isabs(path):
            return path
        if "/../" in path + "/":
            head, _, tail = (path + "/").rpartition("/../")
            path = os.path.join(os.path.realpath(head + "/.."), tail)
        path = os.path.normpath(path)
        for name, root in self._spellings:
            if is_within(path, root) and root != "/":
                return f"{{{name}}}{path[len(root) :]}"
        return self._anchored(path) if self._project and is_within(path, self._project) else path

    def readings(self, path: str) -> list[str]:
        """The forms in which to watch a path: two if near the site, as it may be literal or come from `__file__`."""
        portable = self.portable(path)
        near = os.path.isabs(portable) and os.path.commonpath([portable, self.roots[self._anchor]]) != "/"
        return [portable, self._anchored(portable)] if near else [portable]

    def actual(self, portable: str) -> str:
        name, brace, rest = portable[1:].partition("}")
        if portable.startswith("{") and brace and name in self.roots:
            return os.path.normpath(self.roots[name] + rest) if ".." in rest else self.roots[name] + rest
        return portable

    def with_explicit_calls(self, text: str) -> list[str]:
        """The roots that a text names by their absolute paths, which ties a result to this checkout."""
        above = text.startswith("/") and is_within(self.roots[self._anchor], text)  # as $HOME may be
        if above or (self._project and self._project + "/" in text + "/"):
            return [name for name in self.roots if name not in ("out", "prefix")]
        return [name for name, root in self._spellings if root in text and name != "prefix" and root != "/"]

    def shorten(self, text: str) -> str:
        """Drop the roots from the paths in a text."""
        for _, root in sorted(self._spellings, key=lambda spelling: -len(spelling[1])):
            text = text.replace(root + "/", "") if root != "/" else text
        return text

    def _anchored(self, path: str) -> str:
        return f"{{{self._anchor}}}/{os.path.relpath(path, self.roots[self._anchor])}"
