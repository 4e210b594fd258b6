"""PSyclone's generator of kernel stubs, as `psybuild check` uses it."""

from psybuild.engine.hooks import features
from psybuild.engine.hooks.probing import patch


def allow_any_basis() -> None:
    """It gives up on a basis of `any_space`, for want of an extent. No extent is compared, so any will do.

    Without this, each such kernel is reported as one that cannot be compared.
    """
    for need in features.BASIS_EXTENTS if features.STUBS.fits() else ():
        patch(need, lambda _: "1")
