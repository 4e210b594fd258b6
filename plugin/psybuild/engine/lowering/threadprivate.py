"""Serial code uses the first thread's copy of a threadprivate variable, and a parallel loop would use the others.
PSyclone drops the directive, so it is looked for in the modules' own text."""

import re
from functools import cache
from typing import Any

from psyclone.psyir.nodes import Reference

from psybuild import script
from psybuild.engine.lowering.footprints import user_calls
from psybuild.engine.lowering.ledger import Refusal
from psybuild.hints.values import matches


def check_threadprivate(loop: Any, promised_pure: tuple[str, ...]) -> None:
    callees = {call.routine.symbol for call in user_calls(loop) if not matches(promised_pure, [call.routine.name])}
    for symbol in dict.fromkeys(each.symbol for each in loop.walk(Reference)):
        if symbol.is_import:
            sources = [(symbol.interface.container_symbol.name, symbol.interface.orig_name or symbol.name)]
        elif symbol.is_unresolved:
            sources = [(each.name, symbol.name) for each in loop.scope.symbol_table.wildcard_imports()]
        else:
            continue
        for module, name in sources:
            if _is_threadprivate(module.lower(), name.lower()):
                raise Refusal(f"{symbol.name} is threadprivate, and only the first thread's copy has its value")
            if symbol in callees and _defines_beside_threadprivate(module.lower(), name.lower()):
                raise Refusal(f"{symbol.name} may use the threadprivate variables of {module}")


@cache
def _text(module: str) -> str:
    """In lower case, with continued lines joined."""
    text = re.sub(r"!(?!\$omp).*", "", (script.module_text(module) or "").lower())
    return re.sub(r"&\s*(!\$omp)?\s*&?", " ", text)


@cache
def _listed(module: str) -> list[str]:
    lists = re.findall(r"!\$omp\s+threadprivate\s*\((.*?)\)", _text(module))
    for block in re.findall(r"/\s*(\w+)\s*/", " ".join(lists)):
        lists += re.findall(rf"common\s*/\s*{block}\s*/(.*)", _text(module))
    return re.findall(r"\w+", " ".join(lists))


def _defines_beside_threadprivate(module: str, name: str) -> bool:
    return bool(_listed(module) and re.search(rf"(function|subroutine|interface)\s+{name}\b", _text(module)))


@cache
def _is_threadprivate(module: str, name: str, seen: tuple[str, ...] = ()) -> bool:
    if name in _listed(module):
        return True
    specification = re.split(r"(?m)^\s*contains\s*$", _text(module))[0]
    for source, rest in re.findall(r"(?m)^\s*use\b[\s:]*(\w+)(.*)", specification):
        passed = re.search(rf"\b{name}\b(?:\s*=>\s*(\w+))?", rest)
        if source not in seen and (passed or "only" not in rest):
            remote = passed[1] if passed and passed[1] else name
            if _is_threadprivate(source, remote, (*seen, module)):
                return True
    return False
