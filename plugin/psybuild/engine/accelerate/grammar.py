"""fparser's matcher, without its repeated work.

It rebuilds its table of rules for every parser, raises an exception for every rule that fails, and descends
through a dozen failing rules each time that it meets `i`.
"""

from typing import Any

from fparser.common.readfortran import Comment, FortranReaderBase
from fparser.two import Fortran2003
from fparser.two.parser import ParserFactory
from fparser.two.symbol_table import SYMBOL_TABLES
from fparser.two.utils import Base, BlockBase, NoMatchError, _set_parent

_FAILED = object()  # returned where fparser would raise NoMatchError; None is a valid result
_tables: dict[str, dict[str, list[Any]]] = {}
_traits: dict[Any, tuple[Any, bool, bool]] = {}
_winners: dict[tuple[Any, ...], Any] = {}  # (rule, text, context) -> the rule that matched it in the end


def install() -> None:
    build_table = ParserFactory.create

    def create(factory: Any, std: str | None = None) -> Any:
        before = Base.subclasses
        if (std or "f2003") not in _tables:
            build_table(factory, std)
            _tables[std or "f2003"] = Base.subclasses
        SYMBOL_TABLES.clear()
        Base.subclasses = _tables[std or "f2003"]
        if Base.subclasses is not before:
            _winners.clear()
        return Fortran2003.Program

    before = Base.subclasses
    ParserFactory.create = create
    ParserFactory().create("f2008")
    Base.subclasses = before
    Base.__new__ = staticmethod(_new)


def _new(cls: Any, string: Any, parent_cls: list[Any] | None = None, _deepcopy: bool = False) -> Any:
    if _deepcopy:
        return object.__new__(cls)
    if parent_cls is not None or type(string) is not str:
        tried = [] if parent_cls is None else parent_cls
        found = _match(cls, string, tried, [])
    else:
        key = (cls, string, _context() if "(" in string else None)
        winner = _winners.get(key)
        if winner is None:
            path: list[Any] = []
            found = _match(cls, string, [], path)
            _winners[key] = _FAILED if found is _FAILED else path[0] if path else cls
        elif winner is _FAILED:
            found = _FAILED
        else:
            found = _match(winner, string, [], [])
            if isinstance(found, winner):
                found.parent = None
    if found is not _FAILED:
        return found
    if isinstance(string, FortranReaderBase):
        raise NoMatchError(f"at line {string.linecount}\n>>>{string.source_lines[string.linecount - 1]}\n")
    raise NoMatchError(f"{cls.__name__}: '{string}'")


def _context() -> tuple[Any, ...] | None:
    """A cache key for what has been declared so far, on which it depends whether `sum(x)` is the intrinsic."""
    scope = SYMBOL_TABLES.current_scope
    return scope and (
        scope,
        len(scope._data_symbols),
        sum(len(use.symbol_names) + 1 for use in scope._modules.values()),
    )


def _match(cls: Any, string: Any, tried: list[Any], winner: list[Any]) -> Any:
    """A faster `Base.__new__`. The rule whose own `match` succeeds is added to `winner`."""
    if cls not in tried:
        tried.append(cls)
    match, is_block, _ = _traits.get(cls) or _learn(cls)
    from_reader = type(string) is not str and isinstance(string, FortranReaderBase)
    if match:
        if from_reader and not is_block:
            return _match_statement(cls, string, tried)
        try:
            result = match(string)
        except NoMatchError as error:
            if not from_reader and str(error) == f"{cls.__name__}: {string!r}":
                return _FAILED
            result = None
        if result is not None:
            winner.append(cls)
            if not isinstance(result, tuple):
                return result
            node = object.__new__(cls)
            node.string = string
            node.item = None
            _set_parent(node, result)
            node.init(*result)
            return node
    for rule in Base.subclasses.get(cls.__name__, ()):
        if rule in tried:
            continue
        if (_traits.get(rule) or _learn(rule))[2]:
            node = _match(rule, string, tried, winner)
            if node is _FAILED or node is None:
                continue
            if isinstance(node, rule):
                node.parent = None  # as `Base.__init__` does
            return node
        try:
            node = rule(string, parent_cls=tried)
        except NoMatchError:
            continue
        if node is not None:
            return node
    if from_reader and all(not line.strip() or string.is_comment_line(line) for line in string.source_lines):
        return None
    return _FAILED


def _match_statement(cls: Any, reader: Any, tried: list[Any]) -> Any:
    item = reader.get_item()
    if item is None:
        return None
    node = None
    if not isinstance(item, Comment):
        known = item.parse_cache
        if cls not in known:
            known[cls] = None
            node = _match(cls, item.line, tried, [])
            if node is not _FAILED:
                if isinstance(node, cls):
                    node.parent = None
                known[cls] = node
        node = known[cls]
    if node is None:
        reader.put_item(item)
        return None
    node.item = item
    return node


def _learn(cls: Any) -> tuple[Any, bool, bool]:
    _traits[cls] = getattr(cls, "match", None), issubclass(cls, BlockBase), cls.__new__ is _new
    return _traits[cls]
