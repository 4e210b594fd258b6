"""Laying statements out in free or fixed form. No string has a blank in it."""

import re
import textwrap

OPENS = re.compile(
    r"(do|else|elsewhere|block|associate|contains|module|program|subroutine|type \w)\b|.* then$|.*function \w+\("
)
CLOSES = re.compile(r"(end|else|elsewhere|contains)\b")


def _pieces(text, width):
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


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
            text += [f"{label:>5} {first}", *(f"     &{piece}" for piece in rest)]
    return "\n".join(text) + "\n"
