"""Whether a script may depend on the location of its checkout, as in `Path(__file__).parents[2].name`.

Nothing shows what Python does with a string, so the script's text is read instead. Each expression that gives a path
is followed to its uses. Opening the file, or looking in the directory, is watched and means the same in any checkout.
Any other use ties the result to this checkout, which only means that other checkouts cannot reuse it.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PATHS = _names("__file__ __path__ __spec__ __loader__ __cached__ co_filename argv")
_GIVE_PATHS = _names(
    "getcwd getcwdb cwd abspath realpath resolve absolute readlink getfile getsourcefile getabsfile getframeinfo"
    " stack extract_stack format_stack format_exc"
)
_KEEP_THE_END = _names("abspath realpath normpath resolve absolute Path PurePath str fspath as_posix sorted list")
_GO_DOWN = _names("glob rglob iglob iterdir with_name with_suffix with_stem")
_JOIN = _names("join joinpath")
_LOOK = _names(
    "open read_text read_bytes exists is_file is_dir isfile isdir listdir stat getsize getmtime"
    " load run_path addsitedir"
)
_OF_INTEREST = re.compile(rf"\b({'|'.join(sorted(_PATHS | _GIVE_PATHS))})\b|\bsys\b".encode())


def uses_location(texts: Iterable[bytes]) -> bool:
    """Whether a script and its helpers may use their location. A variable is followed by name through all `texts`."""
    texts = list(texts)
    if not any(map(_OF_INTEREST.search, texts)):
        return False
    try:
        flow = _Flow([ast.parse(text) for text in texts])
        return any(flow.escapes(node, _name(node) == "__file__") for node in flow.sources)
    except (SyntaxError, ValueError, RecursionError):
        return True


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _is_sys_path(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "path" and _name(node.value).strip("_") == "sys"


def _is_source(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return _name(node.func) in _GIVE_PATHS
    if isinstance(node, ast.ImportFrom):  # imported under a name that would not be recognised
        return any(
            (each.asname and each.name in _PATHS | _GIVE_PATHS) or (node.module, each.name) == ("sys", "path")
            for each in node.names
        )
    return _name(node) in _PATHS or _is_sys_path(node) or (isinstance(node, ast.Constant) and node.value == "__file__")


def _is_a_name(node: ast.AST) -> bool:
    """Whether the node is a literal that ends in a file's name, and not in `..`."""
    return isinstance(node, ast.Constant) and bool(re.search(r"\w$", str(node.value)))


class _Flow:
    def __init__(self, trees: list[ast.Module]) -> None:
        nodes = [node for tree in trees for node in ast.walk(tree)]
        self.sources = list(filter(_is_source, nodes))
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        self._reads: dict[str, list[ast.AST]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, ast.alias) and node.asname:
                self._reads[node.name].append(node)
            elif isinstance(getattr(node, "ctx", None), ast.Load):
                self._reads[_name(node)].append(node)
        self._followed: set[tuple[str, bool]] = set()

    def escapes(self, node: ast.AST, is_inside: bool) -> bool:
        """Whether the path that `node` gives is put to a use that depends on the checkout's location.

        With `is_inside`, the path's last part is known not to be a directory above the site.
        """
        match parent := self._parents[node]:
            case ast.Expr():
                return False
            case ast.Attribute(attr="parent" | "parents"):
                return self.escapes(parent, False)
            case ast.Attribute(attr="name" | "stem" | "suffix"):
                return not is_inside
            case ast.Attribute(attr="insert" | "append" | "extend" | "remove") if _is_sys_path(node):
                return False
            case ast.Attribute() if isinstance(call := self._parents[parent], ast.Call) and call.func is parent:
                return self._escapes_by(call, is_inside)
            case ast.Call() if node in parent.args:
                return self._escapes_by(parent, is_inside)
            case ast.Subscript() if _name(node) == "parents":
                return self.escapes(parent, False)
            case ast.BinOp(op=ast.Div() | ast.Add()) if parent.left is node:
                return self.escapes(parent, isinstance(parent.op, ast.Div) and _is_a_name(parent.right))
            case ast.FormattedValue() | ast.JoinedStr():
                return self.escapes(parent, False)
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[among]):
                return not (_is_sys_path(among) and not isinstance(parent.left, ast.Constant))
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                return self._escapes_as(name, is_inside)
            case ast.For(target=ast.Name(id=name)) | ast.comprehension(target=ast.Name(id=name)) if parent.iter is node:
                return self._escapes_as(name, is_inside)
        return True

    def _escapes_as(self, name: str, is_inside: bool) -> bool:
        if (name, is_inside) in self._followed:
            return False
        self._followed.add((name, is_inside))
        return any(self.escapes(read, is_inside) for read in self._reads[name])

    def _escapes_by(self, call: ast.Call, is_inside: bool) -> bool:
        name = _name(call.func)
        if name in self._own:
            return True
        if name in ("insert", "append", "remove"):
            return not (isinstance(call.func, ast.Attribute) and _is_sys_path(call.func.value))
        if name == "basename":
            return not is_inside
        if name in _JOIN or (name == "Path" and call.args[1:]):
            return self.escapes(call, bool(call.args) and _is_a_name(call.args[-1]))
        if name in _KEEP_THE_END or name in _GO_DOWN or name == "dirname":
            return self.escapes(call, name in _GO_DOWN or (is_inside and name in _KEEP_THE_END))
        return name not in _LOOK
