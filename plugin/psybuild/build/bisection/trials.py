"""Running the user's command under switches, and remembering each result so that a search can be resumed."""

import os
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field

from psybuild import files
from psybuild.build import switches, witness
from psybuild.build.bisection.search import BAD, GOOD, UNTESTABLE
from psybuild.build.witness import Seen
from psybuild.cache.digests import Digests
from psybuild.errors import UsageError
from psybuild.records import codec

_CANNOT_TEST = 125  # as in git bisect


@dataclass(frozen=True)
class Trial:
    switches: dict[str, str]  # empty for the build as it stands
    result: str
    number: int


@dataclass(frozen=True)
class _Stored:
    command: tuple[str, ...]
    inputs: dict[str, str] = field(default_factory=dict)
    trials: tuple[Trial, ...] = ()


class Trials:
    def __init__(self, command: list[str], directory: str, time_limit: int | None) -> None:
        self._command, self._directory, self._time_limit = tuple(command), directory, time_limit
        self._inputs: dict[str, str] = {}
        self.done: list[Trial] = []
        with suppress(OSError, ValueError):
            stored = codec.loads(_Stored, files.read(f"{directory}/trials.json"))
            if stored.command == self._command and all(Digests().file(p) == d for p, d in stored.inputs.items()):
                self._inputs, self.done = stored.inputs, list(stored.trials)

    def run(self, given: dict[str, str]) -> Trial:
        number = len(self.done) + 1
        place = self._place(number)
        shutil.rmtree(place, ignore_errors=True)
        # A name also matches files of that name further down, and the last match wins.
        ordered = sorted(given.items(), key=lambda each: each[0].count("/"))
        files.write_atomically(f"{place}/switches", os.fsencode(shlex.join(f"{n}={s}" for n, s in ordered)))
        status = self._call({switches.VARIABLE: f"@{place}/switches", switches.WITNESS: place}, self.log(number))
        seen = witness.testimony(place)
        if not seen or (status == 0 and given.keys() - seen.keys()):
            raise UsageError(
                f"the command did not run psybuild{' on every file' * bool(seen)}; it must build and then test, "
                "keep the environment, and force a rebuild where psybuild-psyclone is used; here is its output",
                self.log(number),
            )
        unbuilt = status == _CANNOT_TEST or any(each.failed for each in seen.values())
        self.done.append(Trial(given, UNTESTABLE if unbuilt else BAD if status else GOOD, number))
        paths = {path for each in seen.values() for path in (each.path, each.script) if path} - self._inputs.keys()
        self._inputs |= {path: Digests().file(path) for path in paths}
        stored = _Stored(self._command, self._inputs, tuple(self.done))
        files.write_atomically(f"{self._directory}/trials.json", codec.dumps(stored))
        return self.done[-1]

    def seen(self, trial: Trial) -> dict[str, Seen]:
        return witness.testimony(self._place(trial.number))

    def fortran(self, trial: Trial, name: str) -> str:
        seen = self.seen(trial).get(name)
        return witness.fortran_of(self._place(trial.number), seen) if seen else ""

    def log(self, number: int) -> str:
        return f"{self._place(number)}/log"

    def forget(self) -> None:
        """Keep the logs, and start afresh next time."""
        self.done, self._inputs = [], {}
        shutil.rmtree(f"{self._directory}/fortran", ignore_errors=True)
        with suppress(FileNotFoundError):
            os.unlink(f"{self._directory}/trials.json")

    def _place(self, number: int) -> str:
        return f"{self._directory}/trial-{number}"

    def _call(self, variables: dict[str, str], log: str) -> int:
        with open(log, "wb") as output:
            try:
                process = subprocess.Popen(
                    ("sh", "-c", *self._command) if len(self._command) == 1 else self._command,
                    env={**os.environ, **variables},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            except OSError as error:
                raise UsageError(f"cannot run '{self._command[0]}': {error.strerror}") from None
        try:
            return process.wait(self._time_limit)
        except subprocess.TimeoutExpired:
            return 1  # a hang is a wrong answer too
        finally:
            with suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)  # so that make and Ninja remove what they half wrote
                process.wait(5)
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
