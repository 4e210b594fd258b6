"""What OpenMP and OpenACC directives do to the loops under them."""

import re
from dataclasses import dataclass

from psybuild.report.scan.statements import bracketed, split_list

_OMP_WORD = "target|teams|distribute|parallel|taskloop|do|loop|simd|workshare|masked|master"
_CONSTRUCTS = {
    "omp": re.compile(rf"(end)?(?!target(?:data|update|enter|exit))((?:{_OMP_WORD})+)"),
    "acc": re.compile(r"(end)?((?:parallel|kernels|serial)(?:loop)?|loop)"),
}
_WORD = re.compile(f"{_OMP_WORD}|kernels|serial")
_SHARING = {"do", "loop", "taskloop", "distribute"}
# Clauses with no argument, which a directive's text with its blanks removed runs into the next.
_BARE = re.compile(r"nowait|independent|seq|auto|gang|worker|vector(?!_)|async|wait|ordered|untied|nogroup")
_UNORDERED = re.compile(r"(first|last)?private|shared|reduction|map|present|copy(in|out)?|create")


@dataclass(frozen=True)
class Directive:
    family: str  # omp | acc
    words: tuple[str, ...]
    clauses: tuple[str, ...]
    is_end: bool

    @property
    def on_loop(self) -> bool:
        return not _SHARING.isdisjoint(self.words) or "simd" in self.words

    @property
    def shares(self) -> bool:
        return not _SHARING.isdisjoint(self.words) and "seq" not in self.clauses

    @property
    def on_device(self) -> bool:
        return "target" in self.words or (self.family == "acc" and self.words[0] in ("parallel", "kernels"))

    @property
    def collapse(self) -> int:
        depth = re.search(r"\bcollapse\((?:force:)?(\d{1,2})\)", " ".join(self.clauses))
        return int(depth[1]) if depth else 1

    def __str__(self) -> str:
        return " ".join((f"!${self.family}", *self.words, *self.clauses))


def parse(code: str) -> Directive | None:
    """Only directives that share out work or open a region for it. Clauses come in one order, however written."""
    family = code[2:5]
    construct = _CONSTRUCTS[family].match(code, 5) if family in _CONSTRUCTS else None
    if not construct:
        return None
    clauses = []
    at = construct.end()
    while name := re.compile(r",?(\w+)").match(code, at):
        bare = _BARE.match(name[1])
        word = bare[0] if bare else name[1]
        at = name.start(1) + len(word)
        if code.startswith("(", at):
            inside, at = bracketed(code, at)
            if _UNORDERED.fullmatch(word):
                *modifiers, names = split_list(inside, ":")
                inside = ":".join((*modifiers, ",".join(sorted(split_list(names)))))
            word = f"{word}({inside})"
        clauses.append(word)
    return Directive(family, tuple(_WORD.findall(construct[2])), tuple(sorted(clauses)), bool(construct[1]))


def parallelism(own: Directive | None, around: list[Directive], is_array: bool, in_parallel_loop: bool) -> str:
    """threaded, offloaded, orphaned (shared out only if a caller has opened a region) or serial."""
    context = [*around, own] if own else around
    if own and own.shares:
        if any(each.on_device and each.family == own.family for each in context):
            return "offloaded"
        if any("serial" in each.words for each in context):
            return "serial"
        has_team = any(each.family == "omp" and {"parallel", "teams"} & set(each.words) for each in context)
        return "threaded" if has_team and own.family == "omp" else "orphaned"
    if in_parallel_loop or (own and own.family == "acc"):
        return "serial"
    if any(each.words == ("kernels",) for each in around):
        return "offloaded"
    return "threaded" if is_array and any("workshare" in each.words for each in around) else "serial"
