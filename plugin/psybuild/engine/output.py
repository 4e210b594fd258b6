"""What a script prints and logs."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from psybuild.engine.hooks import journal
from psybuild.records.record import Message

MAX_CHARACTERS = 1_000_000
_MAX_MESSAGES = 10_000
_LEVELS = ("debug", "info", "warning", "error", "critical")


@contextmanager
def redirected(stdout: str, stderr: str) -> Iterator[None]:
    """Redirect stdout and stderr to files. This is done by descriptor, so it catches subprocesses too."""
    saved = [os.dup(1), os.dup(2)]
    for descriptor, path in enumerate((stdout, stderr), 1):
        with open(path, "wb") as file:
            os.dup2(file.fileno(), descriptor)
    # Not the parent's streams: what the record holds must not depend on its locale.
    streams = [open(each, "w", encoding="utf-8", errors="backslashreplace", closefd=False) for each in (1, 2)]  # noqa: SIM115
    sys.stdout, sys.stderr = streams
    try:
        yield
    finally:
        for descriptor, (stream, original) in enumerate(zip(streams, saved, strict=True), 1):
            with suppress(OSError, ValueError):
                stream.flush()
            os.dup2(original, descriptor)


def collect_logging() -> list[Message]:
    """Keep what the script logs, at any level, and PSyclone's warnings, though logging is off by default."""
    messages: list[Message] = []

    def collecting(level: str) -> Any:
        original = getattr(logging.Logger, level)

        def method(logger: Any, *arguments: Any, **options: Any) -> None:
            caller = sys._getframe(1)
            while caller.f_globals.get("__name__") == "logging" and caller.f_back:
                caller = caller.f_back
            name = logging.getLevelName(arguments[0]).lower() if level == "log" else level
            wanted = journal.is_user_code(caller) or (name == "warning" and logger.name.startswith("psyclone"))
            if wanted and arguments and len(messages) < _MAX_MESSAGES:
                text, *values = arguments[level == "log" :]
                with suppress(Exception):
                    text = logging.LogRecord("", 0, "", 0, text, tuple(values), None).getMessage()
                    messages.append(Message(name, plain(text), journal.script_place()))
            original(logger, *arguments, **{**options, "stacklevel": options.get("stacklevel", 1) + 1})

        return method

    for level in (*_LEVELS, "log"):
        setattr(logging.Logger, level, collecting(level))
    return messages


def plain(text: str) -> str:
    """The text cut to the limit, without the colours and addresses that would make a record differ from run to run."""
    text = re.sub(r"\x1b\[[\d;]*m| at 0x[0-9a-f]+", "", text)
    return text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS] + "\n[cut at the limit]\n"
