"""PSyclone's directives, with the clauses that it cannot write. Data clauses are worked out as they are written,
since a PSy layer's kernel calls have no arguments before then."""

from collections.abc import Iterable
from typing import Any

from psyclone.psyir import nodes
from psyclone.psyir.nodes.data_sharing_attribute_mixin import DataSharingAttributeMixin

from psybuild.engine.hooks.compat import is_psy_layer, schedule_clause
from psybuild.engine.lowering.footprints import is_indexed, may_share_storage, uses

_SIGNS = {"ADD": "+", "MUL": "*", "AND": ".and.", "OR": ".or.", "EQV": ".eqv.", "NEQV": ".neqv."}


def clause(opening: str, items: Iterable[object]) -> str:
    listed = ",".join(sorted(map(str, items)))
    return f" {opening}{listed})" if listed else ""


def wrap(statements: list[Any], directive: Any) -> Any:
    statements[0].parent.addchild(directive, statements[0].position)
    directive.dir_body.children.extend([each.detach() for each in statements])
    return directive


def private_names(directive: Any) -> set[str]:
    private, first_private, _ = directive.infer_sharing_attributes()
    return {symbol.name.lower() for symbol in private | first_private}


def reduced_names(directive: Any) -> set[str]:
    return {each.name.lower() for found in directive.walk(nodes.OMPReductionClause) for each in found.children}


class ParallelDo(nodes.OMPParallelDoDirective):
    def lower_to_language_level(self) -> Any:
        nodes.OMPParallelDirective.lower_to_language_level(self)
        self.children[4].replace_with(schedule_clause(self.omp_schedule))
        return self


class Team(nodes.OMPParallelDirective):
    """A parallel region that keeps inner loops' reduction variables shared. PSyclone would privatise them or warn."""

    def infer_sharing_attributes(self) -> Any:
        reduced = reduced_names(self)
        found = super().infer_sharing_attributes()
        return tuple({symbol for symbol in each if symbol.name.lower() not in reduced} for each in found)


class AccLoop(DataSharingAttributeMixin, nodes.ACCLoopDirective):
    reductions: tuple[tuple[str, str], ...] = ()

    def lower_to_language_level(self) -> Any:
        self._private = private_names(self)
        return super().lower_to_language_level()

    def infer_sharing_attributes(self) -> Any:
        reduced = {name for _, name in self.reductions}
        found = super().infer_sharing_attributes()
        return tuple({symbol for symbol in each if symbol.name.lower() not in reduced} for each in found)

    def begin_string(self, leading_acc: bool = True) -> str:
        reductions = (clause(f"reduction({_SIGNS.get(sign, sign.lower())}:", [name]) for sign, name in self.reductions)
        return str(super().begin_string(leading_acc)) + clause("private(", self._private) + "".join(reductions)


class OnDevice:
    """A loop's construct on the device, in either model."""

    model = ""
    own: frozenset[str] = frozenset()  # the names of which each iteration has a copy
    results: frozenset[str] = frozenset()  # the scalars that it reduces into
    queue: int | None = None

    def moved(self: Any) -> dict[str, bool]:
        """The arrays that the construct needs on the device, each with whether the host needs it back."""
        found = [use for use in uses(self.dir_body) if use.name not in self.own and is_indexed(use.reference)]
        found = [use for use in found if not getattr(use.reference.symbol, "is_constant", False)]
        written = {use.name for use in found if use.written}
        # Of two names for one array, the last to be released decides whether it is copied back.
        aliases = set() if is_psy_layer(self.root) else {u.name for u in found if may_share_storage(u.reference.symbol)}
        if aliases & written:
            written |= aliases
        return {use.name: use.name in written for use in found}


def _data_clauses(model: str, constructs: list[Any], results: Iterable[str] = ()) -> str:
    moved = [each for construct in constructs for each in construct.moved().items()]
    back = {name for name, returns in moved if returns} | set(results)
    to, both = ("copyin(", "copy(") if model == "acc" else ("map(to: ", "map(tofrom: ")
    return clause(to, {name for name, _ in moved} - back) + clause(both, back)


class AccParallel(OnDevice, nodes.ACCParallelDirective):
    model = "acc"

    def begin_string(self) -> str:
        resident = self.ancestor(DataRegion)
        data = clause("present(", self.moved()) if resident else ""
        data += _data_clauses("acc", [] if resident else [self], self.results)
        return f"acc parallel{data}" + clause("async(", [self.queue] if self.queue else [])


class Target(OnDevice, nodes.OMPTargetDirective):
    model = "omp"
    ring = ""  # the array whose elements stand for the queues
    after: frozenset[int] = frozenset()

    def begin_string(self) -> str:
        text = "omp target" + _data_clauses("omp", [] if self.ancestor(DataRegion) else [self], self.results)
        text += clause("depend(in: ", [f"{self.ring}({queue})" for queue in self.after])
        return text + (f" depend(inout: {self.ring}({self.queue})) nowait" if self.queue else "")


class DataRegion(nodes.RegionDirective):
    model = ""

    def begin_string(self) -> str:
        opening = "acc data" if self.model == "acc" else "omp target data"
        return opening + _data_clauses(self.model, self.walk(OnDevice))

    def end_string(self) -> str:
        return "acc end data" if self.model == "acc" else "omp end target data"
