"""Rewrites `do concurrent`, OpenACC runtime calls and `masked taskloop` as the plain directives that they equal."""

from dataclasses import replace

from psybuild.fortran.expressions import Keyword, Ref
from psybuild.fortran.lexing.directives import Clause, Directive, parse_clauses
from psybuild.fortran.printer import show
from psybuild.fortran.statements import Call, Construct, Do, walk
from psybuild.program.intrinsics import ACC_TRANSFERS
from psybuild.verify.model.modelled import CLAUSES

_LOCALITY = {"local": "private", "local_init": "firstprivate", "reduce": "reduction"}


def locality_of(loop: Do) -> tuple[Clause, ...]:
    return tuple(replace(each, name=_LOCALITY.get(each.name, each.name)) for each in parse_clauses(loop.locality))


def of_concurrent(loop: Do) -> Construct:
    last = max(statement.line for statement in walk((loop,)))
    return Construct(loop.line, Directive("do", ("concurrent",), locality_of(loop)), (loop,), last)


def of_runtime_call(call: Call) -> Construct | None:
    """The directive for a runtime call, if any: `acc_update_self_async(a, 1)` is `!$acc update self(a) async(1)`."""
    name = call.callee.name
    args = list(call.callee.args)
    queued = name.endswith("_async")
    leaf, clause = ACC_TRANSFERS[name]
    if len(args) - queued not in (1, 2) or not isinstance(args[0], Ref) or any(isinstance(x, Keyword) for x in args):
        return None
    queue = (Clause("async", _text(show(args.pop()))),) if queued else ()
    data = args[0]
    if args[1:]:  # a byte count from this element on, so take the whole array
        data = Ref((*data.parts[:-1], data.parts[-1]._replace(args=None)))
    return Construct(call.line, Directive("acc", (leaf,), (Clause(clause, _text(show(data))), *queue)), (), call.line)


def _text(shown: str) -> str:
    return shown.replace(" ", "")


def unfolded(construct: Construct) -> Construct:
    """Split `masked taskloop` into two nested constructs, as one thread makes the tasks but any may run them."""
    directive = construct.directive
    if not (directive.has("taskloop") and directive.has("master", "masked")):
        return construct
    at = directive.leaves.index("taskloop")
    own = tuple(each for each in directive.clauses if each.name in CLAUSES["omp taskloop"] | CLAUSES["omp simd"])
    inner = replace(construct, directive=replace(directive, leaves=directive.leaves[at:], clauses=own))
    rest = [each for each in directive.clauses if each not in own]
    rest += [each for each in directive.all("if") if directive.has("parallel") and each.modifier in ("", "parallel")]
    return replace(
        construct, directive=replace(directive, leaves=directive.leaves[:at], clauses=tuple(rest)), body=(inner,)
    )
