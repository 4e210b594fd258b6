"""Running one `psyclone` command through the cache. It uses only the arguments: no preprocessing and no site."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from psybuild import files
from psybuild.build.output import steering
from psybuild.build.planning.switches import STEERING_DIRECTORY, Switches, first_count
from psybuild.build.single.call import OUTPUTS, Call
from psybuild.build.single.verification import Verifier, not_verified, violation_lines
from psybuild.cache import searches
from psybuild.cache.digests import digest, digest_of
from psybuild.cache.facts import Fact, World
from psybuild.cache.installation import default_config, installed
from psybuild.cache.memo import remembered_digests
from psybuild.cache.places import Places
from psybuild.cache.store import Files, Store
from psybuild.engine.invocation import MISFIT, Fortran, Invocation, Outcome
from psybuild.errors import diagnostic
from psybuild.records import codec
from psybuild.records.finding import VIOLATION
from psybuild.records.origins import Origins
from psybuild.records.record import CompilerId, Record
from psybuild.script import context

_RECORD = ".record"
_STDOUT = ".stdout"
_STDERR = ".stderr"


class Single:
    def __init__(self, call: Call, verify: str) -> None:
        self._verify = verify
        self._path = files.absolute(call.input)
        self._name = os.path.normpath(call.input)
        self._switch = Switches({}).of(self._name, self._path)
        self._call = call = call.without("-s", "--script-kwargs") if self._switch in ("untouched", "plain") else call
        self._mode = "psykal" if call.value("-api") else "transmute"
        self._script = (script := call.value("-s")) and files.absolute(script)
        self._targets = {name: path for name in OUTPUTS if (path := call.value(name))}
        self._names = {option: os.path.basename(path) for option, path in self._targets.items()}
        self._text = files.read(call.input)
        self._store = Store()
        given = os.environ.get("PYTHONPATH", "")
        self._python_path = [files.absolute(path) for path in given.split(":")] if given else []
        roots = {"site": os.path.dirname(self._script or self._path)}
        roots |= {f"python{index}": path for index, path in enumerate(self._python_path)}
        roots |= {f"source{i}": files.absolute(path) for i, path in enumerate(call.values("-d", "-I", "-okern"))}
        self._places = Places({**roots, "source": os.path.dirname(self._path), "out": os.path.dirname(self._path)})

    def is_cacheable(self) -> bool:
        """Whether the outputs have distinct, non-empty base names, since the cache stores them by those."""
        return len(set(self._names.values())) == len(self._names) and all(self._names.values())

    def run(self, before_psyclone: Callable[[], None]) -> int:
        if self._switch == "untouched" and self._mode == "transmute" and "-o" in self._names:
            record = replace(self._blank_record(), generated=(self._names["-o"],))
            return self._publish({self._names["-o"]: self._text, _RECORD: codec.dumps(record)}, 0)
        with remembered_digests(self._store.directory) as digests:
            world = World(self._places, digests, dict(os.environ))
            world.kinds["search"] = partial(searches.value, world)
            tools = installed(digests)
            key = self._key(world, tools)
        verifier = Verifier(self._call, self._text, world, self._store, tools["psybuild"])
        if hit := self._store.get(key, lambda facts: not world.first_broken(facts)):
            with suppress(ValueError, KeyError):
                codec.loads(Record, hit[1][_RECORD])
                return self._finish(hit[1], 0, verifier)
        before_psyclone()
        outcome = self._transform(world)
        content = {**outcome.files, _STDOUT: outcome.stdout, _STDERR: outcome.stderr}
        if outcome.record:
            content[_RECORD] = codec.dumps(outcome.record)
            if not (outcome.unrepeatable or outcome.wrote or files.read(self._path) != self._text):
                self._store.put(key, outcome.facts, content)
                self._store.settle()
        return self._finish(content, outcome.status, verifier)

    def _finish(self, content: Files, status: int, verifier: Verifier) -> int:
        if self._verify == "off" or _RECORD not in content:
            return self._publish(content, status)
        record = codec.loads(Record, content[_RECORD])
        is_strict = self._verify == "error"
        if record.generated:
            record = verifier.verified(record, content)
            lines = list(violation_lines(record, self._call.input, "error" if is_strict else "warning"))
        else:
            lines = [not_verified("the command names no output file")] if is_strict else []
        said = content.get(_STDERR, b"") + os.fsencode("".join(f"{line}\n" for line in lines))
        content = {**content, _RECORD: codec.dumps(record), _STDERR: said}
        is_rejected = is_strict and any(each.verdict == VIOLATION for each in record.findings)
        return self._publish(content, 1, ".rejected") if is_rejected else self._publish(content, status)

    def _key(self, world: World, tools: dict[str, str]) -> list[Fact]:
        call = self._call
        portable = self._places.portable
        paths = {given: portable(path) for given, path in call.paths().items()}
        options = [(name, self._names.get(name) or paths.get(value or "", value)) for name, value in call.options]
        config = call.value("-c") or default_config(dict(os.environ))
        fields = [
            [os.path.basename(self._path), digest(self._text), self._switch, options, context().compiler, tools],
            [world.look("file", path) for path in (self._script, config) if path],
            [portable(path) for path in (*self._python_path, os.path.realpath(self._script or self._path))],
            self._blank_record(),
        ]
        return [("key", "psybuild-psyclone", digest_of(fields))]

    def _blank_record(self) -> Record:
        name = os.path.basename(self._path)
        compiler = context().compiler
        return Record(
            source=name,
            mode=self._mode,
            script=self._script and os.path.basename(self._script),
            script_reason="the command names it" if self._script else "the command names no script",
            compiler=CompilerId(compiler.family, compiler.version),
            preprocessed=name,
            origins=Origins(((1, name, 1),)),
        )

    def _transform(self, world: World) -> Outcome:
        from psybuild.engine.loading import is_accelerated, prepare

        notices = prepare(self._mode, is_accelerated(), forking=False)
        from psybuild.engine.command import transform

        record = self._blank_record()
        own = os.path.splitext(record.script or "")[0] == os.path.splitext(record.source)[0]
        with tempfile.TemporaryDirectory(prefix="psybuild-") as stage:
            os.mkdir(f"{stage}/out")
            invocation = Invocation(
                arguments=tuple(self._call.words({option: f"{stage}/out/{n}" for option, n in self._names.items()})),
                input=self._call.input,
                fortran=Fortran(self._text, record.origins, os.path.dirname(self._path)),
                stage=stage,
                record=record,
                context=replace(context(), source=record.source, mode=self._mode, shared=not own),
                environment=dict(os.environ),
                script=self._script,
                first=first_count(self._switch),
                accelerate=is_accelerated(),
            )
            outcome = transform(invocation, world)
        lost = (note.text for note in (outcome.record.notes if outcome.record else ()) if note.text.startswith(MISFIT))
        for notice in (*notices, *lost):  # write directly, bypassing the streams that the script was given
            os.write(2, os.fsencode(diagnostic("note", notice) + "\n"))
        return outcome

    def _publish(self, content: Files, status: int, suffix: str = "") -> int:
        """Print the captured output, and write the generated files and the record.

        A `suffix` is added to the generated files' names, so that make does not take them for finished.
        """
        for descriptor, name in ((1, _STDOUT), (2, _STDERR)):
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(content.get(name, b""))
        sys.stdout.flush()
        written = {self._targets[option]: content[name] for option, name in self._names.items() if name in content}
        for path, data in written.items():
            if not suffix or os.path.isfile(path) or not os.path.exists(path):
                _write(path + suffix, data)
        first = next(iter(self._targets.values()), None)
        if first and (os.path.isfile(first) or not os.path.exists(first)):
            path = f"{os.path.splitext(first)[0]}.opt.json"
            if _RECORD in content:
                files.write_atomically(path, self._beside(codec.loads(Record, content[_RECORD]), path, suffix))
            elif os.path.exists(path):
                os.unlink(path)
        if STEERING_DIRECTORY in os.environ:
            seen = steering.FileResult(self._name, self._path, os.path.dirname(self._path), self._mode, self._script)
            steering.tell_of_file(seen, content.get(_RECORD), list(written.values()))
        return status

    def _beside(self, record: Record, path: str, suffix: str) -> bytes:
        """Serialise the record for `path`, with its input and outputs relative to it so that the report finds them."""
        from_record = partial(os.path.relpath, start=os.path.dirname(files.absolute(path)))
        paths = {name: from_record(self._targets[option] + suffix) for option, name in self._names.items()}
        generated = tuple(paths.get(name, name) for name in record.generated)
        return codec.dumps(replace(record, preprocessed=from_record(self._path), generated=generated))


def _write(path: str, data: bytes) -> None:
    """Write an output even if it is unchanged, because make goes by modification times."""
    if os.path.isfile(path) or (not os.path.exists(path) and os.path.isdir(os.path.dirname(path) or ".")):
        files.write_atomically(os.path.realpath(path), data)
    else:
        with open(path, "wb") as file:  # a device, a pipe, or the error that psyclone would meet
            file.write(data)
