"""The caller's name for each name of the callee, with the declarations and `use` statements that those need."""

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.text import unsqueeze
from psybuild.fortran.parsing.declarations import Symbol, character_length
from psybuild.fortran.syntax import Syntax
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import called_names, is_declared_external
from psybuild.program.scopes.names import Entity, Namelist, Procedure, Scope, Variable
from psybuild.transform.edit import Edit
from psybuild.transform.inline.call_sites import CallSite
from psybuild.transform.inline.caller import Caller, Clash
from psybuild.transform.inline.imports import exporter, own_names, visible_name
from psybuild.transform.refusal import Refusal

_SPELLINGS = {"doubleprecision": "double precision", "doublecomplex": "double complex"}


class Names:
    def __init__(self, site: CallSite, callee: Scope, caller: Caller, edit: Edit) -> None:
        self.found: dict[str, str] = {}
        self.locals: dict[str, Variable] = {}  # by their new names; they are still to be declared
        self._site = site
        self._callee = callee
        self._caller = caller
        self._edit = edit
        self._procedures = called_names(callee)
        blocks = (x for x in s.walk(callee.unit.body) if isinstance(x, s.Block))
        self._associates = {name for x in blocks for name, _ in x.associations}

    def of(self, name: str, has_bracket: bool = False) -> str:
        """For any name of the callee's but a dummy argument's."""
        if name not in self.found:
            self.found[name] = self._work_out(name, has_bracket)
        return self.found[name]

    def is_called(self, name: str) -> bool:
        return name in self._procedures

    def _work_out(self, name: str, has_bracket: bool) -> str:
        callee = self._callee
        entity = callee.find(name)
        is_local = isinstance(entity, Variable) and entity.scope is callee and entity.seen
        if name in self._associates and entity is None:
            return self._new_name(name)
        if name in self._associates and not is_local:
            raise Refusal(f"'{name}' has two meanings in '{callee.unit.name}'")
        is_called = name in self._procedures or (has_bracket and entity is None)
        if is_declared_external(name, callee) or (is_called and (entity is None or is_local)):
            return self._external(name)
        if name in callee.declarations.symbols and entity is None:
            raise Refusal(f"'{callee.unit.name}' passes on the intrinsic '{name}'")
        entity = entity or callee.lookup(name)
        if isinstance(entity, Variable) and entity.kind == "unknown":
            return name
        if isinstance(entity, Variable) and entity.scope is callee and entity.seen and not entity.symbol.common:
            return self._constant(entity) if entity.has("parameter") else self._local(entity)
        return self._shared(entity, name, callee)

    def _new_name(self, name: str) -> str:
        callee = self._callee.unit.name
        return self._caller.new_name(f"{callee}_result" if name == callee else f"{name}_{callee}")

    def _local(self, variable: Variable) -> str:
        if variable.kind == "saved":
            raise Refusal(f"'{self._callee.unit.name}' keeps '{variable.name}' from call to call")
        name = self._new_name(variable.name)
        self.locals[name] = variable
        return name

    def _external(self, name: str) -> str:
        """An intrinsic, or a procedure with no interface. Neither can have another name."""
        symbol = self._callee.declarations.symbols.get(name, Symbol(name))
        is_marked = "external" in symbol.attributes
        declaration = "external" if is_marked else ""
        is_function = self._procedures.get(name, bool(symbol.type))
        if is_function and (is_marked or not intrinsics.knows(name)) and not self._callee.open:
            spelt, kind = (symbol.type, symbol.kind) if symbol.type else self._callee.implicit_type(name)
            declaration = f"{self.type_text(Symbol(name, type=spelt, kind=kind), self._callee)}, external"
        if declaration and self._caller.is_unused(name, self._site.scope):
            if not self._caller.claim(name, declaration):
                raise Clash
            self._edit.declare(self._site.routine, f"{declaration} :: {name}")
        return name

    def _shared(self, entity: Entity, name: str, home: Scope) -> str:
        """Something that is not the callee's own, under the name that it has in `home`."""
        scope = self._site.scope
        routine = self._site.routine
        if isinstance(entity, Namelist):
            raise Refusal(f"'{self._callee.unit.name}' uses the namelist '{name}'")
        if isinstance(entity, Procedure) and (entity.abstract or not entity.specifics):
            raise Refusal(f"'{self._callee.unit.name}' uses '{name}', whose procedure is not known")
        names = own_names(entity, name, home)
        if visible := visible_name(entity, names, scope):
            return visible
        if isinstance(entity, Variable) and home.find(name) is None and scope.lookup(name) is entity:
            return name  # a host's implicitly typed variable
        if isinstance(entity, Variable) and entity.seen and entity.has("parameter"):
            return self._constant(entity)
        if name in home.declarations.symbols and (block := home.declarations.symbols[name].common):
            return self._common(block)[name]
        # To rename what the routine has by `use` would take its own name from it.
        source = None if visible_name(entity, names, routine.scope) else exporter(entity, names, scope, self._callee)
        if source is None:
            raise Refusal(f"'{self._callee.unit.name}' uses '{name}', which is private or hidden here")
        module, remote = source
        if self._caller.is_unused(remote, scope) and self._caller.claim(remote, source):
            self._edit.use(routine, f"use {module}, only: {remote}")
            return remote
        local = self._caller.shared_name(source, f"{remote}_{module}")
        self._edit.use(routine, f"use {module}, only: {local} => {remote}")
        return local

    def _constant(self, variable: Variable) -> str:
        """A copy of a named constant, which may be private."""
        symbol = variable.symbol
        home = variable.scope
        name = self._caller.shared_name(variable.identity, f"{symbol.name}_{home.unit.name}")
        type_text = self.type_text(symbol, home)
        shape = self.shape_text(symbol, home)
        value = self.expression_text(symbol.initial, home)
        self._edit.declare(self._site.routine, f"{type_text}, parameter :: {name}{shape} = {value}")
        return name

    def _common(self, block: str) -> dict[str, str]:
        """Declares a common block of the callee's, and gives its members' new names."""
        callee = self._callee
        routine = self._site.routine
        members = [callee.declarations.symbols[name] for name in callee.declarations.commons[block]]
        is_bound = any(line.text.startswith("bind(") for line in callee.unit.specification)
        if is_bound or any(each.attributes - {"dimension"} for each in members):
            raise Refusal(f"the common block {block} has attributes or an equivalence")
        variables = [callee.lookup(each.name) for each in members]
        is_free = block == "//" or self._caller.is_unused(block.strip("/"), self._site.scope)
        if block in routine.unit.declarations.commons or not is_free:
            raise Refusal(f"the common block {block} is laid out differently here, or its name is taken")
        if not self._caller.claim(block, tuple(variables)):
            raise Clash
        names = {}
        for symbol, variable in zip(members, variables, strict=True):
            spelt, kind = (symbol.type, symbol.kind) if symbol.type else callee.implicit_type(symbol.name)
            type_text = self.type_text(Symbol(symbol.name, symbol.line, spelt, kind=symbol.kind or kind), callee)
            declared = f"{type_text} :: {{}}{self.shape_text(symbol, callee)}"
            names[symbol.name] = self._caller.shared_name(variable, f"{symbol.name}_{block.strip('/') or 'common'}")
            # Another callee may spell the same layout in another way.
            if not self._caller.claim(names[symbol.name], declared):
                raise Clash
            self._edit.declare(routine, declared.format(names[symbol.name]))
        self._edit.declare(routine, f"common {block} {', '.join(names.values())}")
        return names

    def type_text(self, symbol: Symbol, home: Scope) -> str:
        spelt = _SPELLINGS.get(symbol.type, symbol.type)
        kind = symbol.kind
        if not kind:
            return spelt
        if "class" in symbol.attributes:
            spelt = "class"
        if symbol.type == "character":
            # The reader does not tell a character's kind from its length.
            if any(line.number == symbol.line and "kind=" in line.text for line in home.unit.specification):
                raise Refusal(f"'{symbol.name}' is a character of a given kind")
            return f"character(len={self.expression_text(character_length(symbol), home)})"
        return spelt + kind if kind.startswith("*") else f"{spelt}({self.expression_text(kind, home)})"

    def shape_text(self, symbol: Symbol, home: Scope) -> str:
        return f"({self.expression_text(','.join(symbol.shape), home)})" if symbol.shape else ""

    def expression_text(self, squeezed: str, home: Scope) -> str:
        """Part of a declaration in `home`, in the caller's names. It must not name a dummy argument."""
        holder = Syntax(f"print *, ({unsqueeze(squeezed)})")
        names = {name: self._in_declaration(name, has_bracket, home) for name, has_bracket in holder.names.items()}
        return holder.with_names(names).header

    def _in_declaration(self, name: str, has_bracket: bool, home: Scope) -> str:
        if home.is_dummy(name):
            raise Refusal(f"a declaration in '{home.unit.name}' depends on its argument '{name}'")
        if home is self._callee:
            return self.of(name, has_bracket)
        entity = home.find(name)
        return self._shared(entity, name, home) if entity else name
