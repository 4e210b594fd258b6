"""Checks that a surviving directive keeps the clauses that no other check judges, above all its data transfers."""

from difflib import SequenceMatcher

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.directives import Clause, Directive
from psybuild.fortran.lexing.text import words
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.names import Scope
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks.results import Results

# Clauses not compared here: the race and wait checks judge them as generated, or they affect only speed.
_JUDGED = words("""
    private firstprivate lastprivate shared default reduction in_reduction task_reduction linear schedule dist_schedule
    collapse tile nowait async wait depend nogroup num_threads num_teams thread_limit num_gangs num_workers
    vector_length gang worker vector seq auto independent safelen simdlen proc_bind grainsize num_tasks priority untied
    mergeable hint read write update capture
""")
_ACC_DIRECTIONS = {"copy": "io", "copyin": "i", "copyout": "o", "create": "", "self": "o", "host": "o", "device": "i"}
_MAP_DIRECTIONS = {"tofrom": "io", "to": "i", "from": "o", "alloc": ""}
Transfers = dict[str, tuple[set[str], set[object]]]  # by variable: directions (i, o), and sections and modifiers


def check_clauses(old: Scope, new: Scope, results: Results) -> None:
    was = _constructs(old)
    now = _constructs(new)
    matcher = SequenceMatcher(None, [each.directive for each in was], [each.directive for each in now], autojunk=False)
    for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        if tag != "replace":
            continue
        unpaired = now[new_start:new_stop]
        for before in was[old_start:old_stop]:
            if after := next((each for each in unpaired if each.directive.name == before.directive.name), None):
                unpaired.remove(after)
                _compare(before, after, new, results)


def _constructs(scope: Scope) -> list[s.Construct]:
    return [statement for statement in s.walk(scope.unit.body) if isinstance(statement, s.Construct)]


def _compare(before: s.Construct, after: s.Construct, scope: Scope, results: Results) -> None:
    def report(verdict: str, name: str, message: str) -> None:
        anchor = after.body[0].line if after.directive.takes_loop and after.body else after.line
        related = [Related(before.line, "the original is here", True)]
        results.add(
            "changed-directive", verdict, after.line, name, message, "keep the original's clauses", anchor, related
        )

    was, others = _read(before.directive)
    now, new_others = _read(after.directive)
    for name in sorted({clause.name or "its argument" for clause in others ^ new_others}):
        if not after.directive.has("wait", "critical"):
            report(NOT_PROVEN, "", f"'{name}' on this directive is not as in the original")
    effects = effects_of(after.body, scope)
    for name in {**was, **now}:
        variable = scope.variable(name.partition("%")[0]) if name[:1].isalpha() else None
        written = not after.body or any(each is variable for each, _ in effects.writes)
        read = not after.body or variable in effects.reads
        (directions, rest), (new_directions, new_rest) = (each.get(name, ({"i", "o"}, set())) for each in (was, now))
        if "o" in directions - new_directions and written:
            report(VIOLATION, name, f"'{name}' is no longer copied back from the device")
        elif "i" in directions - new_directions and read:
            report(
                NOT_PROVEN if written and after.body else VIOLATION, name, f"'{name}' is no longer copied to the device"
            )
        elif (
            rest != new_rest
            or directions - new_directions - {"o"}
            or new_directions - directions
            or (directions != new_directions and effects.unseen)
        ):
            report(NOT_PROVEN, name, f"'{name}' is not moved to and from the device as in the original")


def _read(directive: Directive) -> tuple[Transfers, set[Clause]]:
    transfers: Transfers = {}
    others = set()
    for clause in (clause for clause in directive.clauses if clause.name not in _JUDGED):
        directions, modifiers = _directions(directive, clause)
        if directions is None:
            others.add(clause)
        for item in clause.items if directions is not None else ():
            name, _, section = item.partition("(")
            known = transfers.setdefault(name, (set(), set()))
            known[0].update(directions or "")
            known[1].update(filter(None, (section, *modifiers)))
    return transfers, others


def _directions(directive: Directive, clause: Clause) -> tuple[str | None, list[str]]:
    modifiers = [each for each in clause.modifier.split(",") if each]
    if directive.api == "acc":
        name = clause.name.removeprefix("present_or_")
        name = name[1:] if name[1:] in _ACC_DIRECTIONS and name[0] == "p" else name
        if name in ("present", "delete"):
            return "io" if name == "present" else "", [name]
        return _ACC_DIRECTIONS.get(name), modifiers
    if clause.name == "map":
        kinds = [each for each in modifiers if each in _MAP_DIRECTIONS]
        default = "" if {"delete", "release"} & {*modifiers} else "io"
        return _MAP_DIRECTIONS[kinds[0]] if kinds else default, [each for each in modifiers if each not in kinds]
    return (_MAP_DIRECTIONS[clause.name] if clause.name in ("to", "from") else None), modifiers
