"""Notes what a call tells of a dummy: how it lies over its actual argument, and whether that exists at all."""

from psybuild.device.arrays.association import (
    ANY_PART,
    CONSTANT,
    FITS,
    MAY_FIT,
    OVERRUNS,
    SPANS_SLABS,
    WHOLE,
    declared_extents,
    fit_of,
    has_explicit_shape,
    part_of,
)
from psybuild.device.summary.facts import GlobalFacts
from psybuild.fortran.expressions import Expr, Ref
from psybuild.program.arrays.data import ARRAY, SCALAR, Datum, Located
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.intrinsics import EXISTENCE_TESTS
from psybuild.program.scopes.names import Scope, Variable


def note_argument(
    facts: GlobalFacts,
    call: ResolvedCall,
    specific: Scope,
    actuals: dict[str, Expr],
    dummy: Variable,
    located: Located | None,
) -> None:
    """`located` is the dummy's actual argument, if that is a designator."""
    if located:
        _note_absence(facts, dummy, located)
    elif _may_be_constant(actuals[dummy.name], call.scope) and call.may_write(specific, dummy):
        facts.fits.add((Datum(dummy.identity), CONSTANT))
    if not dummy.symbol.shape:
        return
    if located and located.kind == ARRAY:
        _note_array(facts, actuals, dummy, located, call.scope)
    else:
        _note_no_array(facts, actuals[dummy.name], dummy, located, call.scope)


def _may_be_constant(actual: Expr, scope: Scope) -> bool:
    variable = scope.variable(actual.name) if isinstance(actual, Ref) else None
    return variable is None or variable.has("parameter")


def _note_absence(facts: GlobalFacts, dummy: Variable, located: Located) -> None:
    """Notes a dummy that may be given an absent or unallocated argument, as a placeholder."""
    may_be_absent = not located.symbols[-1].attributes.isdisjoint(EXISTENCE_TESTS)
    if may_be_absent and not dummy.has(*EXISTENCE_TESTS):
        if located.kind == SCALAR or located.variable.has("optional"):
            facts.fits.add((Datum(dummy.identity), MAY_FIT))
    elif dummy.scalar and located.kind == SCALAR and located.variable.kind == "dummy":
        facts.parts.add((Datum(dummy.identity), located.datum, WHOLE))


def _note_no_array(facts: GlobalFacts, actual: Expr, dummy: Variable, located: Located | None, scope: Scope) -> None:
    """Notes a dummy array that is given a scalar, a structure or an expression."""
    block = located.variable.symbol.common if located else ""
    if block and type_of(actual, scope).rank == 0:
        facts.overlaid.add(block)
    if has_explicit_shape(dummy):
        fit = OVERRUNS if type_of(actual, scope).rank == 0 else MAY_FIT
        facts.fits.add((Datum(dummy.identity), fit))


def _note_array(facts: GlobalFacts, actuals: dict[str, Expr], dummy: Variable, located: Located, scope: Scope) -> None:
    actual = actuals[dummy.name]
    assert isinstance(actual, Ref)
    is_explicit = has_explicit_shape(dummy)
    twins = (dummy.scope.variable(other) for other, given in actuals.items() if given == actual)
    is_resized = is_explicit and any(twin and twin.symbol.shape != dummy.symbol.shape for twin in twins)
    fit = fit_of(actuals, dummy, scope) if is_explicit else FITS
    part = ANY_PART if is_resized or fit == SPANS_SLABS else part_of(actual, located, scope, len(dummy.symbol.shape))

    name = Datum(dummy.identity)
    facts.parts.add((name, located.datum, part))
    facts.fits.add((name, fit))
    if fit == MAY_FIT and part == WHOLE:
        facts.declared.add((name, located.datum, declared_extents(actuals, dummy, scope)))
    if fit == OVERRUNS and (block := located.variable.symbol.common):
        facts.overlaid.add(block)
