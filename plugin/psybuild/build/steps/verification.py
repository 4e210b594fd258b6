"""Verifying a job's output in a separate child process, and mapping the findings to the original lines."""

from dataclasses import replace

from psybuild.build.planning.job import Job
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.texts import Text
from psybuild.build.workspace.whole_program import KIND, Learnt
from psybuild.cache.digests import digest, digest_of
from psybuild.cache.facts import Fact
from psybuild.errors import PsybuildError, UsageError
from psybuild.fortran.lexing.encoding import decode
from psybuild.records.finding import NOT_PROVEN, Finding
from psybuild.records.origins import Place
from psybuild.records.record import Located, Record, RecordedFinding
from psybuild.sites.entries import Entries
from psybuild.sites.settings import Waiver

Findings = dict[str, tuple[Finding, ...]]  # by generated file


def key(workspace: Workspace, job: Job, text: Text, generated: dict[str, bytes]) -> list[Fact]:
    """The cache key for verification. It omits the script and site, so only a changed source or output counts."""
    original = [text.digest, text.fixed] if job.mode == "transmute" else []
    content = [(name, digest(data)) for name, data in generated.items()]
    return [
        (
            "key",
            "verification",
            digest_of([workspace.tools["psybuild"], original, content]),
        )
    ]


def verify(
    workspace: Workspace, job: Job, generated: dict[str, bytes], stage: str
) -> tuple[Findings, list[Fact], Learnt]:
    """Verify the generated files. Return the findings and facts, and what the parent should keep."""
    from psybuild.fortran.tree import read_tree
    from psybuild.verify import api

    program = workspace.program
    is_plain = job.mode == "transmute"
    source = program.name_of(job.source)
    findings: Findings = {}
    with program.learning(source) as learnt, program.memo.listening() as asked:
        for name, data in generated.items():
            text = decode(data)
            file = source if is_plain else name
            try:
                result = read_tree(text, False)
                before = program.build.tree(source) if is_plain else None
                if isinstance(before, UsageError):
                    raise before
                findings[name] = api.verify(result, before, options=api.Options(program.build, file)).findings
            except PsybuildError as error:
                findings[name] = (unverified(error),)
    facts = sorted((KIND, question, value) for question, value in asked.items())
    return findings, facts, learnt


def unverified(error: PsybuildError) -> Finding:
    return Finding("unmodelled", NOT_PROVEN, "", error.line or 0, "", f"not verified: {error.message}", "")


def waivers_for(workspace: Workspace, job: Job) -> list[Waiver]:
    waivers = workspace.plan.site.settings.waive
    return [waiver for waiver in waivers if Entries([waiver.entry]).matching(job.name, job.path)]


def identity(waiver: Waiver) -> str:
    return digest_of([waiver.entry.text, waiver.check, waiver.routine, waiver.variable, waiver.reason])


def with_findings(record: Record, findings: Findings, waivers: list[Waiver]) -> tuple[Record, list[str]]:
    """Add the findings to the record, with waivers applied. Return it and the identities of the waivers used."""
    recorded = []
    used: set[str] = set()
    for name, found in findings.items():

        def place(line: int | None, in_original: bool = False, name: str = name) -> Place | None:
            return record.origins.place(line or 0) if in_original else record.original(name, line or 0)

        for finding in found:
            covering = [waiver for waiver in waivers if waiver.covers(finding)]
            used.update(map(identity, covering))
            recorded.append(
                RecordedFinding(
                    finding.check,
                    finding.verdict,
                    finding.routine,
                    finding.variable,
                    finding.message,
                    finding.fix,
                    place=place(finding.line, finding.in_original) or place(finding.loop_line),
                    loop=place(finding.loop_line),
                    generated=None if finding.in_original else Place(name, finding.line),
                    related=tuple(Located(each.text, place(each.line, each.in_original)) for each in finding.related),
                    waived=covering[0].reason if covering else "",
                )
            )
    return replace(record, verified=True, findings=tuple(recorded)), sorted(used)
