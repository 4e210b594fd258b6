"""Procedures whose effects are fixed by a standard: intrinsics, the OpenMP and OpenACC runtimes, and LFRic.

What is known of an intrinsic function is in `intrinsic_table.py`. Add a trait there, not a list elsewhere.
"""

import re

from psybuild.fortran.expressions import Expr, Keyword, Ref, named, value_of
from psybuild.fortran.lexing.text import words
from psybuild.program.intrinsic_table import INTRINSICS, Trait


def _having(*traits: Trait) -> frozenset[str]:
    return frozenset(name for name, row in INTRINSICS.items() if row.traits.issuperset(traits))


# `Trait` says what each of these means.
ELEMENTAL = _having(Trait.ELEMENTAL)
INQUIRY = _having(Trait.INQUIRY)
TRANSFORMATIONAL = _having(Trait.TRANSFORMATIONAL)
ON_DEVICES = _having(Trait.DEVICE)
MAY_FAULT = _having(Trait.FAULTS)
MATHS_LIBRARY = _having(Trait.MATHS)
EXACT_IN_VECTORS = _having(Trait.EXACT)
NEVER_NEGATIVE = _having(Trait.UNSIGNED)
ASSOCIATIVE = _having(Trait.ASSOCIATIVE)
INTEGER_ARITHMETIC = _having(Trait.ARITHMETIC)
BOUND_INQUIRIES = _having(Trait.BOUNDS)
GIVES_ADDRESS = _having(Trait.ADDRESS)
TELLS_A_COPY = _having(Trait.IDENTITY)
SCANNING = _having(Trait.SCANS)
SCALAR_WITHOUT_DIM = _having(Trait.REDUCES)
REDUCING = _having(Trait.REDUCES, Trait.EXPANDS)
REARRANGING = _having(Trait.REARRANGES, Trait.EXPANDS)
STORES_ARGUMENTS = _having(Trait.STORES)
_REPLACEABLE = _having(Trait.REPLACEABLE) | words("abort backtrace exit flush")

# For each attribute that lets a thing be absent, the inquiry that says whether it may be used at all.
EXISTENCE_TESTS = {"optional": "present", "allocatable": "allocated", "pointer": "associated"}
GUARDS = frozenset(EXISTENCE_TESTS.values())

_UNORDERED = words("move_alloc mvbits fegetenv fesetenv")
# For each argument in order: r is read, w is written, u is both.
_SUBROUTINES = {
    "random_number": "w",
    "random_seed": "uuu",
    "cpu_time": "w",
    "system_clock": "www",
    "date_and_time": "wwww",
    "move_alloc": "uw",
    "mvbits": "rrrur",
    "flush": "r",
    "abort": "",
    "exit": "r",
    "backtrace": "",
    "fegetenv": "w",  # C's, which act on the calling thread alone
    "fesetenv": "r",
}
# Kept until the device's plan reads the libraries' tables.
# OpenACC runtime routines that act as a directive, each with that directive's name and clause.
_ACC_MOVES = {
    **dict.fromkeys(("copyin", "pcopyin", "present_or_copyin"), ("enter data", "copyin")),
    **dict.fromkeys(("create", "pcreate", "present_or_create"), ("enter data", "create")),
    **dict.fromkeys(("copyout", "copyout_finalize"), ("exit data", "copyout")),
    **dict.fromkeys(("delete", "delete_finalize"), ("exit data", "delete")),
    "update_device": ("update", "device"),
    "update_self": ("update", "self"),
}
ACC_TRANSFERS = {f"acc_{name}{how}": move for name, move in _ACC_MOVES.items() for how in ("", "_async")}
_ROLES = _SUBROUTINES | dict.fromkeys(ACC_TRANSFERS, "u")
_LFRIC_METHOD = re.compile(
    r"get_(proxy|mesh|nlayers|ndf|undf|ncell|ncolours|ntilecolours|halo_depth|colour_map|coloured_tiling_map"
    r"|whole_\w*(dofmap|cell_map)|stencil_\w+|last_\w*(cell|dof|tile)\w*)|is_dirty|set_dirty|set_clean|halo_exchange\w*"
)


def is_runtime(name: str) -> bool:
    return name in _ROLES or name.startswith(("omp_get_", "omp_in_", "acc_wait", "acc_async_wait")) or is_lock(name)


def is_lock(name: str) -> bool:
    return bool(re.fullmatch(r"omp_(set|unset|init|destroy|test)_(nest_)?lock", name))


def synchronises(name: str) -> bool:
    """Whether a library procedure takes a lock, or starts or waits for asynchronous work."""
    return is_lock(name) or name.startswith("acc_")


def is_intrinsic(name: str) -> bool:
    return name in INTRINSICS


def may_be_replaced(name: str) -> bool:
    """Whether the intrinsic may be missing from a compiler, which then calls the build's procedure of that name."""
    return name in _REPLACEABLE


def generic_name(name: str) -> str:
    """`sqrt` for `dsqrt`. Any name but a specific intrinsic's is returned as it is."""
    return INTRINSICS[name].generic if name in INTRINSICS else name


def result_of(name: str) -> str:
    """The type of an intrinsic's result, or the table's rule for it. Empty for any other name."""
    return INTRINSICS[name].result if name in INTRINSICS else ""


def order_shows(name: str, statement: bool) -> str:
    """A phrase for what a library procedure does that depends on order or on threads, or "" if nothing does."""
    if name.startswith("random_"):
        return "draws random numbers"
    if name.startswith(("omp_get_thread", "omp_get_num_threads", "omp_in_", "omp_get_level", "omp_get_active")):
        return f"calls {name}, whose answer depends on the threads"
    return f"calls {name}" if statement and name not in _UNORDERED and not is_lock(name) else ""


def takes_in(order_shown: str) -> bool:
    """Whether an order-dependent effect feeds values into the program: input, or random numbers."""
    return order_shown.endswith(("does input", "draws random numbers"))


def knows(name: str) -> bool:
    return is_intrinsic(name) or is_runtime(name)


def is_lfric_method(name: str) -> bool:
    return bool(_LFRIC_METHOD.fullmatch(name))


def role(name: str, position: int, keyword: str = "") -> str:
    """How a library procedure uses an argument: a letter as in `_SUBROUTINES`, or "-" if its value is not used."""
    if keyword in _arguments(name):
        position = _arguments(name).index(keyword)
    if is_lock(name) or name == "associated" or (name in INQUIRY and position == 0):
        return "-"
    if keyword and name in _SUBROUTINES:
        return "u"
    return _ROLES.get(name, "")[position : position + 1] or "r"


def _arguments(name: str) -> tuple[str, ...]:
    return INTRINSICS[name].arguments if name in INTRINSICS else ()


def by_keyword(call: Ref) -> dict[str, Expr]:
    """A call's arguments, by the names of the dummies. Empty if those are not known, or do not suit the call."""
    names = _arguments(call.name)
    given = {}
    for name, argument in zip(names, call.args, strict=False):
        given[argument.name if isinstance(argument, Keyword) else name] = value_of(argument)
    is_whole = len(given) == len(call.args) and all(name in names for name in given)
    return given if is_whole else {}


def in_standard_order(call: Ref) -> Ref:
    """The same call with its keyword arguments in order, and with no keyword that their place makes needless.

    A `kind` that sets the kind of a count or a position keeps its keyword, so that nobody reads it as data.
    """
    has_keywords = any(isinstance(argument, Keyword) for argument in call.args)
    if call.parts[1:] or not has_keywords or not (given := by_keyword(call)):
        return call
    arguments: list[Expr] = []
    needs_keyword = False
    for name in _arguments(call.name):
        if name not in given:
            is_second_form = name == "dim" and "mask" in given and _arguments(call.name)[0] == "array"  # sum(a, mask)
            needs_keyword |= not is_second_form
            continue
        needs_keyword |= name == "kind" and call.name not in ELEMENTAL
        arguments.append(Keyword(name, given[name]) if needs_keyword else given[name])
    return named(call.name, *arguments)


def by_position(call: Ref) -> Ref:
    """As `in_standard_order`, for a caller that wants the value: an inquiry about bounds loses a keyword `kind`."""
    call = in_standard_order(call)
    last = call.args[-1] if call.args else None
    if call.name in BOUND_INQUIRIES and not call.parts[1:] and isinstance(last, Keyword) and last.name == "kind":
        return named(call.name, *call.args[:-1])
    return call
