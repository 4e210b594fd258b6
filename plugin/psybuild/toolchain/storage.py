"""Where a compiler's flags put local variables, and whether they give them values."""

import re
from dataclasses import dataclass

from psybuild.toolchain.families.family import Family

_WIDEST_SCALAR = 32  # bytes


@dataclass(frozen=True)
class Storage:
    saves_all: bool = False
    static_above: int | None = None  # larger arrays, strings and structures are static
    is_limit_given: bool = False  # a flag sets `static_above`, which then holds under OpenMP too
    initialises: bool = False
    stack_arrays: bool = False  # automatic arrays are on the stack
    stack_temporaries: bool = False


def storage_under(options: list[str], family: Family, has_directives: bool) -> Storage:
    def last(pattern: str) -> re.Match[str] | None:
        return next(filter(None, (re.fullmatch(pattern, each) for each in reversed(options))), None)

    def choice(yes: str, no: str, default: bool) -> bool:
        found = last(f"{yes}|{no}")
        return re.fullmatch(yes, found[0]) is not None if found else default

    is_recursive = choice(family.recursive, family.no_recursive, False)
    saves_all = choice(family.static_locals, family.no_static_locals, False)
    limit = None if is_recursive else last(family.static_limit)
    static_above = None if is_recursive or has_directives else family.static_above
    if limit and limit.lastindex:
        given = int(limit[limit.lastindex])
        static_above = given if given >= 0 else None
        saves_all = saves_all or 0 <= given < _WIDEST_SCALAR
    elif limit:
        static_above = 0
    if static_above and last(family.wider_kinds):
        static_above //= 2  # sizes are reckoned with the usual kinds
    return Storage(
        saves_all=saves_all,
        static_above=static_above,
        is_limit_given=bool(limit) or saves_all,
        initialises=bool(last(family.initialises_locals)),
        stack_arrays=choice(family.stack_arrays, family.heap_arrays, family.has_stack_arrays),
        stack_temporaries=choice(family.stack_arrays, family.heap_arrays, family.has_stack_temporaries),
    )
