"""Procedures whose effects are fixed by a standard: intrinsics, the OpenMP and OpenACC runtimes, and LFRic."""

import re
from itertools import takewhile

from psybuild.fortran.expressions import Expr, Keyword, Ref, named, value_of
from psybuild.fortran.text import words

ELEMENTAL = words("""
    abs achar acos acosh adjustl adjustr aimag aint alog alog10 amax0 amax1 amin0 amin1 amod anint asin asinh atan
    atan2 atanh bessel_j0 bessel_j1 bessel_y0 bessel_y1 btest cabs ceiling char cmplx conjg cos cosh dabs dacos
    dasin datan datan2 dble dcmplx dcos dcosh dexp dfloat dim dint dlog dlog10 dmax1 dmin1 dmod dnint dprod dsign
    dsin dsinh dsqrt dtan dtanh erf erfc erfc_scaled exp exponent float floor fraction gamma hypot iabs iachar iand
    ibclr ibits ibset ichar idim idint idnint ieee_is_finite ieee_is_nan ieor ifix index int ior ishft ishftc isign
    isnan leadz len_trim lge lgt lle llt log log10 log_gamma logical max max0 max1 merge min min0 min1 mod modulo
    nearest nint not popcnt poppar real rrspacing scale scan set_exponent shifta shiftl shiftr sign sin sinh sngl
    spacing sqrt tan tanh trailz verify
    acosd asind atan2d atand cosd sind tand cotan ccos cexp clog csin csqrt cdabs cdexp cdlog cdsqrt dconjg ddim derf
    derfc dgamma dimag dreal imag lgamma algama and or xor lshift rshift dshiftl dshiftr maskl maskr merge_bits
    is_iostat_end is_iostat_eor out_of_range ieee_is_negative ieee_is_normal ieee_value ieee_copy_sign
""")
# These look at an argument's shape or type, never at its value.
INQUIRY = words("""
    allocated associated bit_size c_loc c_sizeof digits epsilon huge is_contiguous kind lbound len maxexponent
    minexponent new_line extends_type_of same_type_as loc c_associated
    precision present radix range rank shape size sizeof storage_size tiny ubound
""")
TRANSFORMATIONAL = words("""
    all any bessel_jn bessel_yn count cshift dot_product eoshift findloc iall iany iparity matmul maxloc maxval
    minloc minval norm2 null pack parity product repeat reshape selected_int_kind selected_real_kind spread sum
    selected_char_kind transfer transpose trim unpack
""")
_UNORDERED = words("move_alloc mvbits fegetenv fesetenv")
GUARDS = words("present allocated associated")  # whether a thing may be used at all
REARRANGING = words("transpose spread cshift reshape")
REDUCING = words("sum product maxval minval dot_product any all count")
_EXTENSIONS = words("""
    abort backtrace exit flush isnan loc sizeof and or xor lshift rshift erf erfc derf derfc gamma dgamma lgamma algama
    cotan imag hypot norm2 acosd asind atan2d atand cosd sind tand acosh asinh atanh
""")
# The arguments of the functions whose values are worked out, in their order.
_KEYWORDS = {
    **dict.fromkeys(("size", "lbound", "ubound"), ("array", "dim", "kind")),
    **dict.fromkeys(("mod", "modulo"), ("a", "p")),
    "int": ("a", "kind"),
    "transpose": ("matrix",),
    "spread": ("source", "dim", "ncopies"),
    "cshift": ("array", "shift", "dim"),
    "reshape": ("source", "shape", "pad", "order"),
    **dict.fromkeys(("sum", "product", "maxval", "minval"), ("array", "dim", "mask")),
    **dict.fromkeys(("any", "all", "count"), ("mask", "dim", "kind")),
    "dot_product": ("vector_a", "vector_b"),
    "merge": ("tsource", "fsource", "mask"),
    "selected_real_kind": ("p", "r", "radix"),
}
_RESULTS = {
    "integer": words("""
        bit_size ceiling count digits exponent findloc floor iachar ichar idint idnint ifix index int kind lbound leadz
        len len_trim max1 maxexponent maxloc min1 minexponent minloc nint popcnt poppar precision radix range rank scan
        selected_int_kind selected_real_kind shape size sizeof c_sizeof storage_size trailz ubound verify loc
    """),
    "real": words("aimag amax0 amin0 cabs cdabs dble dfloat dimag dprod dreal float imag real sngl"),
    "complex": words("cmplx dcmplx"),
    "logical": words("""
        all allocated any associated btest c_associated extends_type_of ieee_is_finite ieee_is_nan ieee_is_negative
        ieee_is_normal is_contiguous is_iostat_end is_iostat_eor isnan lge lgt lle llt out_of_range present same_type_as
    """),
    "character": words("achar char new_line"),
}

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
    return name in ELEMENTAL or name in INQUIRY or name in TRANSFORMATIONAL


def may_be_replaced(name: str) -> bool:
    """Whether the intrinsic may be missing from a compiler, which then calls the build's procedure of that name."""
    return name in _EXTENSIONS


def result_type(name: str) -> str:
    """The type of an intrinsic's result, or "" if it is that of the first argument."""
    return next((spelt for spelt, names in _RESULTS.items() if name in names), "")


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
    if is_lock(name) or name == "associated":
        return "-"
    if name in INQUIRY:
        is_subject = keyword == "array" or (position == 0 and keyword not in ("dim", "kind"))
        return "-" if is_subject else "r"
    if keyword and name in _SUBROUTINES:
        return "u"
    return _ROLES.get(name, "")[position : position + 1] or "r"


def by_keyword(call: Ref) -> dict[str, Expr]:
    """A call's arguments, by the names of the dummies. Empty if those are not known."""
    pairs = zip(_KEYWORDS.get(call.name, ()), call.args, strict=False)
    return {x.name if isinstance(x, Keyword) else name: value_of(x) for name, x in pairs}


def by_position(call: Ref) -> Ref:
    """A call with its keyword arguments put in their places. Those after one that is absent are left out."""
    if call.name not in _KEYWORDS or call.parts[1:] or not any(isinstance(arg, Keyword) for arg in call.args):
        return call
    given = by_keyword(call)
    placed = list(takewhile(given.__contains__, _KEYWORDS[call.name]))
    is_whole = call.name in REDUCING or call.name in REARRANGING  # the rest change more than the result's kind
    return call if is_whole and len(placed) < len(given) else named(call.name, *map(given.__getitem__, placed))
