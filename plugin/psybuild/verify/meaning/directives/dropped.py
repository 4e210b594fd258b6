"""Finds dropped directives and `!$` statements. PSyclone takes both for comments."""

from collections import Counter

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.parser import parse_body
from psybuild.fortran.parsing.units import Unit
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.program import Program
from psybuild.records.finding import NOT_PROVEN, NOTE, VIOLATION
from psybuild.verify.checks.results import Results

_NAMES = {"omp": "OpenMP", "acc": "OpenACC"}
_COMPUTE = ("target", "kernels", "serial")
_COPIES = ("update", "target update")
_DEVICE = (
    "data",
    "enter data",
    "exit data",
    "host_data",
    "declare",
    "routine",
    "declare target",
    "target data",
    "target enter data",
    "target exit data",
)


def directives(*units: Unit) -> list[tuple[int, Directive]]:
    lines = (line for unit in units for line in (*unit.specification, *unit.lines))
    return [(line.number, line.directive) for line in lines if line.directive and not line.directive.end]


def remove_dropped_statements(old: Unit, new: Unit) -> list[Line]:
    """Take the `!$` statements that are gone out of the original, so that the rest can be compared."""
    spare = Counter(line.text for line in new.lines)
    spare.subtract(line.text for line in old.lines if not line.conditional)
    if any(line.conditional for line in new.lines):
        spare = Counter(line.text for line in new.lines if line.conditional)
        if spare.total() >= sum(line.conditional for line in old.lines):
            return []
    dropped = []
    for line in (line for line in old.lines if line.conditional):
        structural = kind_of(line.text).startswith(("end", "else")) and not any(x.conditional for x in new.lines)
        spare[line.text] -= 1
        if spare[line.text] < 0 or structural:
            dropped.append(line)
    kept = [line for line in old.lines if line not in dropped] if dropped else old.lines
    try:
        parse_body(kept) if dropped else None
    except UsageError:
        return []
    old.lines = kept
    return dropped


def report_dropped_statements(dropped: list[Line], old: Unit, new: Unit, stripped: bool, results: Results) -> None:
    """Report the dropped `!$` statements. `stripped` means that the original's OpenMP directives are all gone."""
    teams = [x for x in s.walk(old.body) if isinstance(x, s.Construct)]
    threaded = any(directive.api == "omp" for _, directive in directives(new))
    for line in (line for line in dropped if not kind_of(line.text).startswith(("end", "else"))):
        serves = "omp_" in line.text or any(team.line < line.number < team.end_line for team in teams)
        name = line.text.partition("=")[0].partition("(")[0] if kind_of(line.text) == "assignment" else ""
        verdict = VIOLATION
        message = "this '!$' statement is dropped, though a build with OpenMP runs it"
        if stripped and serves:
            verdict = NOT_PROVEN if threaded and name else NOTE
            message = "this '!$' statement is dropped with the original's OpenMP"
        if verdict == NOT_PROVEN:
            message += f", so '{name}' keeps its serial value beside the new directives"
        fix = "add --keep-conditional-openmp-statements to the site's psyclone_args, or leave this file untransformed"
        results.add(
            "dropped-statement", verdict, line.number, name, message, "" if verdict == NOTE else fix, new.line, (), True
        )


def lost_directives(old: Unit, new: Unit) -> list[tuple[int, Directive]]:
    """The original's directives that are gone. One that survives with other clauses is left to the other checks."""
    unmatched = Counter(directive for _, directive in directives(new))
    changed = []
    for line, directive in directives(old):
        unmatched[directive] -= 1
        if unmatched[directive] < 0:
            changed.append((line, directive))
    names = Counter(directive.name for directive in unmatched.elements() if not directive.declarative)
    lost = []
    for line, directive in changed:
        names[directive.name] -= 1
        if names[directive.name] < 0:
            lost.append((line, directive))
    return lost


def report_lost_directives(old: Unit, new: Unit, program: Program, results: Results) -> None:
    lost = lost_directives(old, new)
    remaining = [directive for _, directive in directives(*program.own)] if lost else []
    fix = "add --keep-directives to the site's psyclone_args, or leave this file untransformed"
    unneeded: dict[str, list[int]] = {}
    for line, directive in lost:
        others = [other for other in remaining if other.api == directive.api]
        offloads = any(other.has(*_COMPUTE) or other.name.startswith("acc parallel") for other in others)
        verdict = ""
        name = ""
        reason = ""
        if directive.has("threadprivate") and others:
            names = [item for item in directive.items("") if item not in new.declarations.threadprivate]
            used = _used_in_parallel(names, program)
            verdict = VIOLATION if used else NOT_PROVEN if names else ""
            name = (used or names or [""])[0]
            reason = f"all threads now share '{name}'"
        elif directive.has(*_COPIES, *_DEVICE) and offloads:
            resident = any(
                other.has("data", "target data", "enter data", "target enter data") or other.all("present")
                for other in others
            )
            verdict = VIOLATION if directive.has(*_COPIES) and resident else NOT_PROVEN
            reason = "the device code that relies on it remains"
        if verdict:
            message = f"this '{directive.name}' directive is dropped, but {reason}"
            results.add("dropped-directive", verdict, line, name, message, fix, new.line, (), True)
        else:
            unneeded.setdefault(directive.api, []).append(line)
    for api, lines in unneeded.items():
        count = f"{len(lines)} {_NAMES[api]} directive{'s are' if lines[1:] else ' is'}"
        results.add("dropped-directive", NOTE, lines[0], "", f"{count} dropped from '{old.name}'", "", None, (), True)


def _used_in_parallel(names: list[str], program: Program) -> list[str]:
    written = set()
    for unit in program.own:
        for statement in s.walk(unit.body):
            if isinstance(statement, s.Construct) and statement.directive.api == "omp":
                for variable, _ in effects_of(statement.body, program.scope(unit)).writes:
                    written |= {variable.name, variable.symbol.common} if variable.static else set()
    return [name for name in names if name in written]
