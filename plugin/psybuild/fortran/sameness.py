"""Whether two runs of statements say the same, word for word."""

from dataclasses import fields

from psybuild.fortran import statements as s


def without_directives(body: s.Body) -> s.Body:
    """The statements with each directive replaced by its body. Loops and branches are not entered."""
    plain: list[s.Statement] = []
    for statement in body:
        if isinstance(statement, s.Construct):
            plain += without_directives(statement.body)
        else:
            plain.append(statement)
    return tuple(plain)


def same_statements(copy: s.Body, original: s.Body, names: dict[str, str] | None = None) -> bool:
    """Whether two bodies match, ignoring the original's directives and consistently renamed labels or constructs."""
    original = without_directives(original)
    if len(copy) != len(original):
        return False
    if names is None:
        names = {}
    for ours, theirs in zip(copy, original, strict=True):
        if type(ours) is not type(theirs):
            return False
        for field in fields(ours):
            if not _same_field(field.name, ours, theirs, names):
                return False
    return True


def _same_field(name: str, copy: s.Statement, original: s.Statement, names: dict[str, str]) -> bool:
    if name == "line":
        return True
    ours = getattr(copy, name)
    theirs = getattr(original, name)
    if name in ("body", "then", "otherwise"):
        return same_statements(ours, theirs, names)
    if name in ("name", "label") or (name == "target" and isinstance(copy, s.Jump) and copy.kind != "stop"):
        return _is_renamed_one_to_one(ours, theirs, names)
    if name == "declarations":
        return [line.text for line in ours] == [line.text for line in theirs]
    return bool(ours == theirs)


def _is_renamed_one_to_one(ours: str, theirs: str, names: dict[str, str]) -> bool:
    """`names` holds the pairs met so far, in both directions."""
    if bool(ours) != bool(theirs):
        return False
    return names.setdefault(ours, theirs) == theirs and names.setdefault(f"<{theirs}", ours) == ours
