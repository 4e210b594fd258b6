"""The flags that make a compiler write the remarks that the report reads."""

from psybuild.toolchain.families import family_named


def remark_flags(family: str) -> tuple[str, ...]:
    """Empty for a compiler whose remarks cannot be read."""
    return family_named(family).remark_flags
