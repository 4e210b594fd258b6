"""File and path helpers, including atomic writes, so that no reader sees a half-written file."""

import os
from contextlib import suppress


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def write_atomically(path: str | os.PathLike[str], data: bytes, scratch: str | None = None) -> None:
    """Write a temporary file and rename it to `path`.

    The temporary file goes in `scratch`, if given: a directory on the same file system that is cleaned after a crash.
    """
    directory = os.path.dirname(os.path.abspath(path))
    os.makedirs(directory, exist_ok=True)
    temporary = os.path.join(scratch or directory, f".{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        os.replace(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError):
            error.filename = os.fspath(path)
        raise


def write_if_changed(path: str | os.PathLike[str], data: bytes, scratch: str | None = None) -> bool:
    """Write the file only if its content differs, to avoid a recompile. Return whether it was written."""
    with suppress(OSError):
        if read(os.fspath(path)) == data:
            return False
    write_atomically(path, data, scratch)
    return True


def absolute(path: str, directory: str = "") -> str:
    """The normalised absolute path. Unlike `os.path.abspath`, it is right when `..` follows a symbolic link."""
    joined = os.path.join(directory, path)
    tidy = os.path.abspath(joined)
    if ".." not in joined or os.path.realpath(tidy) == os.path.realpath(joined):
        return tidy
    head, _, tail = f"{joined}/".rpartition("/../")
    return os.path.normpath(f"{os.path.realpath(f'{head}/..')}/{tail}")


def shown(path: str) -> str:
    """A path as messages give it: relative when it lies under the working directory."""
    return os.path.relpath(path) if os.path.isabs(path) and is_within(path, os.getcwd()) else path


def is_within(path: str, directory: str) -> bool:
    """Whether `path` is `directory` or lies under it. Both must be absolute and normalised."""
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def shipped(name: str) -> str:
    """A directory that comes with psybuild: in the wheel, or beside the package in an editable install."""
    package = os.path.dirname(os.path.abspath(__file__))
    inside = os.path.join(package, name)
    return inside if os.path.isdir(inside) else os.path.normpath(os.path.join(package, "../..", name))
