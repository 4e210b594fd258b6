"""Which kind of statement a line is. This is cheap, so it runs over every line of every file."""

import re
from functools import lru_cache

from psybuild.fortran.lexing.text import NAME, mask_brackets

_ARGS = r"\( *\)"
_DESIGNATOR = rf"{NAME}(?:{_ARGS}|\[ *\]|%{NAME})*"
TYPE = r"(?:integer|real|doubleprecision|doublecomplex|complex|logical|character|byte|(?:type|class|procedure)(?=\())"
ATTRIBUTES = (
    "dimension|allocatable|pointer|target|save|intent|optional|external|intrinsic|value|volatile|asynchronous|"
    "contiguous|protected|public|private|codimension|bind"
)
# Matched in order against a line's outline.
_KINDS = {
    "do": rf"do\d*,?{NAME}=[^,]+,.+",
    "assignment": rf"{_DESIGNATOR}=.*[^-+*/=,<>]",
    "if-then": rf"if{_ARGS}then",
    "if": rf"if{_ARGS}.+",
    "else-if": rf"elseif{_ARGS}then\w*",
    "else-where": rf"elsewhere(?:{_ARGS})?\w*",
    "else": r"else\w*",
    "end-do": r"enddo\w*",
    "end-if": r"endif\w*",
    "end-select": r"endselect\w*",
    "end-where": r"endwhere\w*",
    "end-forall": r"endforall\w*",
    "end-associate": r"endassociate\w*",
    "end-type": r"endtype\w*",
    "end-enum": r"endenum",
    "end-interface": r"endinterface.*",
    "end": r"end(?:(?:subroutine|function|module|submodule|program|procedure|blockdata)[\w$]*)?",
    "end-block": r"end(?:block|critical|team).*",
    "concurrent": rf"do\d*,?concurrent{_ARGS}.*",
    "while": rf"do\d*,?(?:while{_ARGS})?",
    "call": rf"call{_DESIGNATOR}",
    "select": rf"select(?:case|type|rank){_ARGS}",
    "case": rf"(?:case|typeis|classis|rank){_ARGS}\w*|(?:case|class|rank)default\w*",
    "where-block": rf"where{_ARGS}",
    "where": rf"where{_ARGS}.+",
    "forall-block": rf"forall{_ARGS}",
    "forall": rf"forall{_ARGS}.+",
    "associate": rf"associate{_ARGS}",
    "block": rf"block|critical(?:{_ARGS})?|changeteam{_ARGS}",
    "contains": "contains",
    "continue": "continue",
    "jump": r"(?:exit|cycle)\w*|return.*|(?:error)?stop.*|goto.+",
    "transfer": rf"(?:read|write){_ARGS}.*|print[*'\w(].*|read[*'\w].*",
    "file": r"(?:open|close|inquire|rewind|backspace|endfile|flush|wait)[(\w].*",
    "allocation": rf"(?:allocate|deallocate|nullify){_ARGS}",
    "interface": r"(?:abstract)?interface.*",
    "enum": r"enum,.*",
    "declaration": rf"{TYPE}.+|(?:{ATTRIBUTES}).*|(?:use|implicit|common|equivalence|data|namelist|enumerator).+"
    rf"|import.*|(?:automatic|static).+|attributes{_ARGS}(?:::)?{NAME}(?:,{NAME})*|parameter{_ARGS}|format{_ARGS}|sequence",
    "type": rf"type(?:,.*::|::)?{NAME}(?:{_ARGS})?",
    "entry": rf"entry{NAME}.*",
    "include": "include''",
    "preprocessor": "#.*",
    "unmodelled": r"(?:pause|assign|sync|lock|unlock|event|formteam|failimage|accept|encode|decode|type[*'\d]).*"
    rf"|call{NAME}<<<.*",  # the launch of a CUDA kernel
}
_KIND = re.compile("|".join(f"(?P<{kind.replace('-', '_')}>{pattern})" for kind, pattern in _KINDS.items()))
OPENERS = {
    "if-then": "end-if",
    "select": "end-select",
    "where-block": "end-where",
    "forall-block": "end-forall",
    "associate": "end-associate",
    "block": "end-block",
    "do": "end-do",
    "while": "end-do",
    "concurrent": "end-do",
}


@lru_cache(maxsize=100_000)
def kind_of(text: str) -> str:
    """One of the kinds above, or "" for a line that only its context can explain."""
    found = _KIND.fullmatch(mask_brackets(text))
    return (found.lastgroup or "").replace("_", "-") if found else ""
