"""Laying statements out in free or fixed form. No string has a blank in it."""

import re
import textwrap

OPENS = re.compile(
    r"(do|else|elsewhere|block|associate|contains|module|program|subroutine|type \w)\b|.* then$|.*function \w+\("
)
ALONE = re.compile(r"[#!]|include|contains|end$|.*\b(module|program|subroutine|function)\b")
CLOSES = re.compile(r"(end|else|elsewhere|contains)\b")


def _pieces(text, width):
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def crowded(model, lines):
    """In some files, statements share lines."""
    if not model.odds(0.2):
        return lines
    model.note("shared lines")
    joined = []
    for line in lines:
        may_share = joined and len(joined[-1]) < 150 and not (ALONE.match(line) or ALONE.match(joined[-1]))
        if may_share and not line[0].isdigit() and model.odds(0.7):
            joined[-1] += f"; {line}"
        else:
            joined.append(line)
    return joined


def free_form(lines):
    text, depth, labels = [], 0, []
    for line in lines:
        if line.startswith("#"):
            text.append(line)
            continue
        while labels and line.startswith(f"{labels[-1]} "):
            depth -= 1
            labels.pop()
        if CLOSES.match(line):
            depth = max(depth - 1, 0)
        indent = "  " * min(depth, 8)
        text.append(indent + (line if line.startswith("!") else f" &\n{indent}    ".join(_pieces(line, 100))))
        if not line.startswith("!") and (OPENS.match(line) or re.fullmatch(r"where \([^=]*\)", line)):
            depth += 1
            labels += re.findall(r"^do (\d+) ", line)
    return "\n".join(text) + "\n"


def _untidy(model, statement):
    """Blanks mean nothing in fixed form."""
    if "'" in statement or not model.odds(0.12):
        return statement
    model.note("blanks in tokens")
    if model.odds(0.4):
        return re.sub(r" (?![-+] )", "", statement)
    inside = [match.start() + 1 for match in re.finditer(r"\w(?=\w)", statement)]
    if not inside:
        return statement
    cut = model.pick(inside)
    return f"{statement[:cut]} {statement[cut:]}"


def fixed_form(model, lines):
    text, upper, comment = [], model.odds(0.6), model.pick("C*!")
    for line in lines:
        if line.startswith("!$ "):
            text.append(f"{comment}$    {line[3:]}"[:72])
        elif line.startswith("!"):
            text.append(comment + line[1:])
        else:
            label, statement = re.fullmatch(r"(\d*) ?(.*)", line).groups()
            if upper and "'" not in statement:
                statement = statement.upper()
            first, *rest = textwrap.wrap(_untidy(model, statement), 66, break_on_hyphens=False)
            text.append(f"{label:>5} {first}")
            for piece in rest:
                mark = " " if text[-1].endswith(";") else "&"
                text.append(f"     {mark}{piece}")
    return "\n".join(text) + "\n"
