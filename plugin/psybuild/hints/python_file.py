"""Hint files in Python that do nothing but state rules."""

import ast
import builtins

from psybuild import files
from psybuild.hints.plans import Plan

_PLAIN_BUILTINS = ("__import__", "dict", "enumerate", "len", "list", "range", "set", "sorted", "str", "tuple", "zip")
_MAY_DO_ANYTHING = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.While, ast.Try, ast.With)


def stated_plan(path: str) -> Plan | None:
    """The plan in a Python hint file, or None if the file does more than state hints.

    The file is executed only if it can reach nothing but `psybuild.hints`, so it has no dependencies to track.
    """
    text = files.read(path)
    if b"hints" not in text:
        return None
    try:
        tree = ast.parse(text, path)
        if not all(map(_is_plain, ast.walk(tree))):
            return None
        names = {"__builtins__": {name: getattr(builtins, name) for name in _PLAIN_BUILTINS}, "__name__": "script"}
        exec(compile(tree, path, "exec"), names)
    except Exception:  # PSyclone will run the script and report the error
        return None
    found = names.get("trans")
    return found if isinstance(found, Plan) else None


def _is_plain(node: ast.AST) -> bool:
    if isinstance(node, ast.Import):
        return all(each.name == "psybuild.hints" and each.asname for each in node.names)
    if isinstance(node, ast.ImportFrom):
        return node.module == "psybuild.hints" or (node.module, [x.name for x in node.names]) == ("psybuild", ["hints"])
    name = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
    return not (isinstance(node, _MAY_DO_ANYTHING) or name.startswith("_") or name == "load")
