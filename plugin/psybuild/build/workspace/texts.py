"""Preprocessed texts, remembered so that the compiler runs again only when something that it reads has changed."""

import json
import os
from contextlib import suppress
from typing import Any, NamedTuple

from psybuild import files, toolchain
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.sources import Source
from psybuild.build.workspace.state import State
from psybuild.cache.digests import ABSENT, Digests, digest, digest_of, signature
from psybuild.cache.installation import tree_digest
from psybuild.engine.invocation import Fortran
from psybuild.records.origins import Origins
from psybuild.toolchain.flags import Flags
from psybuild.toolchain.preprocess import preprocess


class Text(NamedTuple):
    """The digests and inputs of one preprocessed source. The text itself is stored on disk."""

    how: str  # digest of the compiler and flags; empty when the text must be made again next time
    inputs: dict[str, str]
    digest: str
    lines: str  # digest of its origins
    fixed: bool
    size: int
    dormant: bool = False  # it has directives, `!$` lines or branches that the site's flag would wake


class Texts:
    def __init__(self, plan: Plan, state: State, digests: Digests, directory: str, scratch: str) -> None:
        self._plan = plan
        self._state = state
        self._digests = digests
        self._directory = directory
        self._scratch = scratch
        self._stamp = digest_of([plan.toolchain.preprocessing_stamp(), tree_digest(toolchain.__path__[0], digests)])
        self._hows: dict[tuple[str, Flags], str] = {}
        self._seen: dict[str, str] = {}
        self.current: dict[str, Text] = {}
        self.made: dict[str, Text] = {}  # in this run
        self.reasons: dict[str, str] = {}

    def remembered(self, source: Source) -> Text | None:
        """The source's last preprocessing, if it is still valid. If not, `reasons` may say what changed."""
        if source.path in self.current:
            return self.current[source.path]
        if source.path not in self._state.texts:
            return None
        text = Text(*self._state.texts[source.path])
        for path, value in text.inputs.items():
            if path not in self._seen:
                self._seen[path] = self._digests.file(path)
            if self._seen[path] != value:
                verb = "appeared" if value == ABSENT else "was removed" if self._seen[path] == ABSENT else "changed"
                self.reasons[source.path] = f"{path} {verb}"
                return None
        if text.how != self._how(source):
            old = self._state.flags.get(text.how)
            new = self._plan.flags_for(source).words
            if old is not None:
                change = [f"{w} added" for w in new if w not in old] + [f"{w} removed" for w in old if w not in new]
                self.reasons[source.path] = f"the flags changed: {', '.join(change)}" if change else ""
            return None
        self.current[source.path] = text
        return text

    def text(self, source: Source) -> Text:
        return self.remembered(source) or self._make(source)[0]

    def fortran(self, source: Source) -> Fortran:
        if text := self.remembered(source):
            with suppress(OSError, ValueError):
                runs, _, data = files.read(self._place(text)).partition(b"\n")
                if (digest(data), digest(runs)) == (text.digest, text.lines):
                    return Fortran(data, Origins(tuple(map(tuple, json.loads(runs)))), source.root)
        return self._make(source)[1]

    def adopt(self, made: dict[str, Text]) -> None:
        """Take over what a child preprocessed."""
        for path, text in made.items():
            if path not in self.current:
                self.made[path] = self.current[path] = text

    def settle(self) -> bool:
        """Update the state, and drop the texts of files that are gone. True if anything changed."""
        old = self._state.texts
        texts: dict[str, Any] = {path: old[path] for path in old if path in self.current or os.path.exists(path)}
        texts |= self.made
        if not self.made and len(texts) == len(self._state.texts):
            return False
        self._state.texts = texts
        hows = {text[0] for text in texts.values()}
        self._state.flags = {how: words for how, words in self._state.flags.items() if how in hows}
        wanted = {os.path.basename(self._place(Text(*text))) for text in texts.values()}
        with suppress(OSError):
            for name in set(os.listdir(self._directory)) - wanted:
                os.unlink(f"{self._directory}/{name}")
        return True

    def _how(self, source: Source) -> str:
        flags = self._plan.flags_for(source)
        how = self._hows.get((source.root, flags))
        if how is None:
            how = self._hows[source.root, flags] = digest_of([self._stamp, source.root, flags])
            self._state.flags[how] = list(flags.words)
        return how

    def _make(self, source: Source) -> tuple[Text, Fortran]:
        inputs: dict[str, str] = {}
        signatures: dict[str, str] = {}

        def consult(path: str) -> None:
            if path not in inputs:
                signatures[path] = signature(path)
                inputs[path] = self._digests.file(path)

        result = preprocess(self._plan.toolchain, source.path, source.root, self._plan.flags_for(source), consult)
        steady = result.predictable and all(signature(path) == before for path, before in signatures.items())
        runs = json.dumps(result.origins.runs).encode()
        how = self._how(source) if steady else ""
        text = Text(how, inputs, digest(result.text), digest(runs), result.fixed, len(result.text), result.dormant)
        files.write_atomically(self._place(text), runs + b"\n" + result.text, self._scratch)
        self.made[source.path] = self.current[source.path] = text
        return text, Fortran(result.text, result.origins, source.root)

    def _place(self, text: Text) -> str:
        return f"{self._directory}/{text.digest}{text.lines[:8]}"
