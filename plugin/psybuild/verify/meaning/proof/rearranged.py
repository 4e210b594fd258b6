"""The element of `transpose`, `spread`, `cshift` or `reshape` at one position of an array statement."""

from psybuild.fortran.expressions import Expr
from psybuild.program.arrays.whole_arrays import Rearrangement
from psybuild.verify.meaning.proof.model import Unsupported
from psybuild.verify.meaning.proof.places import Places
from psybuild.verify.model import operators
from psybuild.verify.symbolic.terms import Term, divide, multiply


def lengths_of(expr: Expr, places: Places) -> list[list[Term]]:
    """For each dimension of an array expression, the lengths of its operands, which must all be equal."""
    saved = places.accesses, places.risks, places.lengths
    places.accesses = []
    places.risks = []
    places.lengths = []
    elements = list[Term]()
    try:
        with places.within(places.scope, elements):
            places.value(expr)
        return [places.lengths_along(dimension) for dimension in range(len(elements))]
    finally:
        places.accesses, places.risks, places.lengths = saved


def element_of(made: Rearrangement, places: Places) -> Term:
    assert places.elements is not None
    places.elements += [places.fresh("element") for _ in range(made.rank - len(places.elements))]
    at = made.dimension
    positions = places.elements[: made.rank]
    amounts = [places.integer(each) for each in made.amounts]
    lengths = [each[0] for each in lengths_of(made.source, places)]
    if made.name != "reshape" and len(lengths) != made.rank - (made.name == "spread"):
        raise Unsupported
    if made.name == "transpose":
        positions = positions[::-1]
        lengths = lengths[::-1]
    elif made.name == "spread":
        del positions[at]
        lengths.insert(at, amounts[0])
    elif made.name == "cshift":
        positions[at] = operators.intrinsic("modulo", [positions[at] + amounts[0], lengths[at]])
    else:
        positions = _unravelled(_ravelled(positions, amounts), lengths)
        lengths = amounts
    outer = places.lengths
    places.lengths = []
    try:
        with places.within(places.scope, positions):
            return places.value(made.source)
    finally:
        places.lengths = outer + list(enumerate(lengths))


def _ravelled(positions: list[Term], lengths: list[Term]) -> Term:
    """The place of an element in array element order."""
    return positions[0] + multiply(_ravelled(positions[1:], lengths[1:]), lengths[0]) if positions[1:] else positions[0]


def _unravelled(place: Term, lengths: list[Term]) -> list[Term]:
    if not lengths[1:]:
        return [place]
    return [operators.intrinsic("mod", [place, lengths[0]]), *_unravelled(divide(place, lengths[0]), lengths[1:])]
