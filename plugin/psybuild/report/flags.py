"""The flags that make a compiler write the remarks that the report reads."""

from psybuild.toolchain.families import family_named


def remark_flags(family: str) -> tuple[str, ...]:
    """A family's flags for optimisation remarks. Empty if psybuild cannot read its remarks."""
    return family_named(family).remark_flags
