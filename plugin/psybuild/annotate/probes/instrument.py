"""Adding the probes that were asked for to one generated file."""

from collections.abc import Callable

from psybuild.annotate.probes import claims
from psybuild.annotate.probes.nests import Describer, kernel_nest
from psybuild.annotate.probes.order import run_backwards
from psybuild.annotate.probes.probed import ProbedFile
from psybuild.annotate.probes.timers import Timers
from psybuild.errors import UsageError
from psybuild.fortran.tree import read_tree
from psybuild.program.linked.build import Build
from psybuild.records.probes import Catalogue, Claim, Nest, Probed, Probes, claim_name, kernel_of, loop_name
from psybuild.records.record import Record
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


def with_probes(
    text: str, name: str, record: Record, probes: Probes, build: Build, file: str, source_name: Callable[[str], str]
) -> str:
    """Adds probes to `text`, the generated file `name` that came from the build's `file`. Unreadable text gets none."""
    try:
        source = Source(read_tree(text.removesuffix("\n") + "\n", name.endswith(".f")), build, file)
    except UsageError:
        return text
    original = (build.files.read(file) or ("", False))[0] if record.mode == "transmute" else text
    probed = ProbedFile(source, record, name, original)
    loops = dict[str, Probed]()
    named = {loop: probed.name_of(loop.statement, each) for each in probed.routines for loop in each.loops}
    partly = _check_claims(probes.claims, named, probed)
    if probes.directory:
        for routine in probed.routines:
            Timers(probed, routine, probes, loops).add()
    backwards: list[str] = []
    for routine in probed.routines:
        backwards += run_backwards(probed, routine, probes.backwards)
    nests = _kernels(named, probes.described) if record.mode == "psykal" else {}
    if probes.described and record.annotated:
        nests = _describer(record, build, file, source_name).nests(probes.described)
    if not (probed.slots or backwards or nests or any(each.unit.kind == "program" for each in probed.routines)):
        return text
    catalogue = Catalogue(
        probed.key, tuple(probed.slots), tuple(loops.values()), tuple(backwards), tuple(partly), nests
    )
    return probed.finished(probes.directory) + "".join(f"{row}\n" for row in catalogue.as_comments())


def _check_claims(wanted: tuple[Claim, ...], named: dict[Loop, str], file: ProbedFile) -> list[str]:
    """Adds the checks of the claims about this file's loops, and returns the names of those not checked in full."""
    partly = []
    for claim in wanted:
        loop = next((each for each, name in named.items() if name == claim.loop), None)
        if loop and not claims.check(claim, loop, file):
            partly.append(claim_name(claim))
    return partly


def _describer(record: Record, build: Build, file: str, source_name: Callable[[str], str]) -> Describer:
    def name_of(loop: Loop) -> str:
        place = record.origins.place(loop.first)
        return loop_name(record.source, place) if place else ""

    tree = build.tree(file)
    if isinstance(tree, UsageError):
        raise tree
    return Describer(Source(tree, build, file), name_of, source_name)


def _kernels(named: dict[Loop, str], wanted: tuple[str, ...]) -> dict[str, Nest]:
    def is_repeated(loop: Loop) -> bool:
        elsewhere = (name for other, name in named.items() if other.routine is not loop.routine)
        return kernel_of(named[loop]) in map(kernel_of, elsewhere)

    return {name: kernel_nest(name, loop, is_repeated(loop)) for loop, name in named.items() if name in wanted}
