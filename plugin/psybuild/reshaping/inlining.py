"""Follows `inline`, in rounds: the statements that one round brings in may hold calls for the next."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from psybuild.costs import MAX_INLINED_BYTES, MAX_INLINED_STATEMENTS, MAX_RECURSIVE_INLINED_BYTES
from psybuild.errors import UsageError
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.printer import Unwritable
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.program.scopes.stack_use import local_storage
from psybuild.records.finding import NOTE
from psybuild.transform.edit import Edit, combined
from psybuild.transform.inline.call_sites import CallSite, call_sites
from psybuild.transform.inline.caller import Clash
from psybuild.transform.inline.inline import Inliner
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Source
from psybuild.verify.api import Options, verify

# A routine's hints pass to the loops that come into it, but for those that speak of its own variables, or of all of it.
_NOT_INHERITED = ("assume_independent", "assume_safe_codeblocks", "private", "initialise", "profile", "inline")


@dataclass(eq=False)
class _Step:
    site: CallSite
    given: Given
    edit: Edit

    @property
    def path(self) -> str:
        return self.site.routine.unit.path

    @property
    def statements(self) -> int:
        return len(self.edit.added_before(self.site.line))

    @property
    def local_bytes(self) -> int:
        return sum(local_storage(self.site.callee.specifics[0]).values())


class Inlining:
    def __init__(self, hinted: HintedSource, ledger: Ledger) -> None:
        self.called: set[str] = set()  # the names of the calls that the hint's scopes hold, at any depth
        self._hinted = hinted
        self._ledger = ledger
        self._tried: set[tuple[int, object]] = set()  # by a line's key
        self._refused: set[tuple[int, str]] = set()
        self._statements = Counter[str]()  # that each routine has gained, by its path
        self._local_bytes = Counter[str]()

    def run(self) -> None:
        """`hinted.source` becomes the result."""
        while not self._ledger.is_cut and (wanted := list(self._wanted())):
            inliner = Inliner(self._hinted.source)
            steps = [step for site, given in wanted if (step := self._step(site, given, inliner))]
            self._keep([step for step in self._proven(steps) if self._ledger.reserve()])

    def _wanted(self) -> Iterator[tuple[CallSite, Given]]:
        """The calls for one round. That has one for each row, so that a finding shows which it is about."""
        rows = set()
        for routine in self._hinted.source.routines:
            for site in call_sites(routine):
                given = self._hint(site, "inline")
                if given is None:
                    continue
                names = _names(site)
                self.called.update(names)
                # With no names given, `a(i)` from an unseen module is more likely an array than a function.
                is_wanted = matches(given.value, names) and not (site.callee.maybe_data and given.value == ("*",))
                row = routine.tree.index_of(site.line.number)
                if is_wanted and row not in rows and (site.line.key, site.ref) not in self._tried:
                    rows.add(row)
                    yield site, given

    def _hint(self, site: CallSite, kind: str) -> Given | None:
        loops = [loop for loop in site.routine.loops if loop.is_written and loop.statement in site.around]
        return self._hinted.around(loops[-1], kind) if loops else self._hinted.of(site.routine).get(kind)

    def _step(self, site: CallSite, given: Given, inliner: Inliner) -> _Step | None:
        try:
            promise = self._hint(site, "assume_pure")
            if promise and site.callee.specifics and matches(promise.value, _names(site)):
                raise Refusal(f"'{site.callee.name}' is promised to be pure, which its statements would not be")
            step = _Step(site, given, inliner.inline(site))
            self._check_growth(step)
            self._statements[step.path] += step.statements
            self._local_bytes[step.path] += step.local_bytes
            return step
        except Clash:
            pass  # the next round has it again
        except Refusal as refusal:
            self._refuse(site, given, refusal)
        except Unwritable:
            self._refuse(
                site, given, Refusal(f"a statement of '{site.callee.name}', or the call, cannot be written anew")
            )
        except (UsageError, Malformed):
            self._refuse(site, given, Refusal(f"'{site.callee.name}' cannot be read"))
        return None

    def _check_growth(self, step: _Step) -> None:
        if self._statements[step.path] + step.statements > MAX_INLINED_STATEMENTS:
            raise Refusal(f"the routine would grow by more than {MAX_INLINED_STATEMENTS:,} statements")
        if not step.local_bytes:
            return
        limit = MAX_RECURSIVE_INLINED_BYTES if _may_recurse(step.site) else MAX_INLINED_BYTES
        if self._local_bytes[step.path] + step.local_bytes > limit:
            raise Refusal(
                f"the locals of '{step.site.callee.name}' may be too large for the caller's stack, "
                f"which may gain {limit:,} bytes"
            )

    def _refuse(self, site: CallSite, given: Given, refusal: Refusal) -> None:
        """A call is tried again once another has been inlined out of its arguments, but is recorded only once."""
        self._tried.add((site.line.key, site.ref))
        if (site.line.key, refusal.reason) not in self._refused:
            self._refused.add((site.line.key, refusal.reason))
            self._ledger.refuse(given, site, self._hinted.source, refusal)

    def _proven(self, steps: list[_Step]) -> list[_Step]:
        while steps and (faults := _faults(steps, self._hinted.source)):
            for step, refusal in faults.items():
                self._refuse(step.site, step.given, refusal)
                self._statements[step.path] -= step.statements
                self._local_bytes[step.path] -= step.local_bytes
            steps = [step for step in steps if step not in faults]
        return steps

    def _keep(self, steps: list[_Step]) -> None:
        if not steps:
            return
        hinted = self._hinted
        source = self._hinted.source
        for step in steps:
            self._ledger.applied(step.given, [step.site], source, {"routine": step.site.callee.name})
        hinted.source = combined(source, (step.edit for step in steps)).apply().source()
        old_keys = {line.key for line in source.tree.lines}
        for routine in hinted.source.routines:
            for loop in (loop for loop in routine.loops if loop.is_written and loop.head.key not in old_keys):
                inherited = {kind: x for kind, x in hinted.of(routine).items() if kind not in _NOT_INHERITED}
                hinted.of(loop).update({kind: replace(x, required=False) for kind, x in inherited.items()})


def _may_recurse(site: CallSite) -> bool:
    routine = site.routine.scope
    if routine.unit.kind == "program":
        return False
    return "recursive" in routine.unit.prefix or routine.program.summary(routine).recursive


def _names(site: CallSite) -> list[str]:
    specifics = (each.unit.name for each in site.callee.specifics)
    return ["%".join(part.name for part in site.ref.parts), site.callee.name, *specifics]


def _faults(steps: list[_Step], source: Source) -> dict[_Step, Refusal]:
    result = combined(source, (step.edit for step in steps)).apply()
    routines = {step.path for step in steps}
    options = Options(source.build, source.file, routines=routines, ignores_directives=True)
    try:
        findings = verify(result.tree, source.tree, result.storage, options).findings
    except UsageError as error:
        return dict.fromkeys(steps, Refusal(f"the verifier cannot read the result: {error.message}"))
    faults: dict[_Step, Refusal] = {}
    for finding in (each for each in findings if each.verdict != NOTE):
        row = finding.line if finding.in_original else result.old_row(finding.line)
        near = [step for step in steps if step.site.routine.unit.name == finding.routine] or steps
        at_fault = [step for step in near if step.site.line.number == row and finding.line not in result.declared]
        if not at_fault and len(near) > 1:  # as for a declaration, which does not show whose it is
            alone = {step: fault for step in near if step not in faults for fault in _faults([step], source).values()}
            if alone or any(step in faults for step in near):
                faults |= alone
                continue
        for step in at_fault or near:
            reason = f"the verifier cannot prove it right for '{step.site.callee.name}': {finding.message}"
            faults.setdefault(step, Refusal(reason, check=finding.check))
    return faults
