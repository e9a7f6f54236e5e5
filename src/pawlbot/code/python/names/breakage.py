"""The uses of a name that worked at the base, and certainly fail now."""

import builtins
from collections.abc import Iterator, Mapping
from posixpath import basename, dirname
from typing import NamedTuple

from pawlbot.code.facts import Parameter
from pawlbot.code.python.names.bindings import HERE, Binding, Reference
from pawlbot.code.python.names.record_fields import constructor, inheriting, is_record
from pawlbot.code.python.names.signature import misfit, show
from pawlbot.code.python.names.symbols import Gap, Symbol, Symbols
from pawlbot.code.python.names.uses import ENTRY_POINT_FILES, Use, entry_points_in, uses_in
from pawlbot.code.python.names.watched import Users

_MOST_ANCESTORS = 8
_BASES_WITHOUT_FIELDS = ("NamedTuple", "ABC", "Generic", "object")


class Breakage(NamedTuple):
    use: Use
    path: str
    subject: str  # the name that is gone, or the function that is called
    signature: str = ""
    misfit: str = ""


class _Callee(NamedTuple):
    name: str
    function: Binding
    is_bound: bool  # Python passes its first argument


def broken_uses(
    now: Symbols, base: Symbols, users: Users, former_paths: Mapping[str, str]
) -> dict[tuple[str, str], Breakage]:
    """The first broken use of each name in each file, by path and name."""
    # A file's relative imports may break when it moves to another folder.
    moved = {path: () for path, former in former_paths.items() if dirname(path) != dirname(former)}
    now.load([*moved, *users])
    broken: dict[tuple[str, str], Breakage] = {}
    for path, entries in {**moved, **users}.items():
        words = {word for entry in entries for word in entry.words} | ({"import"} if path in moved else set())
        for use in _uses(now, path, words):
            if found := _breakage(use, path, former_paths.get(path, path), now, base):
                broken.setdefault((path, found.subject), found)
    return broken


def _uses(now: Symbols, path: str, words: set[str]) -> Iterator[Use]:
    if basename(path) in ENTRY_POINT_FILES:
        yield from entry_points_in(now.revision.sources([path]).get(path, ""))
    if outline := now.outline(path):
        uses = uses_in(outline, words)
        yield from (use for use in uses if use.kind in words or not words.isdisjoint(use.reference.parts))


def _breakage(use: Use, path: str, former_path: str, now: Symbols, base: Symbols) -> Breakage | None:
    if use.kind == "call":
        return _misfitting_call(use, path, former_path, now, base)
    readings = [use.reference]
    if use.kind == "patch":  # a string does not say which of its parts are modules, so both readings must fail
        readings.append(use.reference._replace(modules=len(use.reference.parts)))
    if any(now.resolve(reading, path) is not Gap.ABSENT for reading in readings):
        return None
    prefixes = (readings[-1]._replace(parts=use.reference.parts[: n + 1]) for n in range(len(use.reference.parts)))
    gone = next(prefix for prefix in prefixes if now.resolve(prefix, path) is Gap.ABSENT)
    worked = any(isinstance(base.resolve(gone, user), Symbol) for user in (former_path, path))
    return Breakage(use, path, gone.parts[-1]) if worked and not _found_another_way(gone, now, path) else None


def _found_another_way(gone: Reference, now: Symbols, path: str) -> bool:
    """Whether a removed name may still resolve: to a builtin, through `sys.path`, or to an installed package."""
    if hasattr(builtins, gone.parts[-1]) and (gone.start == HERE or len(gone.parts) > 1):
        return gone.start == HERE or gone.parts[-1] in ("open", "print", "input")  # as `patch` allows
    if gone.start or len(gone.parts) > 1:
        return False
    outline = now.outline(path)
    return bool(outline and "sys.path" in outline.source) or now.is_requirement(gone.parts[0])


def _misfitting_call(use: Use, path: str, former_path: str, now: Symbols, base: Symbols) -> Breakage | None:
    callee = _callee(use, now, path)
    if not (callee and use.arguments):
        return None
    if not (reason := misfit(callee.function.signature, use.arguments, bound=callee.is_bound)):
        return None
    before = _callee(use, base, former_path) or _callee_as_imported_before(use, path, former_path, now, base)
    # A call that fitted no better at the base is either old debt, or does something that parsing can't see.
    if not before or before.function.signature == callee.function.signature:
        return None
    return Breakage(use, path, callee.name, show(callee.function.signature), reason)


def _callee_as_imported_before(use: Use, path: str, former_path: str, now: Symbols, base: Symbols) -> _Callee | None:
    """What the call ran at the base, for a function that has moved and is now imported from its new place."""
    outline = now.outline(path)
    for name, binding in outline.names.items() if outline else ():
        if binding.kind == "import" and binding.targets == (use.reference,):
            return _callee(use._replace(reference=Reference(HERE, (name,))), base, former_path)
    return None


def _callee(use: Use, symbols: Symbols, path: str) -> _Callee | None:
    """The function that the call runs, if that is certain."""
    found, bound = symbols.resolve(use.reference, path), use.on_instance
    owner = use.reference._replace(parts=use.reference.parts[:-1])
    if bound and not _is_ordinary_class(symbols.resolve(owner, path), symbols):
        return None
    if isinstance(found, Symbol) and _is_ordinary_class(found, symbols):
        if found.binding and (fields := _fields(found, symbols)) is not None:
            return _Callee(found.name, found.binding._replace(signature=constructor(fields), decorators=()), True)
        found, bound = symbols.member(found, "__init__"), True
    if not (isinstance(found, Symbol) and found.binding and _is_ordinary_function(found, symbols)):
        return None
    decorators = found.binding.decorators
    is_bound = "classmethod" in decorators or (bound and "staticmethod" not in decorators)
    return _Callee(found.name, found.binding, is_bound)


def _fields(found: Symbol | Gap, symbols: Symbols, depth: int = 0) -> list[Parameter] | None:
    """The fields of a dataclass or named tuple that writes no constructor, if each of its ancestors is one too."""
    if not (isinstance(found, Symbol) and found.binding and is_record(found.binding)) or depth > _MOST_ANCESTORS:
        return None
    own = symbols.own_fields(found)
    match [base for base in found.binding.targets if base.parts[-1] not in _BASES_WITHOUT_FIELDS]:
        case []:
            return own
        case [base]:
            parent = symbols.resolve(base, symbols.file_of(found.module) or "")
            return inheriting(_fields(parent, symbols, depth + 1), own)
    return None


def _is_ordinary_function(found: Symbol, symbols: Symbols) -> bool:
    """Whether it is a function that no unknown decorator wraps and no later assignment replaces."""
    outline = symbols.outline_for(found)
    if not (outline and found.binding and found.binding.kind == "function" and found.binding.is_plain):
        return False
    return not outline.assigns(found.name.rpartition(".")[2])


def _is_ordinary_class(found: Symbol | Gap, symbols: Symbols) -> bool:
    if not (isinstance(found, Symbol) and found.binding and found.binding.kind == "class"):
        return False
    if not (found.binding.is_plain or is_record(found.binding)):
        return False
    outline = symbols.outline_for(found)
    has_metaclass = not outline or "metaclass=" in outline.source
    return not has_metaclass and not isinstance(symbols.member(found, "__new__"), Symbol)
