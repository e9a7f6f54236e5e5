"""The function that a call runs, where that is certain."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from pawlbot.code.facts import Parameter, Signature
from pawlbot.code.python.names.bindings import ModuleInterface
from pawlbot.code.python.names.kernels import is_kernel, is_launch_option
from pawlbot.code.python.names.signature import Arguments, misfit
from pawlbot.code.python.names.symbols import Ancestor, Gap, Symbol, Symbols
from pawlbot.code.python.names.uses import Use

# PyTorch's methods that pass their arguments to the `forward` of a subclass.
_CALLS_FORWARD = {
    "apply": ("torch.autograd.Function", "torch.autograd.function.Function"),
    "__call__": ("torch.nn.Module", "torch.nn.modules.Module", "torch.nn.modules.module.Module"),
}
_HOLDS_NO_FIELDS = ("typing.NamedTuple", "typing_extensions.NamedTuple", "Exception", *_CALLS_FORWARD["__call__"])
_SELF = Parameter("self", "positional", None)


class Callee(NamedTuple):
    symbol: Symbol
    signature: Signature
    is_bound: bool  # Python passes its first argument


def misfit_of(use: Use, path: str, symbols: Symbols) -> tuple[Callee, str] | None:
    """What a call runs, and why its arguments do not fit that."""
    if not use.arguments:
        return None
    if use.kind == "launch":
        callee, arguments = _kernel(symbols.resolve(use.reference, path), use.arguments, symbols)
    else:
        callee, arguments = _callee(use, path, symbols), use.arguments
    reason = callee and misfit(callee.signature, arguments, bound=callee.is_bound)
    return (callee, reason) if callee and reason else None


def _kernel(found: Symbol | Gap, arguments: Arguments, symbols: Symbols) -> tuple[Callee | None, Arguments]:
    """A Triton kernel, and the arguments without the launch's own options."""
    if isinstance(found, Gap) or not is_kernel(found.binding):
        return None, arguments
    own = {parameter.name for parameter in found.binding.signature}
    nearby = _parameters_in(symbols.outline(symbols.file_of(found.module)))
    keywords = tuple(word for word in arguments.keywords if word in own or not is_launch_option(word, nearby))
    supplied = found.binding.omitted
    signature = [one._replace(default="…") if one.name in supplied else one for one in found.binding.signature]
    return Callee(found, signature, is_bound=False), arguments._replace(keywords=keywords)


def _parameters_in(outline: ModuleInterface | None) -> set[str]:
    return {one.name for binding in outline.names.values() for one in binding.signature} if outline else set()


def _callee(use: Use, path: str, symbols: Symbols) -> Callee | None:
    owner = symbols.resolve(use.reference.up_to(-1), path) if len(use.reference.parts) > 1 else Gap.UNKNOWN
    if not (isinstance(owner, Symbol) and owner.is_class):
        return None if use.receiver else _called(symbols.resolve(use.reference, path), symbols, on_instance=False)
    if use.receiver == "instance" and not is_ordinary(symbols.ancestry(owner), symbols):
        return None
    return _method(owner, use, symbols)


def _method(owner: Symbol, use: Use, symbols: Symbols) -> Callee | None:
    name = use.reference.last
    on_instance = use.receiver in ("instance", "declared", "self", "super")
    if use.receiver != "super" and name != "__init__" and (own := symbols.own_member(owner, name)):
        return _called(own, symbols, on_instance=on_instance)  # which spares reading the bases
    ancestry = symbols.ancestry(owner)[1:] if use.receiver == "super" else symbols.ancestry(owner)
    if name == "__init__":
        return _initialiser(ancestry, symbols, on_instance=on_instance)
    if name in _CALLS_FORWARD and (forward := _forward(ancestry, name, symbols)):
        return forward
    return _called(symbols.inherited(ancestry, name), symbols, on_instance=on_instance)


def _called(found: Symbol | Gap, symbols: Symbols, *, on_instance: bool) -> Callee | None:
    if isinstance(found, Gap):
        return None
    if found.is_class:
        ancestry = symbols.ancestry(found)
        return _initialiser(ancestry, symbols, on_instance=True) if is_ordinary(ancestry, symbols) else None
    if found.binding.kind != "function" or not symbols.is_plain(found):
        return None
    decorators = [decorator.last for decorator in found.binding.decorators]
    is_bound = "classmethod" in decorators or (on_instance and "staticmethod" not in decorators)
    return Callee(found, found.binding.signature, is_bound)


def _forward(ancestry: Sequence[Ancestor], name: str, symbols: Symbols) -> Callee | None:
    """What `Function.apply(…)` or `module(…)` runs."""
    own = list(takewhile(lambda ancestor: isinstance(ancestor, Symbol), ancestry))
    classes = [ancestor for ancestor in own if isinstance(ancestor, Symbol)]
    if not any(base in _CALLS_FORWARD[name] for base in ancestry[len(own) :][:1]):
        return None
    if any(symbols.own_member(ancestor, name) for ancestor in classes):
        return None
    forward = symbols.inherited(own, "forward")
    if name == "__call__" or isinstance(forward, Gap):
        return _called(forward, symbols, on_instance=True)
    # Whatever decorates it must keep its arguments, since `backward` returns a gradient for each.
    takes_context = not any(symbols.own_member(ancestor, "setup_context") for ancestor in classes)
    return Callee(forward, forward.binding.signature, takes_context) if forward.binding.kind == "function" else None


def is_ordinary(ancestry: Sequence[Ancestor], symbols: Symbols) -> bool:
    """Whether calling the class only makes an instance and runs `__init__`."""
    return all(
        not ancestor.startswith("enum.")
        if isinstance(ancestor, str)
        else symbols.is_plain(ancestor)
        and "metaclass" not in ancestor.binding.traits
        and not symbols.own_member(ancestor, "__new__")
        for ancestor in ancestry
    )


def _initialiser(ancestry: Sequence[Ancestor], symbols: Symbols, *, on_instance: bool) -> Callee | None:
    for ancestor in ancestry:
        if isinstance(ancestor, str) or "odd record" in ancestor.binding.traits or not symbols.is_plain(ancestor):
            return None
        if written := symbols.own_member(ancestor, "__init__"):
            return _called(written, symbols, on_instance=on_instance)
        if "record" in ancestor.binding.traits:
            signature = _record_signature(symbols.ancestry(ancestor), symbols)
            return Callee(ancestor, signature, on_instance) if signature else None
    return None


def _record_signature(ancestry: Sequence[Ancestor], symbols: Symbols) -> Signature | None:
    """Inherited fields come first. One that is declared again keeps its place, and a bare annotation its default."""
    if not all(_has_certain_fields(ancestor, symbols) for ancestor in ancestry):
        return None
    classes = [ancestor for ancestor in ancestry if isinstance(ancestor, Symbol)]
    fields: dict[str, Parameter] = {}
    omitted: dict[str, bool] = {}
    for ancestor in reversed(classes):
        for field in ancestor.binding.signature:
            inherited = fields.get(field.name, field).default or _default_from_mixin(classes, field.name, symbols)
            fields[field.name] = field._replace(default=field.default or inherited)
            omitted[field.name] = field.name in ancestor.binding.omitted
    passed = (field for field in fields.values() if not omitted[field.name])
    return _SELF, *sorted(passed, key=lambda field: field.kind == "keyword-only")


def _has_certain_fields(ancestor: Ancestor, symbols: Symbols) -> bool:
    if isinstance(ancestor, str):
        return ancestor in _HOLDS_NO_FIELDS
    return "odd record" not in ancestor.binding.traits and symbols.is_plain(ancestor)


def _default_from_mixin(classes: Sequence[Symbol], name: str, symbols: Symbols) -> str | None:
    mixins = (ancestor for ancestor in classes if "record" not in ancestor.binding.traits)
    return "…" if any(symbols.own_member(mixin, name) for mixin in mixins) else None
