"""Reads programs/*.txt: small programs, most of them in a faulty and a correct spelling.

    == title: verdict check variable
    a(i) = a({i-1|i})

The verdict is that of the first spelling; the second must be safe. In meaning.txt the first is generated from the
second, or `====` parts the original from what is generated. A program is the body of the routine below, but a line that
starts with `@` belongs to the module, and so does whatever follows `contains`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

_MODULE = """\
module work_mod
{uses}
implicit none
{declarations}
contains
subroutine work(n, m, a, b, c, u, v, map, s, flag)
integer, intent(in) :: n, m, map(n)
real, intent(inout) :: a(0:4*n), b(0:4*n), c(0:4*n), u(0:n+1,0:m+1), v(0:n+1,0:m+1), s
logical, intent(in) :: flag
integer :: i, j, k
real :: t, r, w(m)
{body}
end subroutine work
{procedures}
end module work_mod
"""
_CHOICE = re.compile(r"\{([^{}|]*)\|([^{}|]*)\}")


@dataclass(frozen=True)
class Snippet:
    title: str
    expected: tuple[str, ...]
    first: str
    second: str | None


def program(text):
    body, _, procedures = f"{text}\n".partition("\ncontains\n")
    lines = body.splitlines()
    outer = [line[1:] for line in lines if line.startswith("@")]
    return _MODULE.format(
        uses="\n".join(line for line in outer if "use " in line),
        declarations="\n".join(line for line in outer if "use " not in line),
        body="\n".join(line for line in lines if not line.startswith("@")),
        procedures=procedures,
    )


def snippets(topic):
    for entry in re.split(
        r"^== ", Path(__file__).with_name("programs").joinpath(f"{topic}.txt").read_text(), flags=re.M
    )[1:]:
        header, _, text = entry.partition("\n")
        title, _, expected = header.rpartition(": ")
        first, second = _CHOICE.sub(r"\1", text), _CHOICE.sub(r"\2", text) if _CHOICE.search(text) else None
        if "\n====\n" in text:
            second, first = text.split("\n====\n")
        yield Snippet(title, tuple(expected.split()), program(first), second and program(second))
