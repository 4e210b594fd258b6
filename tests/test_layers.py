"""Imports run one way, and the heavy ones stay where docs/architecture.md puts them."""

import ast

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
    {"engine", "verify", "report"},
    {"program"},
    {"sites", "toolchain", "cache"},
    {"fortran"},
    {"hints", "records", "script"},
    {"errors", "files", "yaml_nodes", "__init__", "__version__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
APART = LAYERS[6]
HEAVY = {"psyclone": {"engine"}, "fparser": {"engine"}, "jinja2": {"report"}}
# A plan is `trans` under the bare psyclone command too, and asks the verifier before it keeps a directive.
EXCEPTIONS = {("hints/", "engine"), ("engine/lowering/", "verify")}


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
