"""The names that native code offers to Python: PyTorch's operators, and pybind11, nanobind and TVM bindings.

Only names that are written out count. `may_hide` says when a change could offer one in some other way.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pawlbot.code.cpp.masking import without_comments
from pawlbot.code.store import Derivation
from pawlbot.code.text import decode_text

Role = Literal["operator", "implementation", "binding"]
ANY_EXTENSION = "*"

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_BLOCK = re.compile(
    r"(?P<library>TORCH_LIBRARY\w*+)\(\s*+(?P<namespace>\w++(?:\([^()]*+\))?)|\b(?:PYBIND11|NB)_MODULE\(\s*+(?P<module>\w++)"
    r"|(?P<helper>\bLibrary)\s*+&|::module_?\s*+&"
)
_CALL = (
    r"(?:(?:\.|->)\s*+(?P<verb>def(?:_\w++)?|impl|op|attr|value)\s*+\(\s*+(?:(?:TORCH_SELECTIVE_\w++|torch::schema)\(\s*+)?"
    r"|\b(?:class|enum)_\s*+<[^;{}()]{0,400}>\s*+\w*+\s*+\(\s*+\w++\s*+,\s*+)"
)
_REGISTRATION = re.compile(
    _CALL + rf"(?P<text>(?:{_STRING}\s*+)++)(?=[,)])|\bTVM_FFI_DLL_EXPORT_TYPED_FUNC\(\s*+(?P<export>\w++)\s*+,"
)
_NAME = re.compile(r"\s*+(?:(\w++)::)?(\w++)(?=$|[(. ])")
_ASSIGNED = re.compile(r"\)\s*+=[^=]")
_COMPUTED = re.compile(
    rf"(?:\.|->)\s*+def\w*+\s*+\(\s*+(?!$|TORCH_SELECTIVE|(?:py|nb|pybind11|torch)::|(?:{_STRING}\s*+)++(?:[,)]|$))"
    r"|EXPORT_TYPED_FUNC\([^,]*[#({]",
    re.MULTILINE,
)
_UNKNOWN_MACRO = re.compile(r"(?m)^[ \t]*+(?!\w*TORCH_|PYBIND11_|NB_|C10_)[A-Z][A-Z0-9_]{2,}+\s*+[(;].*")
_NAMES_IT_IN_A_MESSAGE = re.compile(r"(?m)^.*(?:DISPATCH|CHECK|ASSERT|NVTX|RECORD|TORCH_).*")


class Registration(NamedTuple):
    role: Role
    owner: str  # an operator's namespace or a binding's module. It starts with `ANY_EXTENSION` if the build names it
    name: str
    line: int


def read_registrations(content: bytes) -> list[Registration]:
    """Any text will do, since templates and Python strings hold C++ too."""
    if not re.search(rb"def|impl|class_|enum_|RegisterOperators|EXPORT_TYPED", content) or b"\0" in content:
        return []
    return list(_registrations(without_comments(decode_text(content))))


REGISTRATIONS = Derivation[list[Registration]](
    "pawlbot.code.cpp.registrations:read_registrations", lambda rows: list(map(Registration._make, rows)), [], 10**7
)


def may_hide(name: str, added: str, source: str) -> bool:
    """Whether lines that were added to `source` could register the name through a macro, a table or a loop."""
    added, source = without_comments(added), without_comments(source)
    unread = _NAMES_IT_IN_A_MESSAGE.sub("", _REGISTRATION.sub("", added))
    word = re.escape(name)
    if _COMPUTED.search(added) or re.search(rf"""["':]{word}["'(.]|\b[A-Z_]{{3,}}\([^()&]*\b{word}\b""", unread):
        return True
    bodies = [source[block.end() :].partition("\n}")[0] for block in _BLOCK.finditer(source)]
    return any(line.strip() in body for line in _UNKNOWN_MACRO.findall(added) for body in bodies)


def _registrations(text: str) -> Iterator[Registration]:
    blocks = list(_BLOCK.finditer(text))
    starts = [block.start() for block in blocks]
    line, counted = 1, 0
    for found in _REGISTRATION.finditer(text):
        written = found["export"] or "".join(piece[1:-1] for piece in re.findall(_STRING, found["text"]))
        index = bisect_right(starts, found.start())
        block = blocks[index - 1] if index else None
        if (name := _NAME.match(written)) and _registers(found):
            role = _role(found["verb"], block, is_schema=written != name[2])
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            yield Registration(role, name[1] or _owner(block, role), name[2], line)


def _registers(found: re.Match[str]) -> bool:
    """Some of the methods have common names, and `attr` may only read."""
    match found["verb"]:
        case "attr":
            return bool(_ASSIGNED.match(found.string, found.end()))
        case "op":
            return "::" in found["text"]
        case "value":
            return "enum_" in found.string
    return True


def _role(verb: str | None, block: re.Match[str] | None, *, is_schema: bool) -> Role:
    if verb == "impl":
        return "implementation"
    in_library = bool(block and (block["library"] or block["helper"]))
    return "operator" if verb in ("def", "op") and (is_schema or in_library) else "binding"


def _owner(block: re.Match[str] | None, role: Role) -> str:
    written = (block and block["module" if role == "binding" else "namespace"]) or "MACRO"
    if joined := re.fullmatch(r"\w+\(\s*[A-Z_]+\s*,\s*(\w+)\s*\)", written):  # CONCAT(TORCH_EXTENSION_NAME, _ops)
        return ANY_EXTENSION + joined[1]
    return ANY_EXTENSION if re.match(r"[A-Z][A-Z0-9_]{2,}\b", written) else written
