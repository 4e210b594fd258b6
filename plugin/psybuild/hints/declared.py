"""Hint files that only state rules, and so can be followed on the text with no PSyclone."""

import ast
import builtins
from typing import NamedTuple

from psybuild import files
from psybuild.errors import PsybuildError
from psybuild.hints.plans import Plan
from psybuild.hints.rules import Rule
from psybuild.hints.yaml_file import read_plan
from psybuild.script import Context

NEED_PSYCLONE = ("inline",)
_PLAIN_BUILTINS = ("__import__", "dict", "enumerate", "len", "list", "range", "set", "sorted", "str", "tuple", "zip")
_MAY_DO_ANYTHING = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.While, ast.Try, ast.With)


class Declared(NamedTuple):
    rules: tuple[Rule, ...]  # those that hold in this build
    files: tuple[str, ...]  # that were read


def declared_rules(path: str, context: Context) -> Declared | None:
    """None for a script that PSyclone must run, or that has a mistake to report."""
    try:
        # A step stands in unread, as importing it would run the site's code.
        plan = read_plan(path, lambda node: repr) if path.endswith(".yaml") else _from_python(path)
        if not isinstance(plan, Plan) or len(plan.rules) < len(plan.steps):
            return None
        plan.check("transmute")
    except (PsybuildError, OSError):
        return None
    rules = tuple(rule for rule in plan.rules if rule.applies(context))
    if any(hint.kind in NEED_PSYCLONE for rule in rules for hint in rule.hints):
        return None
    return Declared(rules, tuple(sorted({path, *(rule.place.file for rule in plan.rules)})))


def _from_python(path: str) -> object:
    """It is run here only if it can reach nothing but the hints, so that there is nothing to watch."""
    text = files.read(path)
    if b"hints" not in text:
        return None
    try:
        tree = ast.parse(text, path)
        if not all(map(_is_plain, ast.walk(tree))):
            return None
        names = {"__builtins__": {name: getattr(builtins, name) for name in _PLAIN_BUILTINS}, "__name__": "script"}
        exec(compile(tree, path, "exec"), names)
    except Exception:  # PSyclone's run of it says what is wrong
        return None
    return names.get("trans")


def _is_plain(node: ast.AST) -> bool:
    if isinstance(node, ast.Import):
        return all(each.name == "psybuild.hints" and each.asname for each in node.names)
    if isinstance(node, ast.ImportFrom):
        return node.module == "psybuild.hints" or (node.module, [x.name for x in node.names]) == ("psybuild", ["hints"])
    name = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
    return not (isinstance(node, _MAY_DO_ANYTHING) or name.startswith("_") or name == "load")
