"""The `psyclone` command's arguments, as far as the cache must understand them."""

import os
from dataclasses import dataclass

from psybuild.files import absolute

OUTPUTS = ("-o", "-oalg", "-opsy")
_PATHS = (*OUTPUTS, "-okern", "-s", "-c", "-d", "-I")
_LONG = {"--script": "-s", "--config": "-c", "--directory": "-d", "--include": "-I", "--psykal-dsl": "-api"}
_VALUED = {*_PATHS, "-api", "-l", "--limit", "-p", "--profile", "--frontend", "--config-opts", "--script-kwargs"}
_VALUED |= {"--log-level", "--modman-file-ignore"}
_FLAGS = {"-dm", "--dist_mem", "-nodm", "--no_dist_mem", "--free-form", "--fixed-form"}
_FLAGS |= {"--keep-comments", "--keep-directives", "--keep-conditional-openmp-statements"}


@dataclass(frozen=True)
class Call:
    input: str
    options: tuple[tuple[str, str | None], ...]  # in order, under their short names

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names and value is not None]

    def value(self, *names: str) -> str | None:
        return next(reversed(self.values(*names)), None)

    def without(self, *names: str) -> "Call":
        return Call(self.input, tuple(option for option in self.options if option[0] not in names))

    def words(self, changed: dict[str, str]) -> list[str]:
        pairs = ((name, changed.get(name, value)) for name, value in self.options)
        return [*(word for pair in pairs for word in pair if word is not None), self.input]

    def paths(self) -> dict[str, str]:
        return {value: absolute(value) for value in self.values(*_PATHS)}


def understand(arguments: list[str]) -> Call | None:
    """Parse `psyclone` arguments. None means leave the call to `psyclone`: help, a mistake or an unknown option."""
    inputs = []
    options = []
    words = iter(arguments)
    for word in words:
        name, equals, joined = word.partition("=")
        if word[:2] in ("-I", "-d") and word[2:3] not in ("", "=") and not word.startswith("-dm"):
            name = word[:2]
            equals = "="
            joined = word[2:]
        name = _LONG.get(name, name)
        value: str | None = None
        if not word.startswith("-"):
            inputs.append(word)
            continue
        if name in _VALUED:
            value = joined if equals else next(words, "-")
            if value.startswith("-"):
                return None
        elif word not in _FLAGS and not word.startswith("--backend-"):
            return None
        options.append((name, value))
    return Call(inputs[0], tuple(options)) if len(inputs) == 1 and os.path.isfile(inputs[0]) else None
