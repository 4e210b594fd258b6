"""The one table of what the verifier models. Whatever is not listed makes its construct "not proven".

A form belongs here if the checks know its effect, or if it has no effect on which accesses may run concurrently.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from psybuild.fortran.lexing.directives import Clause, Directive
from psybuild.fortran.lexing.text import split, words
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.statements import Do, Label

_COPIES = "private firstprivate"
_TASK = f"{_COPIES} shared default if final priority untied mergeable in_reduction allocate"
_OFFLOAD = "if device depend nowait"
_DATA = (
    "copy copyin copyout create no_create present deviceptr attach pcopy pcopyin pcopyout pcreate "
    "present_or_copy present_or_copyin present_or_copyout present_or_create"
)
_QUEUED = "if async wait"
_COMPUTE = f"{_DATA} {_QUEUED} self default device_type dtype"
_SIZES = "num_gangs num_workers vector_length"

# The clauses of each leaf construct; a combined one takes those of all its leaves. "()" is a directive's own argument.
_CLAUSES = {
    "omp parallel": f"{_COPIES} shared default reduction copyin if num_threads proc_bind allocate",
    "omp teams": f"{_COPIES} shared default reduction if num_teams thread_limit allocate",
    "omp do": f"{_COPIES} lastprivate linear reduction schedule collapse ordered order nowait allocate",
    "omp distribute": f"{_COPIES} lastprivate collapse dist_schedule order allocate",
    "omp simd": "private lastprivate linear reduction collapse order if safelen simdlen aligned nontemporal",
    "omp loop": "private lastprivate reduction collapse order bind",
    "omp sections": f"{_COPIES} lastprivate reduction nowait allocate",
    "omp section": "",
    "omp single": f"{_COPIES} copyprivate nowait allocate",
    "omp workshare": "nowait",
    "omp master": "",
    "omp masked": "filter",
    "omp task": f"{_TASK} depend affinity",
    "omp taskloop": f"{_TASK} lastprivate reduction collapse grainsize num_tasks nogroup",
    "omp taskgroup": "task_reduction allocate",
    "omp taskwait": "depend nowait",
    "omp taskyield": "",
    "omp barrier": "",
    "omp critical": "() hint",
    "omp atomic": "read write update capture compare seq_cst acq_rel acquire release relaxed hint",
    "omp ordered": "threads simd",
    "omp flush": "() seq_cst acq_rel acquire release",
    "omp nothing": "",
    "omp target": f"{_COPIES} {_OFFLOAD} map defaultmap in_reduction is_device_ptr has_device_addr thread_limit "
    "allocate",
    "omp target data": "if device map use_device_ptr use_device_addr",
    "omp target enter data": f"{_OFFLOAD} map",
    "omp target exit data": f"{_OFFLOAD} map",
    "omp target update": f"{_OFFLOAD} to from",
    "omp threadprivate": "()",
    "omp declare target": "() to enter link device_type",
    "omp declare simd": "() simdlen aligned inbranch notinbranch",
    "omp declare reduction": "() initializer",  # each use of one is not proven
    "omp requires": "unified_address unified_shared_memory dynamic_allocators atomic_default_mem_order",
    "acc parallel": f"{_COMPUTE} {_SIZES} {_COPIES} reduction",
    "acc serial": f"{_COMPUTE} {_COPIES} reduction",
    "acc kernels": f"{_COMPUTE} {_SIZES}",
    "acc loop": "private reduction collapse tile gang worker vector seq auto independent device_type dtype",
    "acc data": f"{_DATA} {_QUEUED} default",
    "acc enter data": f"{_DATA} {_QUEUED}",
    "acc exit data": f"{_QUEUED} copyout delete detach finalize",
    "acc update": f"{_QUEUED} self host device if_present",
    "acc host_data": "use_device if if_present",
    "acc wait": "() async if",
    "acc atomic": "read write update capture",
    "acc cache": "()",
    "acc routine": "() gang worker vector seq nohost",
    "acc declare": f"{_DATA} device_resident link",
    "acc init": "device_type device_num if",
    "acc shutdown": "device_type device_num if",
    "acc set": "device_type device_num if",
    "do concurrent": f"{_COPIES} shared default reduction",  # its locality specifiers, by OpenMP's names
}
CLAUSES = {name: words(clauses) for name, clauses in _CLAUSES.items()}

# What may stand before a clause's colon. Any other clause may have none.
_MODIFIERS = {
    "if": "parallel simd task taskloop teams target targetdata targetenterdata targetexitdata targetupdate",
    "lastprivate": "conditional",
    "schedule": "monotonic nonmonotonic simd",
    "order": "reproducible unconstrained",
    "depend": "in out inout mutexinoutset inoutset",
    "map": "always close present to from tofrom alloc release delete",
    "defaultmap": "alloc to from tofrom firstprivate none default present",
    "to": "present",
    "from": "present",
    "device": "device_num",
    "grainsize": "strict",
    "num_tasks": "strict",
    "gang": "num static",
    "worker": "num",
    "vector": "length",
    "wait": "queues",
    "copyin": "readonly",
    "copyout": "zero",
    "create": "zero",
}
MODIFIERS = {name: words(modifiers) for name, modifiers in _MODIFIERS.items()}
_REDUCTIONS = words("reduction in_reduction task_reduction")
# In these clauses a colon follows a list or an expression, and not a modifier.
_UNMODIFIED = words("linear aligned allocate num_teams initializer")

# The arguments of the clauses that take one of a few forms.
ARGUMENTS = {
    "default": "shared|none|private|firstprivate|present",
    "defaultmap": r"\w+(:(scalar|aggregate|allocatable|pointer|all))?",
    "schedule": r"([\w,]+:)?(static|dynamic|guided|auto|runtime)(,.+)?",
    "dist_schedule": "static(,.+)?",
    "order": r"(\w+:)?concurrent",
    "bind": "teams|parallel|thread",
    "linear": r"[\w$,]+(:(?!(val|ref|uval|step)\b)[^,]+)?",
    "depend": r"\w+:(?!.*\bomp_all_memory\b).+",
    **dict.fromkeys(words("ordered nowait nogroup untied mergeable seq auto independent threads simd"), ""),
    **dict.fromkeys(words("read write update capture compare"), ""),
}
# The clauses that may differ by `device_type`. The checks take the most parallel choice.
_BY_DEVICE = words(f"{_SIZES} gang worker vector seq auto independent device_type dtype")

# The reader's kinds of statement, in `fortran/lexing/keywords.py`.
STATEMENTS = words("""
    assignment call do while concurrent if if-then else-if else select case where where-block else-where forall
    forall-block associate block continue jump transfer file allocation entry end-do end-if end-select end-where
    end-forall end-associate end-block declaration type end-type enum end-enum interface end-interface contains end
""")
# The modelled attributes, as `fortran/parsing/declarations.py` spells them, with no argument.
ATTRIBUTES = words("""
    dimension allocatable pointer target save intent optional external intrinsic value volatile asynchronous
    contiguous protected public private codimension bind parameter automatic static class data equivalence cray
""")
# The compiler-specific directives that start threads. All others only steer the optimiser.
_THREADING = re.compile(r"\$cuf|(?:dir|dec)\$\s*parallel\b")


@lru_cache(maxsize=4096)
def refusal(directive: Directive) -> str:
    """The part of the directive that is not modelled; empty if all of it is."""
    leaves = [CLAUSES.get(f"{directive.api} {leaf}") for leaf in directive.leaves]
    if not directive.known or None in leaves:
        return f"the '{directive.name}' directive"
    by_device = False
    for clause in directive.clauses:
        if not any((clause.name or "()") in allowed for allowed in leaves if allowed):
            return f"the '{clause.name}' clause" if clause.name else f"this argument of '{directive.name}'"
        if not _has_modelled_form(directive, clause):
            return f"this form of the '{clause.name or directive.name}' {'clause' if clause.name else 'directive'}"
        if by_device and clause.name not in _BY_DEVICE:
            return f"the '{clause.name}' clause after 'device_type'"
        by_device |= clause.name in ("device_type", "dtype") and directive.has("parallel", "serial", "kernels", "loop")
    if directive.all("linear") and directive.argument("collapse") not in (None, "1"):
        return "the 'linear' clause with 'collapse'"
    if by_device and directive.all("gang") and not all(map(_keeps_gangs, directive.by_device())):
        return "a loop that only some device types share among gangs"
    return ""


def _statement_count(loop: Do) -> int:
    return sum(not isinstance(statement, Label) for statement in loop.body)


def misplacement(directive: Directive, around: Sequence[Directive], nest: Sequence[Do]) -> str:
    """Describe why a modelled directive is not modelled inside these others or on these loops; empty if it is."""
    if any(not loop.variable for loop in nest):
        return "a shared-out loop with no count"
    if any(_statement_count(loop) > 1 for loop in nest[:-1]):
        return "code between the loops of a collapsed nest"
    if directive.api == "omp" and any(each.has("simd") for each in around):
        allowed = directive.leaves in (("simd",), ("loop",), ("atomic",), ("nothing",)) or directive.all("simd")
        return "" if allowed else f"'{directive.name}' in a simd loop"
    gathered = {item for each in around for item in each.items("task_reduction", "reduction")}
    if any(each.has("parallel") for each in around) and not gathered.issuperset(directive.items("in_reduction")):
        return "'in_reduction' with no reduction around it"
    return ""


def _has_modelled_form(directive: Directive, clause: Clause) -> bool:
    name = clause.name or ("wait" if directive.has("wait") else "")
    if name in ARGUMENTS and not re.fullmatch(ARGUMENTS[name], clause.argument):
        return False
    if not name or name in _UNMODIFIED or not clause.modifier:
        return True
    modifiers = split(clause.modifier)
    if name in _REDUCTIONS:
        return modifiers[:-1] in ([], ["default"])
    return len(split(clause.argument, ":")) == 2 and all(each in MODIFIERS.get(name, ()) for each in modifiers)


def _keeps_gangs(variant: Directive) -> bool:
    return bool(variant.all("gang", "seq") or not variant.all("worker", "vector"))


def refused_declarations(unit: Unit) -> list[tuple[int, str]]:
    """The line and description of each unmodelled directive outside the body, such as `declare variant`."""
    found = [(line.number, why) for line in unit.specification if line.directive and (why := refusal(line.directive))]
    return found + [(line.number, f"'!{line.pragma}'") for line in unit.pragmas if _THREADING.match(line.pragma)]


def refused_attributes(attributes: frozenset[str]) -> list[str]:
    return sorted(each for each in attributes if each.partition("(")[0] not in ATTRIBUTES)
