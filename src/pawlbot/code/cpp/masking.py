"""Blanking what is not code. Each byte keeps its place, so an offset means the same in every version of the text."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

UNREADABLE = b"@"  # no C++ has it, so it marks where a comment or a raw string never ends

_LEXEME = re.compile(
    rb"""//(?:[^\n\\]++|\\.?)*+
    |/\*.*?(?:\*/|(?P<endless>\Z))
    |"(?<=R")(?P<fence>[^\s()\\"]{0,16})\(.*?(?:\)(?P=fence)"|(?P<endless_string>\Z))
    |"(?:[^"\\\n]++|\\.)*+"?
    |'(?<![0-9A-Fa-f]')(?:[^'\\\n]|\\.){1,10}'
    |\#[ \t]*(?P<directive>\w*)(?P<condition>(?:[^\n\\/"]++|\\[ \t]*\n|/\*.*?(?:\*/|\Z)|"[^"\n]*"|/(?!/)|["\\])*+)""",
    re.DOTALL | re.VERBOSE,
)
_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_NEVER = re.compile(rb"\s*(0|false)\s*(/\*.*)?")


class Masked(NamedTuple):
    code: bytes  # without comments
    bare: bytes  # also without directives, and with digits for the text of literals


@dataclass
class _Conditional:
    start: int  # of the present branch, among the pieces
    is_dead: bool  # `#if 0`
    is_rival: bool = False  # an earlier branch left something open


def mask(text: bytes) -> Masked:
    code: list[bytes] = []
    bare: list[bytes] = []
    conditionals: list[_Conditional] = []
    end = 0
    for found in _LEXEME.finditer(text):
        between, lexeme, end = text[end : found.start()], found[0], found.end()
        code.append(between)
        bare.append(between)
        if found.lastgroup in ("endless", "endless_string"):
            lexeme = hidden = UNREADABLE + lexeme[1:].translate(_SPACES)
        elif lexeme.startswith(b"/"):
            lexeme = hidden = lexeme.translate(_SPACES)
        elif lexeme.startswith(b"#"):
            hidden = lexeme.translate(_SPACES)
            _follow(found, conditionals, code, bare)
        else:
            hidden = _as_digits(lexeme)
        code.append(lexeme)
        bare.append(hidden)
    return Masked(b"".join([*code, text[end:]]), b"".join([*bare, text[end:]]))


def without_comments(source: str) -> str:
    return mask(source.encode()).code.decode()


def _as_digits(literal: bytes) -> bytes:
    """Literals that differ still do, and none holds a bracket or a keyword."""
    digits = str(crc32(literal))[::-1].ljust(len(literal), "0")
    return f'"{digits[: len(literal) - 2]}"'.encode() if len(literal) > 1 else UNREADABLE


def _follow(directive: re.Match[bytes], conditionals: list[_Conditional], code: list[bytes], bare: list[bytes]) -> None:
    """All branches of an `#if` are read. Of fragments, such as two openings of one function, only the first is."""
    name = directive["directive"]
    if name.startswith(b"if"):
        conditionals.append(_Conditional(len(bare), name == b"if" and bool(_NEVER.fullmatch(directive["condition"]))))
    elif conditionals and name.startswith((b"el", b"endif")):
        branch = conditionals.pop()
        _end_branch(branch, code, bare)
        if name != b"endif":
            is_rival = branch.is_rival or _ends_open(b"".join(bare[branch.start :]))
            conditionals.append(_Conditional(len(bare), False, is_rival))


def _end_branch(branch: _Conditional, code: list[bytes], bare: list[bytes]) -> None:
    if not (branch.is_dead or branch.is_rival):
        return
    text = b"".join(bare[branch.start :])
    if branch.is_dead:
        code[branch.start :] = bare[branch.start :] = [text.translate(_SPACES)]
    elif not is_balanced(text) or (b";" not in text and b"}" not in text):
        code[branch.start :], bare[branch.start :] = [b"".join(code[branch.start :])], [text.translate(_SPACES)]


def _ends_open(text: bytes) -> bool:
    return not is_balanced(text) or text.rstrip()[-1:] not in b";}"


def is_balanced(text: bytes) -> bool:
    return text.count(b"{") == text.count(b"}") and text.count(b"(") == text.count(b")")
