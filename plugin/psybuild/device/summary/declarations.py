"""Notes what only declarations show: common blocks, type bindings, implicit calls, and names used out of sight."""

import re
from collections.abc import Iterable

from psybuild.device.summary.facts import GlobalFacts
from psybuild.program.arrays.short_arrays import is_used_past_its_end
from psybuild.program.linked.survey import words_in
from psybuild.program.scopes.derived import definition
from psybuild.program.scopes.names import DerivedType, Procedure, Scope
from psybuild.program.scopes.storage import identity_of
from psybuild.transform.source import Source

# In a type: a finaliser, a procedure pointer, or defined input or output.
_CALLED_IMPLICITLY = re.compile(r"final|procedure.*pointer|generic.*(read|write)\(")
_INITIAL_TARGET = re.compile(r"pointer.*=>(?!null\()")


def note_declarations(source: Source, facts: GlobalFacts) -> None:
    program = source.program()
    for top in source.units:
        for unit in top.walk():
            scope = program.scope(unit)
            _note_common_blocks(scope, facts)
            for name in unit.types:
                _note_type(DerivedType(scope, name), facts)
            _note_unread_names(scope, facts)
            for generic, specifics in unit.generics.items():
                if generic.startswith(("read(", "write(")):
                    _note_callbacks(specifics, scope, facts)


def _note_common_blocks(scope: Scope, facts: GlobalFacts) -> None:
    for block, names in scope.declarations.commons.items():
        members = [scope.declarations.symbols[name] for name in names]
        facts.layouts.add((block, tuple(identity_of(scope, member) for member in members)))
        is_overrun = any(member.shape and is_used_past_its_end(member, scope) for member in members)
        if is_overrun or any("equivalence" in member.attributes for member in members):
            facts.overlaid.add(block)


def _note_type(derived: DerivedType, facts: GlobalFacts) -> None:
    scope = derived.scope
    defined = definition(derived)
    if defined.parent:
        facts.extending.update(defined.components, defined.bindings, defined.generics)
    for name, binding in defined.bindings.items():
        entity = scope.find(binding.procedure)
        if isinstance(entity, Procedure):
            facts.bound += [(name, specific.key) for specific in entity.specifics]
        else:
            facts.bound.append((name, ""))
    for line in scope.unit.types[derived.name]:
        if _CALLED_IMPLICITLY.match(line.text):
            _note_callbacks(words_in(line.source.text), scope, facts)


def _note_callbacks(names: Iterable[str], scope: Scope, facts: GlobalFacts) -> None:
    for entity in map(scope.find, names):
        if isinstance(entity, Procedure):
            facts.callbacks.update(specific.key for specific in entity.specifics)


def _note_unread_names(scope: Scope, facts: GlobalFacts) -> None:
    for line in scope.unit.specification:
        if line.directive and line.directive.is_for_device:
            facts.unread.update(words_in(line.source.text))
        elif _INITIAL_TARGET.search(line.text):
            _, _, entities = line.source.text.partition("::")
            facts.unread.update(words_in(entities))
