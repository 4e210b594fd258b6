"""Running a case's builds, and comparing what they print."""

import difflib
import os
from dataclasses import dataclass

from answers import projects
from answers.building import Builder, device_directory, preload
from offload.devices import LLVM
from support import need, run, write

THREADS = (1, 2, 3, 8)
MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # Shared memory alone: the search for networks is most of a short run.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


@dataclass(frozen=True)
class Outcome:
    output: str  # ends with the exit status
    errors: str
    parallel: int  # how many parallel regions or kernels started


def execute(case, place, **variables):
    write(place, {"regions": "", "copies": ""})
    variables = {"REGION_LOG": "regions", "DEVICE_LOG": "copies", **variables}
    variables["LD_LIBRARY_PATH"] = device_directory()
    if "LIBOMPTARGET_INFO" in variables:
        variables["LD_LIBRARY_PATH"] = LLVM
    launcher = [need("mpirun"), "--oversubscribe", "--bind-to", "none", "-n", case.ranks] if case.ranks else []
    settings = [f"{name}={value}" for name, value in variables.items()]
    unset = [f"--unset={name}" for name in os.environ if name.startswith(("OMP_", "GOMP_", "KMP_"))]
    program = ["env", *unset, "OMP_WAIT_POLICY=passive", *settings, "./model"]
    limits = f'ulimit -S -s {case.stack} && ulimit -c 0 && exec timeout -k 2 60 "$@"'
    done = run("bash", "-c", limits, "-", *launcher, *program, cwd=place, env=MPI, status=None, input=case.input)
    parallel = len((place / "regions").read_text().splitlines())
    parallel += (place / "copies").read_text().count("kernel") + done.stderr.count("Launching kernel")
    return Outcome(f"{done.stdout}exit status {done.returncode}\n", done.stderr, parallel)


def runs(case, target, threads):
    """Each way to run a site's build: its name and its variables."""
    if target.on_device:
        variables = {"OMP_TARGET_OFFLOAD": "mandatory", "OMP_NUM_THREADS": 1}
        if target.compiler == "flang":
            variables["LIBOMPTARGET_INFO"] = 16
        yield "on the device", variables
        return
    for count in threads:
        yield f"on {count} threads", {"OMP_NUM_THREADS": count, "LD_PRELOAD": preload("regions")}
    if case.worst_order and target.compiler != "flang":
        yield "in the worst order", {"LD_PRELOAD": preload("worst_order")}


def difference(expected, got):
    lines = difflib.unified_diff(expected.output.splitlines(), got.output.splitlines(), "plain", "site", n=0)
    errors = [line for line in got.errors.splitlines() if line and "Launching kernel" not in line]
    return "\n".join([*(line.rstrip() for line in list(lines)[:20]), *errors[:6]])


def plain_outcome(builder):
    expected = execute(builder.case, builder.plain())
    ending = f"exit status {builder.case.status}\n"
    assert expected.output.endswith(ending), f"the plain run fails:\n{expected.output}{expected.errors}"
    assert expected.output != ending, "the plain run prints nothing"
    return expected


def compare(case, target, place, expected, threads=THREADS):
    """Fail unless the build in `place` does as expected. Returns the most regions or kernels that a run started."""
    if case.reference == "site":
        expected = execute(case, place, OMP_NUM_THREADS=1)
        assert expected.output.endswith(f"exit status {case.status}\n"), expected.errors
    parallel = 0
    for name, variables in runs(case, target, threads):
        got = execute(case, place, **variables)
        if got.output != expected.output:
            raise AssertionError(f"{target} {case.flags}, {name}:\n{difference(expected, got)}")
        parallel = max(parallel, got.parallel)
    assert parallel >= case.parallel, f"{target} starts {parallel} regions or kernels, and not {case.parallel}"
    return parallel


def same_answers(case, target, work):
    builder = Builder(case, target.compiler, work)
    expected = plain_outcome(builder)
    if not projects.is_project(case):
        compare(case, target, builder.under(target), expected)
    elif place := projects.build(builder, target):
        compare(case, target, place, expected)
