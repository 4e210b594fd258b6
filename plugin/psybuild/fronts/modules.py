"""The modules that preprocessed Fortran defines and uses, for ordering compiles."""

import re
from dataclasses import dataclass

from psybuild.toolchain.lines import to_free_form

_SENTINEL = re.compile(rb"(?m)^[ \t]*!\$(?=[ \t&])")
_CONTINUED = rb"&[ \t]*\n(?:[ \t]*(?:[!#].*)?\n)*"
_NOT_CODE = re.compile(rb"""'(?:%s|[^'\n])*'?|"(?:%s|[^"\n])*"?|!.*|^#.*""" % (_CONTINUED, _CONTINUED), re.MULTILINE)
_JOINT = re.compile(_CONTINUED + rb"(?:[ \t]*&)?")
_STATEMENT = re.compile(
    rb"^[ \t\d]*(?:module[ \t]*(?P<module>\w+)[ \t]*$"
    rb"|submodule[ \t]*\((?P<parent>[\w \t:]+)\)[ \t]*(?P<submodule>\w+)[ \t]*$"
    rb"|use[ \t]*(?:(?:,[ \t]*non_intrinsic[ \t]*)?::[ \t]*)?(?P<used>\w+)[ \t]*(?:,|$))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Modules:
    """Names are in lower case. A submodule is `ancestor:name`."""

    defines: tuple[str, ...]
    uses: tuple[str, ...]
    extends: tuple[str, ...]  # the parents of its submodules


def scan(text: bytes, fixed: bool = False) -> Modules:
    text = b"\n".join((to_free_form(text) if fixed else text).lower().splitlines())
    code = _JOINT.sub(b"", _NOT_CODE.sub(b"", _SENTINEL.sub(b"", text)))
    defines, uses, extends = [], [], []
    for found in _STATEMENT.finditer(code.replace(b";", b"\n")):
        if found["used"]:
            uses.append(found["used"].decode())
        elif found["module"]:
            defines.append(found["module"].decode())
        else:
            extends.append("".join(found["parent"].decode().split()))
            defines.append(f"{extends[-1].partition(':')[0]}:{found['submodule'].decode()}")
    return Modules(tuple(defines), tuple(dict.fromkeys(uses)), tuple(dict.fromkeys(extends)))
