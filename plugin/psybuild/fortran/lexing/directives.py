"""OpenMP and OpenACC directives: a name made of leaf constructs, and clauses."""

import re
from dataclasses import dataclass, replace

from psybuild.fortran.lexing.text import NAME, Malformed, closing, split

# In the order in which they may be combined.
_LEAVES = {
    "omp": "target teams distribute parallel masked master taskloop do loop sections workshare simd",
    "acc": "parallel kernels serial loop",
}
_SIMPLE = {
    "omp": "target enter data,target exit data,target data,target update,declare target,declare simd,"
    "declare reduction,threadprivate,requires,single,section,critical,atomic,ordered,barrier,taskwait,taskgroup,"
    "taskyield,task,flush,nothing",
    "acc": "enter data,exit data,host_data,data,update,wait,atomic,routine,declare,cache,init,shutdown,set",
}
_DECLARATIVE = {
    "threadprivate",
    "declare target",
    "declare simd",
    "declare reduction",
    "requires",
    "routine",
    "declare",
}
_BLOCKS = {"target", "teams", "parallel", "masked", "master", "sections", "workshare", "kernels", "serial"}
_BLOCKS |= {"target data", "single", "critical", "ordered", "taskgroup", "task", "data", "host_data"}
_LOOPS = {"do", "loop", "simd", "distribute", "taskloop"}
# Clauses that may follow a directive's name with no blank between.
_FIRST_CLAUSES = r"nowait|(?:(?:first|last)?private|shared|default|reduction|schedule|collapse|if|copyin)\s*\("
_CLAUSE = re.compile(rf"[\s,]*({NAME})?\s*(\()?")


@dataclass(frozen=True)
class Clause:
    name: str  # empty for the directive's own argument, as in `wait(1)` or `critical(name)`
    argument: str  # with no blanks

    @property
    def modifier(self) -> str:
        """What precedes the colon: the operator of a reduction, the type of a dependence or a map."""
        pieces = split(self.argument, ":")
        return pieces[0] if len(pieces) > 1 else ""

    @property
    def map_type(self) -> str:
        """That of a `map` clause, which may stand anywhere among modifiers such as `always`, or not at all."""
        words = (word.removeprefix("always").removeprefix("close") for word in split(self.modifier))
        return next((word for word in words if word in ("to", "from", "alloc", "release", "delete")), "tofrom")

    @property
    def items(self) -> list[str]:
        pieces = split(self.argument, ":") or [""]
        return split(pieces[0] if self.name in ("linear", "aligned") else pieces[-1])


@dataclass(frozen=True)
class Directive:
    api: str  # "omp" or "acc"; the verifier also uses "do", with the leaf "concurrent"
    leaves: tuple[str, ...]  # ("parallel", "do"), or ("target update",)
    clauses: tuple[Clause, ...] = ()
    end: bool = False
    known: bool = True

    @property
    def name(self) -> str:
        return " ".join((self.api, *self.leaves))

    def has(self, *leaves: str) -> bool:
        return any(leaf in self.leaves for leaf in leaves)

    def all(self, *names: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.name in names]

    def argument(self, name: str) -> str | None:
        return next((clause.argument for clause in self.all(name)), None)

    def items(self, *names: str) -> list[str]:
        return [item for clause in self.all(*names) for item in clause.items]

    def by_device(self) -> "list[Directive]":
        """Split an OpenACC directive at `device_type`: one for each group of devices, with the common clauses first."""
        common: list[Clause] = []
        groups: list[list[Clause]] = []
        for clause in self.clauses:
            if clause.name in ("device_type", "dtype"):
                groups.append([clause])
            elif groups:
                groups[-1].append(clause)
            else:
                common.append(clause)
        # The common `seq` or `auto` is not carried into a device's own clauses, which say how it runs the loop.
        carried = [clause for clause in common if clause.name not in ("seq", "auto")]
        variants = [carried + group for group in groups]
        if not any(group[0].argument == "*" for group in groups):
            variants.insert(0, common)
        return [replace(self, clauses=tuple(clauses)) for clauses in variants]

    @property
    def is_for_device(self) -> bool:
        return self.api == "acc" or "target" in self.name

    @property
    def declarative(self) -> bool:
        return self.leaves[0] in _DECLARATIVE

    @property
    def takes_loop(self) -> bool:
        return self.known and self.leaves[-1] in _LOOPS

    @property
    def takes_block(self) -> bool:
        return self.leaves[-1] in _BLOCKS and not (self.has("ordered") and self.all("depend", "doacross"))


def _spaced(name: str) -> str:
    """A pattern for a name with optional blanks anywhere, as fixed form and continuation lines allow."""
    return r"\s*".join(name.replace(" ", ""))


def _pattern(api: str) -> re.Pattern[str]:
    simple = "|".join(_spaced(name) for name in _SIMPLE[api].split(","))
    combined = "".join(rf"(?:\s*({_spaced(leaf)}))?" for leaf in _LEAVES[api].split())
    follows = rf"(?!\w)|(?={_FIRST_CLAUSES})"
    return re.compile(rf"\s*({_spaced('end')})?\s*(?:({simple})|{combined})(?<=[a-z])(?:{follows})")


_NAMES = {api: _pattern(api) for api in _LEAVES}
_SPELLING = {name.replace(" ", ""): name for names in _SIMPLE.values() for name in names.split(",")}


def parse_directive(api: str, text: str) -> Directive:
    """Parse what follows the sentinel, with continuation lines already joined."""
    text = text.lower()
    named = _NAMES[api].match(text)
    if not named or not any(named.groups()[1:]):
        unknown = re.match(rf"\s*(end\b)?\s*({NAME})", text)
        if not unknown:
            raise Malformed("the directive has no name")
        return Directive(api, (unknown[2],), end=bool(unknown[1]), known=False)
    end, simple, *combined = named.groups()
    words = ["".join(word.split()) for word in (simple, *combined) if word]
    leaves = (_SPELLING[words[0]],) if simple else tuple(words)
    return Directive(api, leaves, parse_clauses(text[named.end() :].rstrip(" \t,")), bool(end))


def parse_clauses(text: str) -> tuple[Clause, ...]:
    clauses = []
    position = 0
    while position < len(text):
        found = _CLAUSE.match(text, position)
        if not found or not (found[1] or found[2]):
            raise Malformed(f"cannot read the directive's clauses from '{text[position:].strip()[:40]}'")
        position = found.end()
        argument = ""
        if found[2]:
            end = closing(text, position - 1)
            argument = "".join(text[position:end].split())
            position = end + 1
        clauses.append(Clause(found[1] or "", argument))
    return tuple(clauses)
