"""Where the build systems' rules are."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def rules_directory() -> str:
    """The directory of the build rules: in the wheel, or beside the package in an editable install."""
    inside = os.path.join(_PACKAGE, "rules")
    return inside if os.path.isdir(inside) else os.path.normpath(os.path.join(_PACKAGE, "../../rules"))
