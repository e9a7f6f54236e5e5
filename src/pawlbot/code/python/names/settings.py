"""The command-line flags and environment variables that a Python file reads."""

import ast
from collections.abc import Iterator

from pawlbot.code.conventions import Setting
from pawlbot.code.python.source import parse_python
from pawlbot.code.python.syntax import dotted, last_name, source_of, string_of

_DECLARES_SETTINGS = ("add_argument", "option(", "Option(", "environ", "getenv", "envvar")
_DECLARES_FLAG = ("add_argument", "add_option", "addoption", "option", "Option")
_READS_VARIABLE = (("environ", "get"), ("environ", "pop"), ("environ", "setdefault"))


def settings_in(source: str) -> Iterator[Setting]:
    if not any(sign in source for sign in _DECLARES_SETTINGS):
        return
    for node in ast.walk(parse_python(source)):
        match node:
            case ast.Call():
                yield from _declared(node)
            case ast.Subscript(value=owner, slice=key, ctx=ast.Load()) | ast.Compare(left=key, comparators=[owner]):
                if last_name(owner) == "environ" and string_of(key):
                    yield Setting("variable", string_of(key), node.lineno)


def _declared(call: ast.Call) -> Iterator[Setting]:
    if last_name(call) in _DECLARES_FLAG:
        flags = "/".join(map(string_of, call.args)).split("/")  # click writes `--on/--off`
        default = source_of(_keyword(call, "default"))
        yield from (Setting("flag", flag, call.lineno, default) for flag in flags if flag.startswith("-"))
        if variable := string_of(_keyword(call, "envvar")):
            yield Setting("variable", variable, call.lineno)
    elif last_name(call) == "getenv" or dotted(call.func)[-2:] in _READS_VARIABLE:
        name, fallback, *_ = *call.args, _keyword(call, "default"), None
        if string_of(name):
            yield Setting("variable", string_of(name), call.lineno, source_of(fallback))


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
