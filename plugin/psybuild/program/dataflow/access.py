"""One use that a statement or a call makes of an operand. `accesses.py` and `call_sites.py` decide what they are."""

from enum import Enum, auto
from typing import NamedTuple

from psybuild.fortran.expressions import Expr, Part, Ref
from psybuild.program.libraries import Parameter
from psybuild.program.scopes.names import Variable


class Mode(Enum):
    READ = auto()
    READ_TYPE = auto()  # the selector of a `select type`
    INQUIRE = auto()  # only its shape, status or address is used
    WRITE = auto()
    UPDATE = auto()  # read, and then perhaps written
    BIND = auto()  # to an associate name, or to a dummy: the uses of that name say what happens to it
    POINT_AT = auto()  # the right of `=>`
    REPOINT = auto()  # the left of `=>`
    NULLIFY = auto()
    ALLOCATE = auto()
    DEALLOCATE = auto()


WRITING = (Mode.WRITE, Mode.UPDATE)
ALLOCATING = (Mode.ALLOCATE, Mode.DEALLOCATE, Mode.NULLIFY)
DEFINING = (Mode.WRITE, Mode.REPOINT, *ALLOCATING)  # what stands there is a variable, whose old value is not used


class Access(NamedTuple):
    expr: Expr
    mode: Mode
    certain: bool = True  # all of it is used so, every time
    runs_on: bool = False  # it may only be the first of the elements that are used
    is_worst_case: bool = False  # nothing shows that it is written, and nothing rules that out
    may_reallocate: bool = False  # an assignment may allocate it anew
    is_moved: bool = False  # `move_alloc` takes its allocation, or gives it another
    parameter: Parameter | None = None  # what a known library's table says of it

    @property
    def ref(self) -> Ref:
        """The operand, if it is known to be a designator."""
        assert isinstance(self.expr, Ref)
        return self.expr


def without_last_subscripts(ref: Ref) -> Ref:
    return Ref((*ref.parts[:-1], Part(ref.parts[-1].name)))


def is_read_only(variable: Variable) -> bool:
    return variable.has("parameter") or (variable.has("intent(in)") and not variable.has("pointer"))
