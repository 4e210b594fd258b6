"""Verifying the output of one `psyclone` command. The findings are cached separately from the output."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from psybuild import files
from psybuild.build.single.call import Call
from psybuild.cache import searches
from psybuild.cache.digests import digest, digest_of
from psybuild.cache.facts import Fact, World
from psybuild.cache.store import Files, Store
from psybuild.errors import PsybuildError, UsageError, diagnostic, did_you_mean
from psybuild.fortran.lexing.encoding import decode
from psybuild.records import codec
from psybuild.records.finding import VIOLATION, Finding
from psybuild.records.origins import Place
from psybuild.records.record import Record
from psybuild.toolchain.flags import is_fixed_form

VARIABLE = "PSYBUILD_VERIFY"
_MODES = ("off", "warn", "error")
_RECORD = "record"
_MAX_SHOWN = 10


def wanted_mode() -> str:
    mode = os.environ.get(VARIABLE) or "warn"
    if mode not in _MODES:
        raise UsageError(f"${VARIABLE} is '{mode}', but must be off, warn or error{did_you_mean(mode, _MODES)}")
    return mode


def not_verified(reason: str) -> str:
    return diagnostic("warning", f"${VARIABLE} is 'error', but nothing is verified: {reason}")


@dataclass(frozen=True)
class Verifier:
    call: Call
    text: bytes  # of the input
    world: World
    store: Store
    version: str  # a digest of psybuild itself

    def verified(self, record: Record, content: Files) -> Record:
        """The record, with the findings in it."""
        generated = {name: content[name] for name in record.generated}
        texts = [digest(each) for each in (self.text, codec.dumps(record), *generated.values())]
        fields = [self.version, texts, self._is_fixed(), self._where()]
        key = [("key", "psybuild-psyclone verification", digest_of(fields))]
        if hit := self.store.get(key, lambda facts: not self.world.first_broken(facts)):
            with suppress(ValueError, KeyError):
                return codec.loads(Record, hit[1][_RECORD])
        from psybuild.build.steps.verification import with_findings

        facts: dict[Fact, None] = {}
        findings = {name: self._findings(data, record.mode, facts) for name, data in generated.items()}
        record = with_findings(record, findings, [])[0]
        self.store.put(key, list(facts), {_RECORD: codec.dumps(record)})
        self.store.settle()
        return record

    def _is_fixed(self) -> bool:
        forms = [name for name, _ in self.call.options if name in ("--fixed-form", "--free-form")]
        return forms[-1] == "--fixed-form" if forms else is_fixed_form(self.call.input)

    def _where(self) -> list[tuple[str, bool]]:
        """The directories to look for modules in, each with whether its subdirectories count."""
        listed = [(os.path.dirname(self.call.input), False)]
        listed += [(path, True) for path in self.call.values("-I", "-d")]
        return list(dict.fromkeys((self.world.places.portable(files.absolute(path)), deep) for path, deep in listed))

    def _findings(self, data: bytes, mode: str, facts: dict[Fact, None]) -> tuple[Finding, ...]:
        from psybuild.build.steps.verification import unverified
        from psybuild.fortran.tree import read_tree
        from psybuild.verify import api

        try:
            result = read_tree(decode(data), False)
            original = read_tree(decode(self.text), self._is_fixed()) if mode == "transmute" else None
            options = api.Options(find_module=lambda name: self._module(name, facts))
            return api.verify(result, original, options=options).findings
        except PsybuildError as error:
            return (unverified(error),)
        except Exception as error:  # a fault of the verifier must not fail what `psyclone` would pass
            return (unverified(PsybuildError(f"the verifier failed with {error!r}")),)

    def _module(self, name: str, facts: dict[Fact, None]) -> str | None:
        """A module's text, found by file name as kernels are. None if missing, ambiguous or in need of cpp."""
        subject = searches.subject("kernel", name, self._where())
        facts["search", subject, self.world.value("search", subject)] = None
        texts = {files.read(path) for path in searches.found(self.world, subject) if os.path.isfile(path)}
        plain = [text for text in texts if not any(line.lstrip()[:1] == b"#" for line in text.splitlines())]
        return decode(plain[0]) if len(plain) == 1 else None


def violation_lines(record: Record, input: str, severity: str) -> Iterator[str]:
    def at(place: Place | None) -> tuple[str, int | None]:
        return input, place.line if place else None

    found = [each for each in record.findings if each.verdict == VIOLATION]
    for finding in found[:_MAX_SHOWN]:
        yield diagnostic(severity, f"{finding.message} [{finding.check}]", *at(finding.place))
        yield from (diagnostic("note", each.text, *at(each.place or finding.place)) for each in finding.related)
        if finding.fix:
            yield diagnostic("note", f"fix: {finding.fix}", *at(finding.loop or finding.place))
    if found[_MAX_SHOWN:]:
        yield diagnostic("note", f"{len(found) - _MAX_SHOWN} more are in psybuild report", input)
