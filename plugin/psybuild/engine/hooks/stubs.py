"""PSyclone's generator of kernel stubs, as `psybuild check` uses it."""

from psybuild.engine.hooks import features
from psybuild.engine.hooks.probing import patch


def allow_any_basis() -> None:
    """Give every basis a dummy extent, as the stub generator gives up on `any_space` for want of one.

    No extent is compared, so any will do. Without this, each such kernel is reported as one that cannot be compared.
    """
    for need in features.BASIS_EXTENTS if features.STUBS.fits() else ():
        patch(need, lambda _: "1")
