"""What a compiler's flags mean for preprocessing, as its family reads them."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from psybuild.toolchain.compilation import LATEST_STANDARD
from psybuild.toolchain.families import UNKNOWN
from psybuild.toolchain.families.family import FIXED_SUFFIXES, FREE_SUFFIXES, Family
from psybuild.toolchain.storage import Storage, storage_under
from psybuild.toolchain.words import FORCED, SEARCH, anchor, expand

ALGORITHM_SUFFIX = ".x90"
SUFFIXES = (*FREE_SUFFIXES, *FIXED_SUFFIXES, ALGORITHM_SUFFIX)
APIS = ("omp", "acc")
# With the APIs, the kinds of line that a flag can wake.
SIMD = "simd"
CONDITIONAL = "!$"

# These apply to every compiler. The CMake rules also pass -cpp and -nocpp to convey a source's properties.
_VALUED = ("-o", "-D", "-U", *FORCED)
# Options of any family that give the same text other kinds, other literals or other arithmetic.
_DIALECT = (
    r"-f(no-)?(default-.*|real-.*|integer-.*|backslash|wrapv|sign-zero|realloc-lhs|protect-parens|underscoring|p-.*)"
    r"|-ffp-.*|-[ri](2|4|8|16)|-(real|integer|double)-size.*|-M(no)?[ri]8|-(auto)?double|-s ?(real|integer|default)\d+"
)
_FAST_MATH = r"-Ofast|-f(fast-math|unsafe-math-optimizations|reciprocal-math|associative-math|approx-func)"
_DROPPED = re.compile(r"-(c|P|S|E|cpp|nocpp)")


@dataclass(frozen=True)
class Implied:
    """The options that the compiler's command adds by itself, on either side of those that it is given."""

    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class Flags:
    """What a set of compiler flags means for preprocessing, source form and directives."""

    words: tuple[str, ...] = ()  # for the preprocessor, with absolute paths
    search: tuple[str, ...] = ()  # the include directories in `words`
    cpp: bool | None = None  # None leaves it to the suffix
    fixed: bool | None = None
    width: int | None = 72  # of a fixed-form line
    includes: tuple[str, ...] = ()  # where an `include` line looks, in order, with a wrapper's directories
    headers: tuple[str, ...] = ()  # where `#include` may look
    forced: tuple[str, ...] = ()  # headers that every source gets
    fixed_suffixes: tuple[str, ...] = FIXED_SUFFIXES
    storage: Storage = field(default_factory=Storage)
    standard: int = LATEST_STANDARD
    extensions: bool = True
    optimisation: int | None = None
    vectorises: bool | None = None
    reorders_arithmetic: bool = False
    vector_library: bool = False
    dialect: tuple[str, ...] = ()
    directives: tuple[str, ...] = ()  # which of "omp" and "acc" are enabled
    awake: tuple[str, ...] = ()  # the kinds of line that the compiler obeys
    keeps_asleep: bool = False  # preprocessing makes comments of the other kinds, since a later flag would wake them

    def needs_cpp(self, path: str) -> bool:
        suffix = os.path.splitext(path)[1]
        return suffix != suffix.lower() or suffix == ".fpp" if self.cpp is None else self.cpp

    def is_fixed(self, path: str) -> bool:
        suffix = os.path.splitext(path)[1].lower()
        return suffix != ALGORITHM_SUFFIX and (suffix in self.fixed_suffixes if self.fixed is None else self.fixed)


def is_fixed_form(name: str) -> bool:
    """Whether a file is fixed form, judged by its suffix alone, for when the flags are not known."""
    return name.lower().endswith(FIXED_SUFFIXES)


@cache
def understand(flags: tuple[str, ...], family: Family = UNKNOWN, implied: Implied = Implied()) -> Flags:
    """Interpret flags as a compiler of `family` does, together with the options that its command implies."""
    here = os.getcwd()
    given = list(_options(anchor(expand(flags, here), here), family))
    every = [*_options(implied.before, family), *given, *_options(implied.after, family)]
    options = [each for option in every for each in _spellings(option, family)]
    kept = tuple(word for option in given for word in _for_preprocessor(option, family))

    def choice(yes: str, no: str) -> bool | None:
        last = next((each for each in reversed(options) if re.fullmatch(f"{yes}|{no}", each)), None)
        return None if last is None else re.fullmatch(yes, last) is not None

    switches = {"omp": (family.openmp, family.no_openmp), "acc": (family.openacc, family.no_openacc)}
    directives = tuple(api for api in APIS if choice(*switches[api]))
    awake = set(directives)
    if "omp" in directives:
        awake |= {SIMD, CONDITIONAL}
    elif choice(family.simd, family.no_simd):
        awake |= {SIMD, CONDITIONAL} if family.simd_wakes_conditional else {SIMD}
    for_cpp = []
    for each in options:
        for_cpp += each.split(",")[1:] if each.startswith("-Wp,") else [each]
    return Flags(
        words=kept,
        search=_values(kept, SEARCH),
        cpp=choice(f"-cpp|{family.cpp_on}", f"-nocpp|{family.cpp_off}"),
        fixed=choice(family.fixed, family.free),
        width=_width(options, family),
        includes=_values(options, SEARCH[:1]),
        headers=_values(for_cpp, SEARCH),
        forced=_values(for_cpp, FORCED),
        fixed_suffixes=family.fixed_suffixes,
        storage=storage_under(options, family, bool(directives)),
        standard=_standard(options, family),
        extensions=family.has_extensions and not choice(family.strict, family.standard),
        optimisation=_optimisation(options),
        vectorises=choice("-f(tree-(loop-)?)?vectorize", "-fno-(tree-(loop-)?)?vectorize"),
        reorders_arithmetic=family.reorders_arithmetic or any(re.fullmatch(_FAST_MATH, each) for each in options),
        vector_library=bool(choice("-fveclib=(?!none$).+", "-fveclib=none")),
        dialect=tuple(sorted({each for each in options if re.fullmatch(_DIALECT, each)})),
        directives=directives,
        awake=tuple(sorted(awake)),
    )


def directive_flags(flags: tuple[str, ...], family: Family, apis: Collection[str]) -> tuple[str, ...]:
    """Those of the flags that turn these APIs on, with the offload options that a compiler refuses without them."""
    patterns = {"omp": f"{family.openmp}|{family.device_options}", "acc": family.openacc}
    found: list[str] = []
    for option in _options(flags, family):
        if any(re.fullmatch(patterns[api], "".join(option)) for api in apis):
            found += option
    return tuple(found)


def _options(flags: Iterable[str], family: Family) -> Iterator[tuple[str, ...]]:
    """Group words into options, each with its value, so that a value is never read as an option or split from one."""
    pending = list(flags)[::-1]
    while pending:
        word = pending.pop()
        value = next((value for option, value in family.maybe_valued.items() if re.fullmatch(option, word)), None)
        if pending and (word in _VALUED or word in family.valued or (value and re.fullmatch(value, pending[-1]))):
            yield word, pending.pop()
        else:
            yield (word,)


def _spellings(option: tuple[str, ...], family: Family) -> list[str]:
    """The option joined into one word, or one word for each switch if it combines several, as `-emf` does."""
    joined = "".join(option)
    return [joined[:2] + letter for letter in joined[2:]] if re.fullmatch(family.letters, joined) else [joined]


def _for_preprocessor(option: tuple[str, ...], family: Family) -> tuple[str, ...]:
    unwanted = re.compile(f"{_DROPPED.pattern}|{family.dropped}|{family.cpp_on}|{family.cpp_off}")
    spellings = _spellings(option, family)
    wanted = () if option[0] == "-o" else tuple(each for each in spellings if not unwanted.fullmatch(each))
    return option if len(wanted) == len(spellings) else wanted


def _values(words: Iterable[str], options: tuple[str, ...]) -> tuple[str, ...]:
    found = (word[len(option) :] for word in words for option in options if word.startswith(option))
    return tuple(dict.fromkeys(filter(None, found)))


def _standard(options: list[str], family: Family) -> int:
    for option in reversed(options):
        if found := re.fullmatch(family.standard, option):
            year = int(next(filter(None, found.groups()), LATEST_STANDARD))
            if year >= 100:
                return year
            return 1900 + year if year >= 66 else 2000 + year
    return LATEST_STANDARD


def _optimisation(options: list[str]) -> int | None:
    for option in reversed(options):
        if found := re.fullmatch(r"-O(\d*|[sgz]|fast)", option):
            return int(found[1]) if found[1].isdigit() else 3 if found[1] == "fast" else 1
    return None


def _width(options: list[str], family: Family) -> int | None:
    for option in reversed(options):
        for pattern, width in family.widths.items():
            if found := re.fullmatch(pattern, option):
                return int(found[1]) if width == 0 else width
    return 72
