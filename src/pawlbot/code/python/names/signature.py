"""Whether a call fits a function's parameters."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from pawlbot.code.facts import Parameter, ParameterKind, Signature


class Arguments(NamedTuple):
    positional: int
    keywords: tuple[str, ...]
    unpacks: bool  # `*` or `**` may supply more


def parameters_of(arguments: ast.arguments) -> Iterator[Parameter]:
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    for index, (argument, default) in enumerate(zip(positional, defaults, strict=True)):
        kind: ParameterKind = "positional-only" if index < len(arguments.posonlyargs) else "positional"
        yield Parameter(argument.arg, kind, _source(default))
    if arguments.vararg:
        yield Parameter(arguments.vararg.arg, "*", None)
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield Parameter(argument.arg, "keyword-only", _source(default))
    if arguments.kwarg:
        yield Parameter(arguments.kwarg.arg, "**", None)


def _source(default: ast.expr | None) -> str | None:
    if default is None:
        return None
    return repr(default.value) if isinstance(default, ast.Constant) else ast.unparse(default)


def show(signature: Signature) -> str:
    """As it is written, without annotations."""
    words = list(map(_show_parameter, signature))
    kinds = [parameter.kind for parameter in signature]
    if "keyword-only" in kinds and "*" not in kinds:
        words.insert(kinds.index("keyword-only"), "*")
    if "positional-only" in kinds:
        words.insert(kinds.count("positional-only"), "/")
    return f"({', '.join(words)})"


def _show_parameter(parameter: Parameter) -> str:
    name = parameter.kind + parameter.name if "*" in parameter.kind else parameter.name
    return name if parameter.default is None else f"{name}={parameter.default}"


def accepts_all_calls_of(new: Signature, old: Signature) -> bool:
    """True when `new` keeps every parameter of `old` in its place, and requires nothing more."""
    return (
        _slots(new)[: len(_slots(old))] == _slots(old)
        and _keywords(old) <= _keywords(new)
        and set(_required(new)) <= set(_required(old))
        and _stars(old) <= _stars(new)
    )


def misfit(signature: Signature, arguments: Arguments, *, bound: bool) -> str | None:
    """Why the call raises TypeError, if it certainly does. A bound call also passes `self` or `cls`."""
    kinds = {parameter.kind for parameter in signature}
    slots, keywords = _slots(signature), _keywords(signature)
    filled = slots[: arguments.positional + bound]
    if arguments.positional + bound > len(slots) and "*" not in kinds:
        return _too_many(arguments.positional, len(slots) - bound)
    for keyword in arguments.keywords:
        if keyword not in keywords and "**" not in kinds:
            return f"it passes `{keyword}=`, which is not accepted"
        if keyword in keywords and keyword in filled:
            return f"it passes `{keyword}` twice"
    return None if arguments.unpacks else _missing(signature, {*filled, *keywords.intersection(arguments.keywords)})


def _too_many(passed: int, room: int) -> str:
    return (
        f"it passes {passed} by position, where {room} would fit" if room >= 0 else "there is no parameter for `self`"
    )


def _missing(signature: Signature, given: set[str]) -> str | None:
    return next((f"it does not pass `{name}`" for name in _required(signature) if name not in given), None)


def _required(signature: Signature) -> list[str]:
    return [parameter.name for parameter in signature if parameter.default is None and "*" not in parameter.kind]


def _stars(signature: Signature) -> set[str]:
    return {parameter.kind for parameter in signature if "*" in parameter.kind}


def _slots(signature: Signature) -> list[str]:
    return [parameter.name for parameter in signature if parameter.kind.startswith("positional")]


def _keywords(signature: Signature) -> set[str]:
    return {parameter.name for parameter in signature if parameter.kind in ("positional", "keyword-only")}
