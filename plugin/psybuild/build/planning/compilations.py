"""What the analyses are told of how each source is compiled."""

from psybuild.build.planning.plan import Plan
from psybuild.build.planning.sources import Source
from psybuild.toolchain.compilation import Compilation


def compilation_of(plan: Plan, source: Source) -> Compilation:
    flags = plan.flags_without(source, ())
    static_above, moved_to_stack = _static_storage(plan, source)
    return Compilation(
        family=plan.compiler.family,
        major_version=int(plan.compiler.version.partition(".")[0] or 0),
        standard=flags.standard,
        initialises_locals=flags.storage.initialises,
        saves_locals=flags.storage.saves_all,
        static_above=static_above,
        moved_to_stack=moved_to_stack,
        stack_arrays=flags.storage.stack_arrays,
        stack_temporaries=flags.storage.stack_temporaries,
        extensions=flags.extensions,
        optimisation=flags.optimisation,
        vectorises=flags.vectorises,
        reorders_arithmetic=flags.reorders_arithmetic,
        vector_library=flags.vector_library,
        dialect=" ".join(flags.dialect),
    )


def _static_storage(plan: Plan, source: Source) -> tuple[int | None, bool]:
    """The size above which the plain build makes a local static, and whether the site's flag undoes that."""
    plain = plan.flags_without(source, plan.site_flags.directives if source.listed else plan.site_flags.quiet).storage
    actual = plan.flags_without(source, ()).storage
    if actual.is_limit_given or not source.listed or not plan.has_site_flags(source):
        return plain.static_above, False
    if actual.static_above is None and plain.static_above is not None:
        return plain.static_above, True
    # Either the user's own flags put locals on the stack, or the flag that any directive needs is still to come.
    return None, False
