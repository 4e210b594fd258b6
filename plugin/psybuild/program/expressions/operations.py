"""Statements with their hidden calls written out: statement functions, defined operators and defined assignment."""

import re
from dataclasses import replace
from functools import lru_cache

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import (
    BRACKETS,
    Expr,
    Literal,
    Op,
    Part,
    Ref,
    children,
    map_children,
    named,
    references,
)
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.expression_parser import parse_arguments
from psybuild.program.expressions.callees import Callee, bound_callee, callee_of, choose, is_proxy
from psybuild.program.expressions.expression_types import Typed, type_of
from psybuild.program.scopes.derived import definition, lineage, runs_code, type_named
from psybuild.program.scopes.formulas import expand_statement_function, statement_functions
from psybuild.program.scopes.names import Namelist, Procedure, Scope, Variable
from psybuild.program.scopes.use_graph import ANY_OPERATOR, is_operator

_INTRINSIC = ("+", "-", "*", "/", "**", "//", "==", "/=", "<", "<=", ">", ">=", ".and.", ".or.", ".not.", ".eqv.")
_NO_OPERATORS = (BRACKETS, "[]", "?", "complex", "implied do")
_NUMERIC = {"integer", "real", "complex", ""}
ASSIGNMENT = "assignment(=)"


def with_explicit_calls(statement: s.Statement, scope: Scope) -> s.Statement:
    """The statement with its hidden calls made explicit, or itself if it has none. Nested statements are unchanged."""
    if ("spelt", statement) not in scope.known:
        scope.known["spelt", statement] = _spelt_out(statement, scope) if _may_hide(statement, scope) else statement
    found: s.Statement = scope.known["spelt", statement]
    return found


def _may_hide(statement: s.Statement, scope: Scope) -> bool:
    if isinstance(statement, s.Action) or statement_functions(scope.routine) or _overloads(scope):
        return True
    exprs = s.expressions(statement)
    for ref in references(*exprs):
        entity = scope.found.get(ref.name) or scope.find(ref.name)
        spelt = entity.symbol.type if isinstance(entity, Variable) else "" if entity else "implicit"
        if spelt in ("type", "") and type_of(ref, scope).type == "type":
            return True
    return any(map(_has_defined_operator, exprs))


@lru_cache(maxsize=200_000)
def _has_defined_operator(expr: Expr) -> bool:
    if isinstance(expr, Op) and expr.op[0] == "." and expr.op not in (*_INTRINSIC, ".neqv."):
        return True
    return any(_has_defined_operator(child) for child in children(expr) if not isinstance(child, Literal))


def _overloads(scope: Scope) -> bool:
    """Whether an operator or assignment between intrinsic types may have another meaning here."""
    if "overloads" not in scope.known:
        scope.known["overloads"] = False
        used = (scope.program.module(name) for _, name in scope.program.wildcards(scope, ANY_OPERATOR))
        named_here = (*scope.unit.generics, *scope.declarations.imports)
        own = any(map(is_operator, named_here))
        scope.known["overloads"] = own or any(_overloads(each) for each in (scope.host, *used) if each)
    return bool(scope.known["overloads"])


def _spelt_out(x: s.Statement, scope: Scope) -> s.Statement:
    def out(expr: Expr) -> Expr:
        return _expression(expr, scope)

    def inside(ref: Ref) -> Ref:
        made = map_children(ref, out)
        assert isinstance(made, Ref)
        return made

    if isinstance(x, s.Assign):
        if x in statement_functions(scope.routine).values():
            return s.Label(x.line, "")
        target = inside(x.target)
        value = out(x.value)
        call = None if x.pointer else _defined(ASSIGNMENT, (target, value), scope)
        return s.Call(x.line, call) if call else replace(x, target=target, value=value)
    if isinstance(x, s.Call):
        return replace(x, callee=inside(x.callee))
    if isinstance(x, s.Action):
        return _with_namelist(replace(x, reads=tuple(map(out, x.reads)), writes=tuple(map(inside, x.writes))), scope)
    if isinstance(x, s.If):
        return replace(x, condition=out(x.condition))
    if isinstance(x, s.Do):
        bounds = {"lower": out(x.lower), "upper": out(x.upper), "step": out(x.step)}
        return replace(x, condition=x.condition and out(x.condition), **bounds)  # type: ignore[arg-type]
    return x


def _with_namelist(x: s.Action, scope: Scope) -> s.Action:
    """Expand namelist I/O into the group's members. Input need not set every member, so it also reads them."""
    group = scope.find(x.format.name) if isinstance(x.format, Ref) and x.format.bare else None
    if not isinstance(group, Namelist):
        return x
    variables = filter(None, map(group.scope.variable, group.members))
    members = tuple(named(each.name if scope.lookup(each.name) is each else each.identity) for each in variables)
    writes = x.writes + members if x.keyword == "read" else x.writes
    return replace(x, reads=x.reads + members, writes=writes, format=None)


def _expression(expr: Expr, scope: Scope) -> Expr:
    if isinstance(expr, Ref) and (expanded := expand_statement_function(expr, scope)):
        return _expression(expanded, scope)
    made = map_children(expr, lambda child: _expression(child, scope))
    if isinstance(made, Op) and made.op not in _NO_OPERATORS:
        return _defined(f"operator({made.op})", made.operands, scope) or made
    return made


def _defined(name: str, operands: tuple[Expr, ...], scope: Scope) -> Ref | None:
    """The call that an operator or an assignment stands for, unless it is the intrinsic one."""
    types = [type_of(operand, scope) for operand in operands]
    spelt = {each.type for each in types}
    op = name[9:-1]
    ranks = {each.rank for each in types if each.rank}
    plain = len(ranks) < 2 and "type" not in spelt and (name == ASSIGNMENT or op in (*_INTRINSIC, ".neqv."))
    # An operand of unknown type may be what an unseen module's operator is for.
    may_be_derived = "" in spelt and _overloads(scope) and isinstance(scope.find(name), Variable)
    if plain and may_be_derived:
        return named(name, *operands)
    if plain and (spelt <= _NUMERIC or not _overloads(scope)):
        return None
    call = named(name, *operands)
    generic = scope.find(name)
    if isinstance(generic, Procedure) and choose(Callee(name, generic.specifics), call, scope).specifics:
        return call
    first = operands[0]
    if isinstance(first, Ref):
        bound = Ref((*first.parts, Part(name, operands[1:])))
        if (found := bound_callee(types[0], name, bound, scope)) and found.specifics:
            return bound
    unknown = generic is not None and not (isinstance(generic, Procedure) and generic.specifics)
    return None if plain or (name == ASSIGNMENT and not unknown) else call


def finalised(statement: s.Statement, scope: Scope) -> list[str]:
    """Describe the code that a statement may run implicitly: finalisers, components' assignments and defined I/O."""
    refs: tuple[Ref, ...] = ()
    if isinstance(statement, s.Action) and statement.keyword in ("read", "write", "print"):
        types = (type_of(each, scope) for each in (*statement.reads, *statement.writes))
        return [f"the input or output of type({x.kind})" for x in types if x.type == "type" and _has_own_io(x, scope)]
    if isinstance(statement, s.Assign) and not statement.pointer:
        if callee_of(statement.target, scope):
            return [f"what '{statement.target.name}' points at"]
        refs = (statement.target,)
    elif isinstance(statement, s.Action) and statement.keyword == "deallocate":
        refs = statement.writes
    names = []
    for ref in refs:
        base = scope.variable(ref.name)
        if base and base.symbol.type in ("type", "") and not is_proxy(base):
            found = type_of(ref, scope)
            hidden = found.type == "type" and (found.polymorphic or not found.derived or runs_code(found.derived))
            if hidden:
                names.append(f"the finaliser or assignment of type({found.kind})")
    return names


def _has_own_io(item: Typed, scope: Scope) -> bool:
    """Whether I/O of a derived type may call a defined I/O procedure. Any derived-type component is assumed to."""
    definitions = [definition(each) for each in lineage(item.derived)]
    nested = any(symbol.type == "type" for each in definitions for symbol in each.components.values())
    bound = any(name.startswith(("read(", "write(")) for each in definitions for name in each.generics)
    generic = any(scope.find(f"{verb}(formatted)") for verb in ("read", "write"))
    return item.polymorphic or not definitions or nested or bound or generic


def finalised_locals(scope: Scope) -> list[str]:
    """As `finalised`, for the locals that go out of scope with a routine or block, and for `intent(out)` dummies."""
    names = []
    for symbol in scope.declarations.symbols.values():
        kept = "pointer" in symbol.attributes or (
            scope.is_dummy(symbol.name) and "intent(out)" not in symbol.attributes
        )
        if not kept and (derived := type_named(symbol, scope)) and runs_code(derived):
            names.append(f"the finaliser or assignment of type({derived.name})")
        elif not kept and _is_of_an_unseen_type(symbol, scope):
            names.append(f"the finaliser or assignment of type({symbol.kind})")
    return names


def _is_of_an_unseen_type(symbol: Symbol, scope: Scope) -> bool:
    """Whether its type comes from unseen code. Those of the standard modules and LFRic's proxies have no finaliser."""
    if symbol.type != "type" or type_named(symbol, scope) or not symbol.kind.isidentifier():
        return False
    variable = scope.variable(symbol.name)
    type_name = scope.variable(symbol.kind)
    return bool(variable and type_name and not (is_proxy(variable) or type_name.has("parameter")))


def specification_expressions(scope: Scope) -> list[Expr]:
    """The bounds and lengths that may read a variable or call a function."""
    texts: dict[str, None] = {}
    for symbol in scope.declarations.symbols.values():
        if not (symbol.common or "parameter" in symbol.attributes):
            length = [re.sub(r"^\*(?=.)", "", symbol.kind)] if symbol.type == "character" else []
            texts |= dict.fromkeys(text for text in (*symbol.shape, *length) if text.strip(":*.()0123456789"))
    return [bound for text in texts for bound in parse_arguments(text.removesuffix(":*"))]
