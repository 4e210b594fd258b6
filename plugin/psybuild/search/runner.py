"""Running the user's commands under psybuild's steering, and keeping the results so that a search can resume."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from psybuild import files
from psybuild.build.output.steering import STEERING, BuildResults, Steering
from psybuild.build.planning import switches
from psybuild.cache.digests import Digests, digest_of
from psybuild.errors import UsageError
from psybuild.records import codec

HUNG = -1  # in place of an exit status


@dataclass(frozen=True)
class Trial:
    """One command that was run to its end, or to its time limit."""

    number: int
    purpose: str  # the key by which a resumed search finds the trial
    status: int
    seconds: float
    switches: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Journal:
    identity: str = ""
    inputs: dict[str, str] = field(default_factory=dict)
    trials: tuple[Trial, ...] = ()


def state_directory(command: str, given: str | None, identity: object) -> str:
    """The directory for a search's trials and logs. Everything in it is psybuild's own, and may be deleted."""
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    default = f"{home}/psybuild/{command}-{digest_of([os.getcwd(), identity])[:12]}"
    return os.path.abspath(os.path.join(given, f"psybuild-{command}") if given else default)


def _are_unchanged(inputs: dict[str, str]) -> bool:
    digests = Digests()
    return all(digests.file(path) == digest for path, digest in inputs.items())


class Runner:
    def __init__(self, directory: str, identity: object, resumes: bool = True) -> None:
        """Loads the earlier trials if the search has the same `identity` and no input of the build has changed."""
        self.directory = directory
        self._identity = digest_of([os.getcwd(), identity])
        self._inputs: dict[str, str] = {}
        self.trials: list[Trial] = []
        with suppress(OSError, ValueError):
            journal = codec.loads(_Journal, files.read(f"{directory}/trials.json"))
            if resumes and journal.identity == self._identity and _are_unchanged(journal.inputs):
                self._inputs = journal.inputs
                self.trials = list(journal.trials)
        for stop in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)

    def place(self, number: int) -> str:
        return f"{self.directory}/trial-{number}"

    def log(self, number: int) -> str:
        return f"{self.place(number)}/log"

    def results(self, trial: Trial) -> BuildResults:
        return BuildResults(self.place(trial.number))

    def prepare(self, given: Mapping[str, str], steering: Steering) -> tuple[int, dict[str, str]]:
        """Makes the next trial's directory. Returns its number, and the environment variables that steer a build."""
        number = len(self.trials) + 1
        place = self.place(number)
        shutil.rmtree(place, ignore_errors=True)
        # A name also matches files of that name in subdirectories, and the last match wins, so deeper paths go last.
        ordered = sorted(given.items(), key=lambda each: each[0].count("/"))
        words = [f"{name}={switch}" for name, switch in ordered]
        files.write_atomically(f"{place}/switches", os.fsencode(shlex.join(words)))
        files.write_atomically(f"{place}/{STEERING}", codec.dumps(steering))
        return number, {switches.VARIABLE: f"@{place}/switches", switches.STEERING_DIRECTORY: place}

    def keep(self, trial: Trial, inputs: Iterable[str] = ()) -> Trial:
        """Adds the trial to the journal, with the digests of any new inputs of the build."""
        digests = Digests()
        own = (path for path in inputs if path not in self._inputs and not files.is_within(path, self.directory))
        self._inputs |= {path: digests.file(path) for path in own}
        self.trials.append(trial)
        journal = _Journal(self._identity, self._inputs, tuple(self.trials))
        files.write_atomically(f"{self.directory}/trials.json", codec.dumps(journal))
        return trial

    def forget(self) -> None:
        """Discards the journal, so that the next search starts afresh. The logs are kept."""
        self.trials = []
        self._inputs = {}
        shutil.rmtree(f"{self.directory}/texts", ignore_errors=True)
        with suppress(FileNotFoundError):
            os.unlink(f"{self.directory}/trials.json")


def call(
    command: Sequence[str],
    variables: Mapping[str, str],
    log: str,
    limit: float | None,
    stdout: str = "",
    stdin: str = "",
) -> tuple[int, float]:
    """Runs a command, and returns its exit status and the seconds taken.

    A command of one element is run by the shell. Its whole process group is killed afterwards.
    """
    with open(log, "ab") as errors, open(stdout or log, "ab") as output, open(stdin or os.devnull, "rb") as given:
        started = time.perf_counter()
        try:
            process = subprocess.Popen(
                ("sh", "-c", *command) if len(command) == 1 else command,
                env={**os.environ, **variables},
                stdin=given,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            raise UsageError(f"cannot run '{command[0]}': {error.strerror}") from None
    # With a timeout, `wait` polls, and would round a short run's time.
    previous = signal.signal(signal.SIGALRM, _time_is_up)
    try:
        signal.setitimer(signal.ITIMER_REAL, max(limit, 0.001) if limit is not None else 0)
        status = process.wait()
        return 128 - status if status < 0 else status, time.perf_counter() - started
    except TimeoutError:
        return HUNG, time.perf_counter() - started
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        _stop(process)


def _time_is_up(*_: object) -> None:
    raise TimeoutError


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGTERM)  # so that make and Ninja remove what they half wrote
        process.wait(5)
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
