"""Why a loop was not vectorised: classifying compilers' messages into a few causes, and explaining each."""

import re

from psybuild.report.remarks.symbols import demangle, is_runtime

# The identifiers are part of the JSON format. {} is the array or the callee, where the compiler names one.
CAUSES = {
    "dependence": "an iteration may use an element[ of '{}'] that another writes",
    "carried-scalar": "a scalar carries its value from one iteration to the next",
    "call": "it calls [{}|a routine], which was not inlined",
    "io": "it does input or output",
    "runtime-call": "it calls the compiler's run-time library[ ({})]",
    "math-call": "there is no vector version of [{}|a function that it calls]",
    "alias-checks": "it would need too many run-time checks that arrays do not overlap",
    "cheap-cost-model": "the cost model in use allows no run-time checks or remainder loop",
    "unprofitable": "the compiler expects vector code to be slower",
    "few-iterations": "it has too few iterations",
    "fp-reduction": "a floating-point reduction may not be reordered",
    "early-exit": "it can be left early",
    "control-flow": "it has a branch that cannot be turned into a mask",
    "trip-count": "the number of iterations is not known when it starts",
    "access-pattern": "it goes through memory in a way that cannot be vectorised",
    "unsupported": "the target has no vector form of an operation or type",
    "outer-vectorised": "the loop around it was vectorised instead",
    "other": "",
}

_GNU = (
    ("outer-vectorised", r"outer-loop already vectorized"),
    ("alias-checks", r"alias run-time tests exceeds"),
    ("cheap-cost-model", r"would need a runtime|would need to be peeled|one iteration of the vector loop would be"),
    ("io", r"clobbers memory: .*_gfortran_(?:st_|transfer_)"),
    ("math-call", r"stmt not supported: .*= (?:__builtin_|_gfortran_specific__)(\w+) \("),
    ("call", r"(?:clobbers memory|stmt not supported): (?:.*? = )?(?!PHI)([A-Za-z_][\w.]*) \("),
    ("call", r"loop contains function calls"),
    ("early-exit", r"early (?:exit|break)|multiple exits"),
    ("dependence", r"(?:possible dependence|possible alias|determine dependence)(?:.*?\(\*([a-z]\w*?)(?:\.\d+)?_\d+)?"),
    ("dependence", r"bad data dependence|dependence distance|compilation time alias"),
    ("carried-scalar", r"unsupported use in stmt|def-use cycle|unexpected pattern"),
    ("few-iterations", r"iteration count (?:too small|smaller)|not have enough iterations"),
    ("unprofitable", r"profitable|costings"),
    ("control-flow", r"control flow in loop|bad loop form|latch block|not supported: .*\.MASK_(?:LOAD|STORE)"),
    ("trip-count", r"number of iterations|iterations cannot be computed"),
    ("access-pattern", r"access pattern|gather|scatter|data ref analysis failed|bad data (?:access|ref)|interleaving"),
    ("access-pattern", r"is not affine|stmt not supported: (?:\(\*|MEM\b).*\] = "),
    ("unsupported", r"not supported|no vectype|unsupported|bad operation"),
)
_GNU_PATTERNS = [(cause, re.compile(pattern)) for cause, pattern in _GNU]

_LLVM = (
    ("alias-checks", "CantReorderMemOps|TooManyRuntimeChecks|TooManyMemoryRuntimeChecks"),
    ("dependence", "UnsafeDep|UnsafeMemDep|CantCheckMemDeps|CantVectorizeStoreToLoopInvariantAddress"),
    ("fp-reduction", "CantReorderFPOps"),
    ("call", "CantVectorizeLibcall|CantVectorizeCall|CantVectorizeIntrinsic"),
    ("carried-scalar", "NonReductionValueUsedOutsideLoop|UnidentifiedPHI"),
    ("unprofitable", "VectorizationNotBeneficial|CostTooHigh"),
    ("early-exit", "EarlyExit|Uncountable"),
    ("trip-count", "CantComputeNumberOfIterations|UnknownLoopCount"),
    ("control-flow", "CFGNotUnderstood|NoCFGForSelect|LoopContains"),
    ("access-pattern", "CantIdentifyArrayBounds"),
    ("few-iterations", "TripCount"),
    ("unsupported", "CantVectorize|InvalidCost"),
)


def gnu_cause(text: str) -> tuple[str, str]:
    """Classify a GCC message. Return the cause, and the array or callee that it names, if any."""
    for cause, pattern in _GNU_PATTERNS:
        if found := pattern.search(text):
            subject = (found[1] or "") if pattern.groups else ""
            if cause == "call" and is_runtime(subject):
                return "runtime-call", subject.removeprefix("__builtin_")
            if cause == "call":
                return cause, "" if re.fullmatch(r"_\d+|.*\.\d+_\d+", subject) else demangle(subject)
            return cause, subject
    return "other", ""


def llvm_cause(name: str) -> str:
    return next((cause for cause, pattern in _LLVM if re.search(pattern, name)), "other")


def explain(cause: str, subject: str, compiler_text: str) -> str:
    def fill(optional: re.Match[str]) -> str:
        named, _, unnamed = optional[1].partition("|")
        return named.format(subject) if subject else unnamed

    return re.sub(r"\[(.*?)\]", fill, CAUSES[cause]) or compiler_text or "the compiler gives no reason"
