"""Imports run one way, and the heavy ones stay where docs/architecture.md puts them."""

import ast
from graphlib import TopologicalSorter
from itertools import count

import pytest

from support import ROOT

PACKAGE = ROOT / "plugin/psybuild"
LAYERS = [
    {"__main__"},
    {"cli"},
    {"fronts"},
    {"search"},
    {"build"},
    {"annotate"},
    {"device"},
    {"reshaping"},
    {"threads"},
    {"policy"},
    {"engine", "verify", "report"},
    {"transform"},
    {"program"},
    {"sites", "toolchain", "cache"},
    {"source_maps"},
    {"fortran"},
    {"hints", "records", "script"},
    {"costs", "errors", "files", "recursion", "yaml_nodes", "__init__", "__version__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
APART = next(layer for layer in LAYERS if "verify" in layer)
HEAVY = {"psyclone": {"engine"}, "fparser": {"engine"}, "jinja2": {"report"}}
EXCEPTIONS = {("engine/lowering/", "verify")}  # it asks the verifier before it keeps a directive


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("part", sorted(DEPTH.keys() - {"__version__"}))
def test_imports_run_downwards(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    assert paths
    for path in paths:
        name = str(path.relative_to(PACKAGE))
        for top, other, *_ in ([*each, ""] for each in imports(path)):
            assert part in HEAVY.get(top, {part}), f"{name} imports {top}"
            excused = any(name.startswith(place) and other == allowed for place, allowed in EXCEPTIONS)
            if top == "psybuild" and other != part and not excused:
                assert DEPTH[other] >= DEPTH[part], f"{name} imports {other}"
                assert not {part, other} <= APART, f"{name} imports {other}"


def test_every_part_has_a_layer():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")} <= set(DEPTH)


def module_imports():
    """Each pair of a module and one that it imports, as paths of names. Imports in functions or for types count."""
    modules = {("psybuild", *path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    for module, path in modules.items():
        for names in map(tuple, imports(path)):
            meant = (names, (*names, "__init__"), names[:-1], (*names[:-1], "__init__"))
            if (target := next((each for each in meant if each in modules), module)) != module:
                yield module, target


def test_the_members_of_every_folder_import_each_other_without_a_cycle():
    order = TopologicalSorter()
    for module, target in module_imports():
        depth = next(n for n in count(1) if module[:n] != target[:n])
        order.add("/".join(module[:depth]), "/".join(target[:depth]))
    assert "psybuild/verify/model" in order.static_order()  # which raises, naming the members of a cycle
