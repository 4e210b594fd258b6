"""One attempt of GCC's loop vectoriser, and its true reason for failing.

GCC tries one vector size after another, and states at top level only why the last and smallest failed: typically
"no vectype", on an innocent statement. The reason that matters is the first size's. It is nested in the attempt with
its place but no text, which is in the pass's dump, where the same failures come in the same order.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

Entry = dict[str, Any]
Said = tuple[int, str]  # a line of Fortran, and a message about it

_DUMP_LINE = re.compile(r"^;; Function .*? \((\S+?),|:(\d+):\d+: missed: +(.*)", re.MULTILINE)
# These follow the real reason and only sum it up.
_VAGUE = re.compile(r"unsupported SLP instances|Loop costings|bad operation or")
_OUTER = re.compile(r"onsidering outer-loop|multiple nested loops|Bad inner loop|inner-loop count|outerloop form")


def text_of(entry: Entry) -> str:
    return "".join(part if isinstance(part, str) else _item_text(part) for part in entry["message"])


def _item_text(item: Entry) -> str:
    return str(item.get("stmt") or item.get("expr") or item.get("symtab_node") or "")


def read_dump(text: str) -> dict[str, deque[list[Said]]]:
    """For each function, the messages that lead up to each "couldn't vectorize loop"."""
    attempts: dict[str, deque[list[Said]]] = defaultdict(deque)
    function = ""
    said: list[Said] = []
    for name, line, message in _DUMP_LINE.findall(text):
        if name:
            function = name.lstrip("*")
            said = []
        elif message.startswith("couldn't vectorize loop"):
            attempts[function].append(said)
            said = []
        else:
            said.append((int(line), message))
    return attempts


def descendants(entry: Entry) -> Iterator[Entry]:
    for child in entry.get("children", ()):
        yield child
        if "children" in child:
            yield from descendants(child)


def _opening(entry: Entry) -> str:
    message = entry["message"]
    return message[0] if message and isinstance(message[0], str) else ""


def is_outer(attempt: Entry, reason: str) -> bool:
    form = (child for child in attempt.get("children", ())[:2] if "loop_form" in _opening(child))
    return bool(_OUTER.search(reason)) or any(_OUTER.search(_opening(e)) for each in form for e in descendants(each))


def lanes(attempt: Entry) -> int:
    """How many iterations one pass of the chosen vector loop does."""
    factor = 0
    succeeded: dict[str, int] = {}
    for child in descendants(attempt):
        opening = _opening(child)
        if opening.startswith(("vectorization factor =", "vectorization_factor =")):
            found = re.search(r"factor = (\d+)", text_of(child))
            factor = int(found[1]) if found else 0
        elif opening.startswith("***** "):
            mode = text_of(child).split("\n")[0].split()[-1]
            if "succeeded" in opening:
                succeeded.setdefault(mode, factor)
            elif "Choosing vector mode" in opening:
                return succeeded.get(mode, 0)
    return 0


def true_reason(attempt: Entry, stated: Entry | None, dumped: list[Said]) -> tuple[str, Entry | None, bool]:
    """Why an attempt failed: the reason, the entry with its location, and whether it was guessed for lack of a dump."""
    failures: list[Entry] = []
    first_size = None
    sizes = 0
    for entry in descendants(attempt):
        if entry["kind"] == "failure":
            failures.append(entry)
        elif re.match(r"\*+ Analysis +failed", _opening(entry)):
            first_size = len(failures) if first_size is None else first_size
            sizes += 1
    texts = [text_of(entry).strip().partition("\n")[0] for entry in failures[:first_size]]
    fatal = [index for index, text in enumerate(texts) if not text]
    tail = dumped[len(dumped) - len(failures) :] if len(dumped) >= len(failures) else []
    agrees = bool(tail) and all(
        entry.get("location", {}).get("line", line) == line for entry, (line, _) in zip(failures, tail, strict=True)
    )
    stated_text = text_of(stated).strip().partition("\n")[0] if stated else ""
    if not fatal or (sizes <= 1 and not agrees):
        return stated_text or (texts[-1] if texts else ""), stated, False
    if agrees:
        texts = [message for _, message in tail]
    at = next((index for index in reversed(fatal) if not _VAGUE.search(texts[index])), fatal[-1])
    if texts[at] and not _VAGUE.search(texts[at]):
        return texts[at], failures[at], False
    if (
        not agrees
        and stated
        and stated.get("location") == failures[at].get("location")
        and "vectype" not in stated_text
    ):
        texts[at] = stated_text
    if texts[at] and not _VAGUE.search(texts[at]):
        return texts[at], failures[at], False
    # The reason is in the previous message for a refusal on cost, and in the next for any other.
    is_last = at + 1 >= (len(failures) if first_size is None else first_size)
    neighbour = at - 1 if texts[at] or is_last else at + 1
    return (texts[neighbour] if neighbour >= 0 else texts[at]), failures[at], not agrees
