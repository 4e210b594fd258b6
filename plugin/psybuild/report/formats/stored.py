"""The report as JSON, and back."""

import json
from collections.abc import Iterable

from psybuild import files
from psybuild.errors import UsageError
from psybuild.records import codec
from psybuild.report.formats.migration import migrated
from psybuild.report.model import FORMAT, File, Report

_encode = json.JSONEncoder(default=vars).encode


def dumps(report: Report) -> str:
    """The report as JSON, with a line for each loop so that a committed baseline diffs well."""
    about = "".join(f" {_encode(key)}: {_encode(value)},\n" for key, value in vars(report).items() if key != "files")
    return f'{{\n{about} "files": {_lines(map(_file, report.files), " ")}\n}}'


def _file(file: File) -> str:
    about = _encode({key: value for key, value in vars(file).items() if key != "loops"})
    return f'{about[:-1]}, "loops": {_lines(map(_encode, file.loops), "  ")}}}'


def _lines(items: Iterable[str], indent: str) -> str:
    joined = f",\n{indent} ".join(items)
    return f"[\n{indent} {joined}\n{indent}]" if joined else "[]"


def load(path: str) -> Report:
    advice = "make one with psybuild report --format json"
    try:
        parsed = json.loads(files.read(path))
        if not isinstance(parsed, dict) or not {"format", "tool", "files"} <= parsed.keys():
            raise UsageError(f"this is not a report; {advice}", path)
        if parsed["format"] != FORMAT:
            raise UsageError(f"this report has format {parsed['format']}, and this psybuild reads {FORMAT}", path)
        return migrated(codec.convert(Report, parsed))
    except OSError as error:
        raise UsageError(f"cannot read the report: {error.strerror}", path) from None
    except json.JSONDecodeError as error:
        raise UsageError(
            f"the report is truncated or is not JSON ({error.msg}); {advice}", path, error.lineno
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the report is damaged ({error}); {advice}", path) from None
