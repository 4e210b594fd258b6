"""Reads YAML hint files. Values are converted here and passed to the Python hint functions, so both forms agree."""

import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from psybuild import files, yaml_nodes
from psybuild.errors import UsageError, did_you_mean
from psybuild.hints import conditions, scopes, vocabulary
from psybuild.hints.kinds import KINDS, Hint
from psybuild.hints.places import advice, written_at
from psybuild.hints.plans import Function, Plan, plan
from psybuild.hints.python_file import stated_plan
from psybuild.hints.rules import Rule, at
from psybuild.yaml_nodes import Node

_SCOPES = ("loops", "routines", *scopes.PSYKAL_SCOPES)
_NUMBERS = ("n", "queues", "size", "sizes", "depth", "position")
_MAX_FILES = 200
_FLAGS = ("innermost", "reproducible")


def load(path: str | os.PathLike[str]) -> Plan:
    """The plan in a YAML hint file."""
    return read_plan(os.path.abspath(path), _function)


def read_plan(
    path: str, function: Callable[[Node], Function], including: tuple[str, ...] = (), read: list[str] | None = None
) -> Plan:
    """The plan in a YAML hint file, with its includes.

    `function` resolves a `step` to its Python function. `read` lists the files read so far, which are limited because
    includes may double at each level.
    """
    read = [] if read is None else read
    read.append(path)
    if len(read) > _MAX_FILES:
        raise UsageError(f"includes more than the limit of {_MAX_FILES} hint files, counting repeats", read[0])
    document = yaml_nodes.read(path)
    if document and not isinstance(document.value, list):
        raise document.error("a hint file must be a list of rules, each of which starts with '- at:'")
    steps: list[Rule | Function] = []
    for node in document.items("a hint file") if document else ():
        keys = node.mapping(
            "a rule", ("at", "hints", "when", "unless", "required", "optional", "skip", "step", "include")
        )
        if "step" in keys:
            steps.append(function(node.mapping("a step", ("step",))["step"]))
        elif "include" in keys:
            named = node.mapping("an include", ("include",))["include"]
            steps.append(_included_plan(named, function, (*including, path), read))
        else:
            steps.append(_rule(node, keys))
    return plan(*steps)


def _included_plan(
    node: Node, function: Callable[[Node], Function], including: tuple[str, ...], read: list[str]
) -> Plan:
    """The plan that an `include` names. The rules of a `global` or `local` script, for many files, become optional."""
    path = _included(node, including)
    found = stated_plan(path) if path.endswith(".py") else read_plan(path, function, including, read)
    if found is None:
        raise node.error(f"'{node.value}' cannot be included, as it does more than state hints")
    if os.path.basename(path).rpartition(".")[0] not in ("global", "local"):
        return found
    return Plan(tuple(replace(each, optional=True) if isinstance(each, Rule) else each for each in found.steps))


def _included(node: Node, including: tuple[str, ...]) -> str:
    """The path that an `include` names: a file relative to this one, or a ready-made site's rules.

    A site's rules are those for plain Fortran, unless `/psykal` follows its name.
    """
    name = node.text("include")
    shipped = files.shipped("site-configs")
    if name.endswith((".yaml", ".py")):
        path = os.path.join(os.path.dirname(node.file), name)
    elif name.endswith("/psykal"):
        path = f"{shipped}/{name}/global.yaml"
    else:
        path = f"{shipped}/{name}/transmute/global.yaml"
    if not os.path.isfile(path):
        advice = did_you_mean(name, os.listdir(shipped))
        raise node.error(
            f"include names '{name}', which is no .yaml file beside this one and no ready-made site{advice}"
        )
    if any(os.path.samefile(path, each) for each in including):
        raise node.error(f"'{name}' includes itself")
    return files.absolute(path)


def _rule(node: Node, keys: dict[str, Node]) -> Rule:
    for key in ("at", "hints"):
        if key not in keys:
            raise node.error(f"this rule has no '{key}'")
    scope = _scope(keys["at"], "at")
    hints = [_hint(each) for each in keys["hints"].items("hints")]
    options: dict[str, Any] = {key: _condition(keys[key], key) for key in ("when", "unless") if key in keys}
    if "skip" in keys:
        options["skip"] = _scope(keys["skip"], "skip")
    options |= {key: keys[key].boolean(key) for key in ("required", "optional") if key in keys}
    with written_at(node.file, node.line):
        return at(scope, hints, **options)


def _entries(node: Node, what: str) -> dict[str, Node]:
    """The node as a mapping. A bare word stands for a key with no value."""
    if isinstance(node.value, str):
        return {node.value: Node(None, node.file, node.line, node.line)}
    return node.mapping(what)


def _scope(node: Node, what: str) -> scopes.Scope:
    entries = dict(_entries(node, what))
    kinds = [key for key in entries if key in _SCOPES]
    if not kinds:
        near = next(filter(None, (did_you_mean(key, _SCOPES) for key in entries)), "")
        raise node.error(f"{what} needs a scope, one of {', '.join(_SCOPES)}{near}")
    if len(kinds) > 1:
        raise node.error(f"{what} takes one scope, not {' and '.join(kinds)}; 'routine' or 'invoke' narrows a scope")
    made: scopes.Scope = _call(getattr(scopes, kinds[0]), entries.pop(kinds[0]), entries)
    return made


def _hint(node: Node) -> Hint:
    entries = _entries(node, "a hint")
    if len(entries) != 1:
        raise node.error("each hint needs a list entry of its own, with its options indented beneath it")
    ((kind, value),) = entries.items()
    if kind not in KINDS:
        raise node.error(f"unknown hint '{kind}'{advice(kind, KINDS, 'hints')}")
    nothing = Node(None, value.file, value.line, value.key_line)
    arguments = (nothing, value.value) if isinstance(value.value, dict) else (value, {})
    made: Hint = _call(getattr(vocabulary, kind), *arguments)
    return made


def _condition(node: Node, what: str) -> list[conditions.Condition]:
    keys = dict(node.mapping(what, ("compiler", "version", "site")))
    made = [_call(conditions.site, keys.pop("site"), {})] if "site" in keys else []
    if "compiler" in keys:
        made.append(_call(conditions.compiler, keys.pop("compiler"), keys))
    elif keys or not made:
        raise node.error("a version needs its compiler" if keys else f"{what} needs a compiler or a site")
    return made


def _call(function: Callable[..., Any], first: Node, options: dict[str, Node]) -> Any:
    parameters = list(inspect.signature(function).parameters)
    for key, node in options.items():
        if key not in parameters:
            message = f"{function.__name__} has no option '{key}'{advice(key, parameters, 'options')}"
            raise UsageError(message, node.file, node.key_line)
        if node.value is None:
            raise UsageError(f"{key} needs a value", node.file, node.key_line)
    keywords = {key: _value(node, key) for key, node in options.items()}
    arguments = [] if first.value is None else [_value(first, next(iter(parameters), function.__name__))]
    try:
        with written_at(first.file, first.key_line):
            return function(*arguments, **keywords)
    except UsageError as error:
        # If the message names an option, report the error on that option's line.
        named = [node.line for key, node in options.items() if re.search(rf"\b{key}\b", error.message)]
        line = error.line
        if named:
            line = named[0]
        elif options and not arguments:
            line = next(iter(options.values())).line
        raise UsageError(error.message, error.file, line) from None


def _value(node: Node, parameter: str) -> object:
    if parameter in _FLAGS:
        return node.boolean(parameter)
    words: list[object] = [
        int(word) if parameter in _NUMBERS and re.fullmatch(r"-?[0-9]{1,18}", word) else word
        for word in node.texts(parameter)
    ]
    return words if isinstance(node.value, list) else words[0]


def _function(node: Node) -> Function:
    """Import a step's `module.function`, from beside the hint file or from the site's python_path."""
    module, _, name = node.text("step").rpartition(".")
    if not all(part.isidentifier() for part in (*module.split("."), name)):
        raise node.error(f"step must name a Python function as module.function, not '{node.value}'")
    sys.path.insert(0, directory := os.path.dirname(node.file))
    try:
        found = vars(importlib.import_module(module))
    except ImportError as error:
        raise node.error(f"cannot import the module of this step: {error}") from None
    finally:
        sys.path.remove(directory)
    functions: dict[str, Function] = {key: value for key, value in found.items() if callable(value)}
    if name not in functions:
        raise node.error(f"{module} has no function '{name}'{did_you_mean(name, functions)}")
    return functions[name]
