"""LFRic kernel metadata: what a kernel does to each field, as PSy-layer checks need it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from psybuild.fortran.expressions import Ref
from psybuild.fortran.lexing.text import bracketed, split
from psybuild.program.expressions.callees import is_proxy
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.model.graph import UNSEEN, Access, CallSite, KernelUse
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.index_arrays import DISCONTINUOUS
from psybuild.verify.symbolic.terms import Atom, Term, apply, atoms_in

_DATA = {("data",), ("local_stencil",), ("columnwise_matrix",)}


def is_field_data(access: Access | None) -> bool:
    return access is not None and access.path in _DATA and is_proxy(access.variable)


def is_kernel_call(builder: Builder, ref: Ref) -> bool:
    """Whether a call is taken for an LFRic kernel: it is not type-bound, and is passed the whole data of a field."""
    scope = builder.frame.scope
    for arg in ref.args:
        if (
            isinstance(arg, Ref)
            and arg.parts[-1].args is None
            and isinstance(found := scope.lookup(arg.name), Variable)
        ):
            view = builder.path.targets.get(builder.view(found).variable) or builder.view(found)
            if is_proxy(view.variable) and (*view.path, *(part.name for part in arg.parts[1:])) in _DATA:
                return len(ref.parts) == 1
    return False


def origin(value: Term, *methods: str) -> Atom | None:
    """The call of one of LFRic's getters, such as `get_colour_map`, from which a value comes."""
    wanted = tuple(f"call {method}" for method in methods)
    return next((atom for atom in atoms_in([value], opaque_too=True) if atom.function.startswith(wanted)), None)


def kernel_accesses(call: CallSite) -> Iterator[Access]:
    """Yield the accesses that a kernel call makes to its arguments, according to its metadata."""
    fields = [argument for argument in call.arguments if is_field_data(argument.access)]
    described = (
        _metadata(module, call.callee.name, name) for scope in call.callee.specifics for module, name in _homes(scope)
    )
    uses = next((entries for found in described for entries in found if len(entries) == len(fields)), None)
    remaining = iter(uses or [KernelUse("")] * len(fields))
    cell = _cell(call)
    for position, argument in enumerate(call.arguments):
        access = argument.access
        if access and not is_field_data(access):
            yield replace(access, doubt=access.doubt if uses else UNSEEN)
        elif access:
            use = next(remaining)
            use = replace(use, cell=cell, stencil=use.stencil and _stencil_extent(call, position))
            own_column = cell is not None and use.mode and not (use.continuous or use.stencil)
            column = ((("column", 0), cell),) if cell and own_column else ()
            access = replace(access, subscripts=access.subscripts + column, kernel=use, doubt="" if uses else UNSEEN)
            yield replace(access, write=use.mode != "gh_read", defines=False)


def _homes(kernel: Scope) -> Iterator[tuple[Scope, str]]:
    """Yield each module that may hold a kernel's metadata, with the kernel's name there.

    A kernel that was copied into the PSy layer is traced by LFRic's naming rules.
    """
    if kernel.host:
        yield kernel.host, kernel.unit.name
    name = re.sub(r"_inlined_\d*$", "", kernel.unit.name)
    for suffix in ("_kernel_mod", "_mod") if kernel.unit in kernel.program.own else ():
        if module := kernel.program.module(re.sub(r"_code(_\w+)?$", "", name) + suffix):
            yield module, name


def _cell(call: CallSite) -> Term | None:
    """The column that the call works on: the last subscript of its dofmaps or, with an operator, its first argument."""
    for argument in call.arguments:
        if argument.access and argument.access.subscripts and origin(argument.value, "get_whole_dofmap"):
            return argument.access.subscripts[-1][1]
    operators = any(
        is_field_data(each.access) and each.access and each.access.path != ("data",) for each in call.arguments
    )
    return call.arguments[0].value if operators else None


def _stencil_extent(call: CallSite, position: int) -> Term:
    """The stencil extent of the field at `position`, from the `get_stencil_dofmap` call behind a later argument."""
    maps = (
        origin(argument.value, "get_stencil_dofmap", "get_stencil_2d_dofmap") for argument in call.arguments[position:]
    )
    return next((found.args[-1] for found in maps if found), apply("extent"))


@lru_cache(maxsize=256)
def _metadata(module: Scope, *names: str) -> list[list[KernelUse]]:
    """The metadata entries of the module's kernel types that bind one of the names, or else that bind nothing."""
    bound = []
    unbound = []
    for lines in module.unit.types.values():
        declared = next(
            (line.text for line in lines if re.search(r"::meta_args(\(\w+\))?=|meta_args\(", line.text)), ""
        )
        procedures = [re.split("=>|::", line.text)[-1] for line in lines if line.text.startswith("procedure")]
        entries = [
            entry for found in re.finditer(r"arg_type\(", declared) for entry in _entries(declared[found.start() :])
        ]
        if entries and not set(procedures).isdisjoint(names):
            bound.append(entries)
        elif entries and not procedures:
            unbound.append(entries)
    return bound or unbound


def _entries(text: str) -> list[KernelUse]:
    kind, *rest = split(bracketed(text)[0]) or [""]
    kind, _, size = kind.partition("*")
    rest = [word for word in rest if word not in ("gh_real", "gh_integer", "gh_logical")]
    if kind not in ("gh_field", "gh_operator", "gh_columnwise_operator") or len(rest) < 2:
        return []
    field = kind == "gh_field"
    stencil = any(word.startswith("stencil(") for word in rest)
    entry = KernelUse(rest[0], field and not DISCONTINUOUS.fullmatch(rest[1]), field, Term(1) if stencil else None)
    count = int(size) if size.isdigit() else 1  # a vector of fields is passed as that many arguments
    return [entry] * count
