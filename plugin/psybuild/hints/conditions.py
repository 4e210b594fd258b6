"""The conditions on compiler and site that a rule's `when` and `unless` take."""

from dataclasses import dataclass

from psybuild.errors import UsageError
from psybuild.hints.places import checked, mistake
from psybuild.hints.values import Names, matches, several, text_of
from psybuild.script import Context, parse_compiler_range


@dataclass(frozen=True)
class Condition:
    """Holds if the compiler matches any of `compilers` and the site any of `sites`. An empty tuple matches all."""

    compilers: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()

    def holds(self, context: Context) -> bool:
        right_compiler = not self.compilers or any(map(context.compiler.matches, self.compilers))
        return right_compiler and (not self.sites or matches(self.sites, [context.site]))


@checked
def compiler(family: Names, version: str = "") -> Condition:
    """Match a compiler family or several, each with an optional range of versions.

    For example "gnu", "intel>=2025.1", or "cce" with `version=">=15,<18"`.
    """
    version = text_of(version, "version")
    version = version if version[:1] in "<>=!" else f"=={version}"
    ranges = tuple(each + version for each in _words(family, "compiler"))
    for each in ranges:
        try:
            parse_compiler_range(each)
        except UsageError as error:
            raise mistake(error.message) from None
    return Condition(compilers=tuple("".join(each.split()) for each in ranges))


@checked
def site(names: Names) -> Condition:
    """Match the site that is being built, by the name of its directory or a glob."""
    return Condition(sites=_words(names, "site"))


def combined(given: object, what: str) -> Condition | None:
    if given is None:
        return None
    parts = [each for each in several(given) if isinstance(each, Condition)]
    if not parts or len(parts) != len(several(given)):
        raise mistake(f"{what} takes compiler(...), site(...) or a list of them, not {given!r}")
    return Condition(
        tuple(each for part in parts for each in part.compilers), tuple(each for part in parts for each in part.sites)
    )


def _words(value: Names, what: str) -> tuple[str, ...]:
    words = tuple(text_of(each, what).lower() for each in several(value))
    if not (words and all(words)):
        raise mistake(f"{what} needs a name")
    return words
