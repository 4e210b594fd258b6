"""What psybuild needs of PSyclone's internals, feature by feature."""

from psybuild.engine.hooks.probing import Feature, lost

_NODES = "psyclone.psyir.nodes"
_GENERATED = f"psyclone.psyGen|{_NODES}|psyclone.domain.common.psylayer"  # psyGen is being emptied

TRANSFORMATION = "psyclone.psyGen|psyclone.psyir.transformations:Transformation"
LOAD_SCRIPT = "psyclone.generator:load_script"
PROFILE = "psyclone.profiler:Profiler.add_profile_nodes"
READ_FILE = "psyclone.psyir.frontend.fortran:FortranReader.psyir_from_file(2)"
READ_INVOKES = "psyclone.parse.algorithm:Parser.invoke_info(2)"
READ_TREE = "psyclone.psyir.frontend.fparser2:Fparser2Reader.generate_psyir(2)"
WRITE_FILE = "psyclone.psyir.backend.fortran:FortranWriter.filecontainer_node(2)"
REWRITE_ALGORITHM = "psyclone.alg_gen:Alg.__init__(3)"
LOWER_KERNEL = f"{_GENERATED}:CodedKern.lower_to_language_level(1)"
INLINE = "psyclone.psyir.transformations:InlineTrans.apply(2)"
FIND_KERNEL = "psyclone.parse.kernel:get_kernel_filepath(3)"
FIND_MODULE = "psyclone.parse:ModuleManager.get_module_info(2)"
ADD_PATH = "psyclone.parse:ModuleManager.add_search_path(3)"
FIND_CONFIG = "psyclone.configuration:Config.find_file(0)"
FIND_USED = "fparser.common.readfortran:FortranReaderBase.find_module_source_file"
ANALYSE_CALL = f"{_NODES}:Call.reference_accesses"
VISIT = "psyclone.psyir.backend.visitor:PSyIRVisitor.__call__"
BASIS_EXTENTS = tuple(f"psyclone.lfric:LFRicBasisFunctions.{each}basis_first_dim_value" for each in ("", "diff_"))
INVOKE, KERNEL, EXCHANGE = (f"{_GENERATED}:{name}" for name in ("InvokeSchedule", "Kern", "HaloExchange"))
SCOPE = f"{_NODES}:ScopingNode"
REGIONS = tuple(f"{_NODES}:{name}Directive" for name in ("OMPParallel", "ACCParallel"))
SHARING = tuple(f"{_NODES}:{name}Directive" for name in ("OMPDo", "OMPLoop", "OMPSerial", "ACCLoop"))
TEAMS = tuple(f"{_NODES}:{name}Directive" for name in ("OMPTarget", "ACCKernels", "OMPTeamsLoop"))

_SCRIPTED = ("transmute", "psykal")
_PSYKAL = ("psykal",)
_PARSE_TREES = (f"{_NODES}:Node#_ast", f"{_NODES}:CodeBlock.parse_tree_nodes")

SCRIPTS = Feature("records do not list what scripts apply", (LOAD_SCRIPT, f"{TRANSFORMATION}.apply"), _SCRIPTED)
PROFILES = Feature("records do not list the regions of --profile", (PROFILE,), _SCRIPTED)
PLACES = Feature("records do not say on which lines a transformation was tried", _PARSE_TREES, _SCRIPTED)
INVOKES = Feature("records do not tie a PSy layer's loops to their invokes", (READ_INVOKES, INVOKE, KERNEL), _PSYKAL)
SURVEY = Feature(
    "records do not list CodeBlocks or unresolved imports",
    (READ_FILE, SCOPE, *_PARSE_TREES, "psyclone.psyir.symbols:ContainerSymbol#_reference"),
    ("transmute",),
)
CUT = Feature("the switch first:K cannot be used", (*SCRIPTS.needs, *REGIONS, *SHARING, *TEAMS), _SCRIPTED)
LINES = Feature("generated lines are not mapped to the source", (READ_TREE, WRITE_FILE, *_PARSE_TREES))
ALGORITHM_LINES = Feature(
    "the lines of LFRic algorithms may not be mapped to the source", (REWRITE_ALGORITHM,), _PSYKAL
)
KERNEL_LINES = Feature("the report does not tie a PSy layer's loops to their kernels", (LOWER_KERNEL,), _PSYKAL)
INLINED_LINES = Feature("inlined statements are not mapped to their call", (INLINE,), _SCRIPTED)
KERNELS = Feature("an algorithm is rerun whenever any module that it uses changes", (FIND_KERNEL,), _PSYKAL)
MODULES = Feature(
    "a script is shown other modules only if it or a helper names RESOLVE_IMPORTS or an inlining transformation",
    (FIND_MODULE, ADD_PATH, "psyclone.parse:ModuleManager.ignores(1)", ANALYSE_CALL, VISIT),
    _SCRIPTED,
)
IDLE_READS = Feature("files may be rerun when nothing that matters has changed", (FIND_CONFIG, FIND_USED))

# These are probed when they are first wanted.
STUBS = Feature("kernels with a basis on any_space are not compared with their metadata", BASIS_EXTENTS, ())
HINTS = Feature(
    "hints that need PSyclone cannot be followed",
    (
        f"{_NODES}:OMPScheduleClause#_schedule",
        f"{_NODES}.data_sharing_attribute_mixin:DataSharingAttributeMixin#_explicitly_private_symbols",
        "psyclone.psyir.tools:DependencyTools._is_loop_carried_dependency(4)",
        "psyclone.psyGen:PSy#_container",
    ),
    (),
)

AT_START = (
    *(SCRIPTS, PROFILES, PLACES, INVOKES, SURVEY, CUT),
    *(LINES, ALGORITHM_LINES, KERNEL_LINES, INLINED_LINES, KERNELS, MODULES, IDLE_READS),
)


def probe() -> None:
    """Check which features fit the installed PSyclone. Call before anything is patched."""
    for feature in AT_START:
        feature.fits()


def notices(mode: str) -> list[str]:
    return [feature.notice() for feature in AT_START if feature in lost and mode in feature.modes]
