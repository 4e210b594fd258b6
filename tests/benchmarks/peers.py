"""The other ways to run PSyclone. Run as a program, this is the fork server: it takes a JSON list of commands."""

import gc
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, with every process that it started
    wall: float
    megabytes: float  # the peak of its largest process
    status: int


def cost(words, environment=None, log=os.devnull):
    with open(log, "wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, words)), env={**os.environ, **(environment or {})}, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    wall = time.perf_counter() - started
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, process.returncode)


def fork_server(commands, scratch):
    listing = Path(scratch, "commands.json")
    listing.write_text(json.dumps([[command.environment, command.words] for command in commands]))
    return cost([sys.executable, __file__, listing], {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"})


def _serve(commands):
    from psyclone.generator import main

    gc.disable()  # as the fastest known server does
    failed = 0
    for environment, words in commands:
        if os.fork() == 0:
            status = 1
            try:
                os.environ.update(environment)
                sys.path[:0] = environment["PYTHONPATH"].split(":")
                main(words[1:])
                status = 0
            finally:
                os._exit(status)
        failed |= os.wait()[1]
    return int(failed != 0)


if __name__ == "__main__":
    sys.exit(_serve(json.loads(Path(sys.argv[1]).read_text())))
