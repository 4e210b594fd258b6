"""Answers about the build, memoised with their dependencies, so that an edit recomputes only what it affects.

A question is a kind and a subject, with a blank between. Importing this imports nothing that reads Fortran.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from psybuild.cache.digests import digest_of

Asked = dict[str, str]  # questions, each with the digest of its answer
UNSETTLED = "unsettled"  # a dependency that never holds, so an answer that has it is worked out again when checked


class Entry(NamedTuple):
    digest: str
    rests_on: tuple[tuple[str, str], ...]
    pickled: bytes


class Memo:
    def __init__(self, given: Callable[[str], str | None], work_out: Callable[[str], tuple[Any, object]]) -> None:
        """`given` answers the questions that are read straight off the files, and returns None for the rest.

        `work_out` computes any other answer, and returns it with the value to take its digest of.
        """
        self._given = given
        self._work_out = work_out
        self._stored: dict[str, Entry] = {}
        self._facts: Asked = {}
        self._values: dict[str, Any] = {}
        self.is_as_loaded = False  # no fact has changed since the answers were stored
        self._listeners: list[Asked] = []
        self.current: dict[str, Entry] = {}  # entries that are known to be up to date
        self.made: dict[str, Entry] = {}  # entries worked out by this process, or adopted from its children

    def load(self, data: bytes) -> None:
        try:
            facts, entries = pickle.loads(data)  # from the build directory, which only its owner writes
            self._stored = {question: Entry(*entry) for question, entry in entries.items()}
            if all(self.fact(question) == value for question, value in facts.items()):
                self.current = dict(self._stored)
                self.is_as_loaded = True
        except Exception:
            self._stored = {}

    def dumps(self) -> bytes:
        entries = {question: tuple(entry) for question, entry in self.current.items()}
        return pickle.dumps((self._facts, entries))

    @property
    def is_changed(self) -> bool:
        return (not self.is_as_loaded and bool(self.current)) or bool(self.made)

    def ask_again(self, kind: str) -> None:
        """Read the facts of one kind afresh. If any has changed, every answer must be checked again."""
        before = {each: self._facts.pop(each) for each in list(self._facts) if each.startswith(f"{kind} ")}
        if before != {each: self.fact(each) for each in before}:
            self._stored |= self.current
            self.current = {}
            self._values = {}
            self.is_as_loaded = False

    def adopt(self, made: dict[str, Entry]) -> None:
        """Take over what a child worked out, unless a file was edited meanwhile."""
        for question, entry in made.items():
            if question not in self.current and all(
                x == UNSETTLED or self.digest(x) == was for x, was in entry.rests_on
            ):
                self.made[question] = self.current[question] = entry

    @contextmanager
    def listening(self) -> Iterator[Asked]:
        """Collect the questions that are asked inside the block, each with the digest of its answer."""
        self._listeners.append({})
        try:
            yield self._listeners[-1]
        finally:
            self._listeners.pop()

    def note(self, asked: Asked) -> None:
        if self._listeners:
            self._listeners[-1].update(asked)

    def fact(self, question: str) -> str | None:
        if question not in self._facts and (value := self._given(question)) is not None:
            self._facts[question] = value
        return self._facts.get(question)

    def has_asked(self, question: str) -> bool:
        return question in self._facts

    def has_answered(self, question: str) -> bool:
        """Whether there is an answer, which may be out of date."""
        return question in self.current or question in self._stored

    def digest(self, question: str) -> str:
        if found := self.current.get(question):
            return found.digest
        given = self.fact(question)
        return self._entry(question).digest if given is None else given

    def depend_on(self, question: str) -> str:
        """Record a question as a dependency of the answer being worked out, and return its digest."""
        found = self.digest(question)
        self.note({question: found})
        return found

    def value(self, question: str) -> Any:
        self.depend_on(question)
        if question not in self._values:
            self._values[question] = pickle.loads(self.current[question].pickled)
        return self._values[question]

    def _entry(self, question: str) -> Entry:
        """Bring an answer up to date. Stored answers may rest on each other to any depth, so this does not recurse."""
        checks = [self._check(question)]
        while checks:
            needed = next(checks[-1], None)
            if needed is None:
                checks.pop()
            else:
                checks.append(self._check(needed))
        return self.current[question]

    def _check(self, question: str) -> Iterator[str]:
        """Keep the stored answer if all that it rests on holds. Yields the stored answers to check first."""
        stored = self._stored.pop(question, None)
        if stored and not any(other == UNSETTLED for other, _ in stored.rests_on):
            for other, digest in stored.rests_on:
                if other in self._stored and other not in self.current:
                    yield other
                if self.digest(other) != digest:
                    break
            else:
                self.current.setdefault(question, stored)
                return
        with self.listening() as asked:
            value, telling = self._work_out(question)
        made = self.made[question] = Entry(digest_of(telling), tuple(asked.items()), pickle.dumps(value))
        self._values[question] = value
        self.current.setdefault(question, made)
