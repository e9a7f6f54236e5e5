"""The command-line flags and environment variables that a Python file reads."""

import ast
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pawlbot.review.syntax import dotted, last_name, parse, string_of

_DECLARES_SETTINGS = ("add_argument", "option(", "Option(", "environ", "getenv", "envvar")
_TOUCHES_SETTINGS = re.compile(rb"[\"'](?:--?\w|[A-Z][A-Z0-9_]++[\"'])|default|environ|getenv")
_DECLARES_FLAG = ("add_argument", "add_option", "addoption", "option", "Option")
_READS_VARIABLE = (("environ", "get"), ("environ", "pop"), ("environ", "setdefault"))


class Setting(NamedTuple):
    kind: Literal["flag", "variable"]
    name: str
    line: int
    default: str | None = None  # as source


def may_touch_settings(changed_lines: bytes) -> bool:
    return bool(_TOUCHES_SETTINGS.search(changed_lines))


def settings_in(source: str) -> Iterator[Setting]:
    if not any(sign in source for sign in _DECLARES_SETTINGS):
        return
    for node in ast.walk(parse(source)):
        match node:
            case ast.Call():
                yield from _declared(node)
            case ast.Subscript(value=owner, slice=key, ctx=ast.Load()) | ast.Compare(left=key, comparators=[owner]):
                if last_name(owner) == "environ" and string_of(key):
                    yield Setting("variable", string_of(key), node.lineno)


def _declared(call: ast.Call) -> Iterator[Setting]:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    names = [name for name in map(string_of, call.args) if name]
    if last_name(call) in _DECLARES_FLAG:
        default = ast.unparse(keywords["default"]) if "default" in keywords else None
        flags = [flag for name in names for flag in name.split("/") if flag.startswith("-")]
        yield from (Setting("flag", flag, call.lineno, default) for flag in flags)
        if variable := "envvar" in keywords and string_of(keywords["envvar"]):
            yield Setting("variable", variable, call.lineno)
    elif (
        (last_name(call) == "getenv" or dotted(call.func)[-2:] in _READS_VARIABLE) and names and string_of(call.args[0])
    ):
        fallback = call.args[1] if call.args[1:] else keywords.get("default")
        yield Setting("variable", names[0], call.lineno, ast.unparse(fallback) if fallback else None)
