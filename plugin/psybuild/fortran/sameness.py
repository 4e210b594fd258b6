"""Whether two runs of statements say the same, word for word."""

from dataclasses import fields

from psybuild.fortran import statements as s


def without_directives(body: s.Body) -> s.Body:
    """The statements with each directive replaced by its body. Loops and branches are not entered."""
    return tuple(
        x for each in body for x in (without_directives(each.body) if isinstance(each, s.Construct) else (each,))
    )


def same_statements(copy: s.Body, original: s.Body, names: dict[str, str] | None = None) -> bool:
    """Whether two bodies match, ignoring the original's directives and consistently renamed labels or constructs."""
    original, names = without_directives(original), {} if names is None else names
    if len(copy) != len(original):
        return False
    for ours, theirs in zip(copy, original, strict=True):
        if type(ours) is not type(theirs):
            return False
        for name in (each.name for each in fields(ours) if each.name != "line"):
            a, b = getattr(ours, name), getattr(theirs, name)
            if name in ("body", "then", "otherwise"):
                same = same_statements(a, b, names)
            elif name in ("name", "label") or (name == "target" and isinstance(ours, s.Jump) and ours.kind != "stop"):
                same = bool(a) == bool(b) and names.setdefault(a, b) == b and names.setdefault(f"<{b}", a) == a
            else:
                same = [x.text for x in a] == [x.text for x in b] if name == "declarations" else a == b
            if not same:
                return False
    return True
