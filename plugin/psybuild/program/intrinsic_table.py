"""The one table of Fortran's intrinsic functions. `intrinsics.py` has the queries on it.

A line gives names, their arguments, the type of their result, and their traits. The arguments are left out where
there are several forms, or any number of them. The result is a type, or:

same      the type and kind that all the arguments have
first     the type of the first argument, and its kind unless a `kind` is given
product   the type and kind of the product of the arguments
unknown   a type that is not worked out
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple


class Trait(Enum):
    ELEMENTAL = auto()
    INQUIRY = auto()  # looks at its first argument's shape or type, never at its value
    TRANSFORMATIONAL = auto()
    DEVICE = auto()  # every offloading compiler has it in a kernel
    REPLACEABLE = auto()  # a compiler may lack it, and then calls the build's procedure of that name
    FAULTS = auto()  # some arguments raise an exception
    MATHS = auto()  # the maths library computes it: it is slow, and a vector form may round otherwise
    EXACT = auto()  # is a vector instruction, which gives the scalar one's bits
    UNSIGNED = auto()  # is never negative, nor a negative zero
    ASSOCIATIVE = auto()  # and commutative, so that it can be a reduction's operator
    ARITHMETIC = auto()  # on integers, it is followed like an operator
    BOUNDS = auto()  # gives a bound or an extent
    ADDRESS = auto()
    IDENTITY = auto()  # can tell a variable from a copy of it
    SCANS = auto()  # the compiler makes a loop, or calls its library, to combine an array's elements
    REDUCES = auto()  # gives a scalar, unless it has a `dim`
    REARRANGES = auto()  # each element of its result is one of its argument's
    EXPANDS = auto()  # psybuild can write it as loops
    STORES = auto()  # its arguments are worked out into temporary arrays first


class Intrinsic(NamedTuple):
    generic: str  # its own name, unless it is a specific name such as `dsqrt`
    arguments: tuple[str, ...]
    result: str
    traits: frozenset[Trait]


_ELEMENTAL = """
abs                               | a                              | same      | device exact unsigned arithmetic
max min                           |                                | same      | device exact associative arithmetic
mod modulo                        | a p                            | same      | device faults arithmetic
sign                              | a b                            | same      | device
dim                               | x y                            | same      | device
merge                             | tsource fsource mask           | first     | device
sqrt                              | x                              | same      | device exact faults
exp                               | x                              | same      | device maths faults unsigned
log log10 asin acos sinh cosh     | x                              | same      | device maths faults
sin cos tan atan tanh             | x                              | same      | device maths
atan2                             | y x                            | same      | device maths
acosh atanh acosd asind           | x                              | same      | device maths faults replaceable
gamma log_gamma                   | x                              | same      | device maths faults replaceable
asinh erf erfc                    | x                              | same      | device maths replaceable
sind cosd tand atand cotan        | x                              | same      | device maths replaceable
atan2d                            | y x                            | same      | device maths replaceable
hypot                             | x y                            | same      | device maths replaceable unsigned
erfc_scaled bessel_j0 bessel_j1   | x                              | same      | maths
bessel_y0 bessel_y1               | x                              | same      | maths faults
int nint floor ceiling            | a kind                         | integer   | device faults
aint anint                        | a kind                         | first     | device
real                              | a kind                         | real      | device exact
dble                              | a                              | real      | device exact
dprod                             | x y                            | real      | device
amax0 amin0                       |                                | real      | device
max1 min1                         |                                | integer   | device
cmplx                             | x y kind                       | complex   | device
dcmplx                            | x y                            | complex   | device
conjg                             | z                              | same      | device
aimag                             | z                              | real      | device
imag                              | z                              | real      | device replaceable
cabs cdabs                        | a                              | real      | device unsigned
logical                           | l kind                         | first     | device
exponent                          | x                              | integer   | device
fraction                          | x                              | same      | device
nearest                           | x s                            | first     | device
scale                             | x i                            | first     | device
set_exponent                      | x i                            | first     |
spacing rrspacing                 | x                              | same      |
isnan                             | x                              | logical   | device replaceable
out_of_range                      | x mold round                   | logical   |
ieee_is_finite ieee_is_nan        | x                              | logical   |
ieee_is_negative ieee_is_normal   | x                              | logical   |
ieee_value                        | x class                        | first     |
ieee_copy_sign                    | x y                            | first     |
iand ior ieor                     | i j                            | first     | device associative
and or xor                        | i j                            | first     | device replaceable
not                               | i                              | first     | device
btest                             | i pos                          | logical   | device
ibclr ibset                       | i pos                          | first     | device
ibits                             | i pos len                      | first     | device
ishft shifta shiftl shiftr        | i shift                        | first     | device
lshift rshift                     | i shift                        | first     | device replaceable
ishftc                            | i shift size                   | first     | device
dshiftl dshiftr                   | i j shift                      | first     | device
merge_bits                        | i j mask                       | first     | device
maskl maskr                       | i kind                         | integer   | device
leadz trailz popcnt poppar        | i                              | integer   | device
achar char                        | i kind                         | character |
iachar ichar                      | c kind                         | integer   | device
adjustl adjustr                   | string                         | first     |
len_trim                          | string kind                    | integer   | device
index                             | string substring back kind     | integer   | device
scan verify                       | string set back kind           | integer   | device
lge lgt lle llt                   | string_a string_b              | logical   | device
is_iostat_end is_iostat_eor       | i                              | logical   |
"""
_INQUIRY = """
size                              | array dim kind                 | integer   | device bounds
lbound ubound                     | array dim kind                 | integer   | device bounds identity
shape                             | source kind                    | integer   |
rank                              | a                              | integer   |
is_contiguous                     | array                          | logical   | identity
present                           | a                              | logical   | device
allocated                         |                                | logical   |
associated                        | pointer target                 | logical   |
c_associated                      | c_ptr_1 c_ptr_2                | logical   |
loc                               | x                              | integer   | address identity replaceable
c_loc                             | x                              | unknown   | address identity
huge tiny epsilon                 | x                              | first     | device
kind digits precision radix range | x                              | integer   | device
maxexponent minexponent c_sizeof  | x                              | integer   |
sizeof                            | x                              | integer   | replaceable
bit_size                          | i                              | integer   | device
storage_size                      | a kind                         | integer   |
len                               | string kind                    | integer   |
new_line                          | a                              | character |
extends_type_of                   | a mold                         | logical   |
same_type_as                      | a b                            | logical   |
"""
_TRANSFORMATIONAL = """
sum product maxval minval         | array dim mask                 | first     | device scans reduces expands
any all                           | mask dim                       | logical   | device scans reduces expands
count                             | mask dim kind                  | integer   | device scans reduces expands
dot_product                       | vector_a vector_b              | product   | device scans reduces expands
iall iany iparity                 | array dim mask                 | first     | scans reduces
parity                            | mask dim                       | first     | scans reduces
norm2                             | x dim                          | first     | scans reduces replaceable
maxloc minloc                     | array dim mask kind back       | integer   | scans
findloc                           | array value dim mask kind back | integer   | scans
matmul                            | matrix_a matrix_b              | product   | scans stores
transpose                         | matrix                         | first     | rearranges expands
spread                            | source dim ncopies             | first     | rearranges expands stores
cshift                            | array shift dim                | first     | rearranges expands stores
reshape                           | source shape pad order         | first     | rearranges expands stores
eoshift                           | array shift boundary dim       | first     | stores
pack                              | array mask vector              | first     | stores
unpack                            | vector mask field              | first     | stores
transfer                          | source mold size               | unknown   | stores
null                              | mold                           | unknown   |
bessel_jn bessel_yn               |                                | real      | maths
repeat                            | string ncopies                 | first     |
trim                              | string                         | first     |
selected_int_kind                 | r                              | integer   | device
selected_real_kind                | p r radix                      | integer   |
selected_char_kind                | name                           | integer   |
"""
# Fortran 77's names for one type of argument, and vendors' additions to them. Each is otherwise like its generic.
_INTEGER_SPECIFICS = "iabs=abs max0=max min0=min isign=sign idim=dim float=real dfloat=dble"
_OTHER_SPECIFICS = """
dabs=abs amax1=max dmax1=max amin1=min dmin1=min amod=mod dmod=mod dsign=sign ddim=dim dsqrt=sqrt dexp=exp alog=log
dlog=log alog10=log10 dlog10=log10 dsin=sin dcos=cos dtan=tan dasin=asin dacos=acos datan=atan datan2=atan2 dsinh=sinh
dcosh=cosh dtanh=tanh derf=erf derfc=erfc dgamma=gamma algama=log_gamma lgamma=log_gamma ifix=int idint=int
idnint=nint dint=aint dnint=anint sngl=real csqrt=sqrt cdsqrt=sqrt cexp=exp cdexp=exp clog=log cdlog=log csin=sin
ccos=cos dconjg=conjg dimag=aimag dreal=dble
"""


def _rows(table: str, category: Trait) -> Iterator[tuple[str, Intrinsic]]:
    for line in table.strip().splitlines():
        names, arguments, result, words = line.split("|")
        traits = frozenset(Trait[word.upper()] for word in words.split()) | {category}
        for name in names.split():
            yield name, Intrinsic(name, tuple(arguments.split()), result.strip(), traits)


def _table() -> dict[str, Intrinsic]:
    table = dict(_rows(_ELEMENTAL, Trait.ELEMENTAL))
    table.update(_rows(_INQUIRY, Trait.INQUIRY))
    table.update(_rows(_TRANSFORMATIONAL, Trait.TRANSFORMATIONAL))
    for pair in _INTEGER_SPECIFICS.split():
        specific, generic = pair.split("=")
        table[specific] = table[generic]
    for pair in _OTHER_SPECIFICS.split():
        specific, generic = pair.split("=")
        table[specific] = table[generic]._replace(traits=table[generic].traits - {Trait.ARITHMETIC})
    return table


INTRINSICS = _table()
