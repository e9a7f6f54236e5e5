"""The uses of a name that certainly fail in one tree."""

import builtins
import re
from collections.abc import Iterator, Mapping, Set
from posixpath import dirname, join
from typing import NamedTuple

from pawlbot.code.python.language import modules_of
from pawlbot.code.python.names.bindings import HERE, Reference
from pawlbot.code.python.names.callees import is_ordinary, misfit_of
from pawlbot.code.python.names.signature import show
from pawlbot.code.python.names.subclasses import (
    is_absent_from_bases,
    is_patched,
    may_be_overridden,
    may_be_reassigned,
    may_be_supplied_by_subclass,
)
from pawlbot.code.python.names.symbols import Gap, Symbol, Symbols
from pawlbot.code.python.names.uses import Use, entry_points_in, is_entry_point_file, uses_in

# Folders without an `__init__.py` that are surely the project's own. Any other may share its name with a library.
_OWN_FOLDERS = re.compile(r"(.*/)?(src/\w+|tests?|benchmarks?|examples?|scripts?|tools)")
_RELATIVE_IMPORT = re.compile(r"(?m)^from \.")


class Focus(NamedTuple):
    """What to check in a file."""

    words: Set[str] = frozenset()
    lines: Set[int] = frozenset()


class Breakage(NamedTuple):
    use: Use
    path: str
    subject: str  # the name that is missing, or the function that is called
    signature: str = ""
    misfit: str = ""
    was_there: bool = False  # the missing name, at the base
    missing_prefix: str = ""  # the dotted name as far as the missing part, where more follows that


def broken_uses(
    now: Symbols, base: Symbols, focus: Mapping[str, Focus], former_paths: Mapping[str, str]
) -> Iterator[Breakage]:
    """`base` tells a name that was removed from one that may be a library's."""
    now.load(path for path in focus if not path.endswith((".toml", ".cfg")))
    for path, source in now.sources(focus).items():
        users = (former_paths.get(path, path), path)
        for use in _uses(now, path, source, focus[path]):
            if found := _bad_call(use, path, now) if use.arguments else _missing_name(use, users, now, base):
                yield found


def _uses(now: Symbols, path: str, source: str, focus: Focus) -> Iterator[Use]:
    if is_entry_point_file(path):
        yield from entry_points_in(source)
    if not path.endswith((".toml", ".cfg")) and (outline := now.outline(path)):
        for use in uses_in(source, outline, focus.words, focus.lines):
            # A bare name that no star import could supply is left to ruff, unless the change removed it.
            is_bare = use.kind == "name" and use.reference.start == HERE and len(use.reference.parts) == 1
            if not is_bare or outline.stars or use.reference.last in focus.words:
                yield use


def _bad_call(use: Use, path: str, now: Symbols) -> Breakage | None:
    found = _unfit_call(use, path, now) or _missing_method(use, path, now)
    holder = now.resolve(use.holder.up_to(-1), path) if found and use.holder else None
    if use.holder and isinstance(holder, Symbol) and may_be_reassigned(now, holder, use.holder.last):
        return None
    return found


def _unfit_call(use: Use, path: str, now: Symbols) -> Breakage | None:
    if not (unfit := misfit_of(use, path, now)):
        return None
    callee, reason = unfit
    owner = now.resolve(use.reference.up_to(-1), path) if use.receiver not in ("", "instance") else None
    if isinstance(owner, Symbol) and may_be_overridden(now, owner, callee.symbol, use):
        return None
    outlines = map(now.outline, (path, now.file_of(callee.symbol.module)))
    is_replaced = any(outline and use.reference.last in outline.patched for outline in outlines)
    if is_replaced or _may_be_a_library(use.reference, path, now):
        return None
    return Breakage(use, path, callee.symbol.name, show(callee.signature), reason)


def _missing_method(use: Use, path: str, now: Symbols) -> Breakage | None:
    name = use.reference.last
    owner = now.resolve(use.reference.up_to(-1), path) if use.receiver not in ("", "declared") else Gap.UNKNOWN
    is_missing = isinstance(owner, Symbol) and _certainly_lacks(owner, use, now) and not is_patched(now, name)
    return Breakage(use, path, name) if is_missing else None


def _certainly_lacks(owner: Symbol, use: Use, now: Symbols) -> bool:
    name = use.reference.last
    if now.member(owner, name) is not Gap.ABSENT:
        return use.receiver == "super" and is_absent_from_bases(now, owner, name)
    if use.receiver == "instance":
        return owner.is_class and is_ordinary(now.ancestry(owner), now)
    return not may_be_supplied_by_subclass(now, owner, name)


def _missing_name(use: Use, users: tuple[str, str], now: Symbols, base: Symbols) -> Breakage | None:
    _, path = users
    gone = _absent_prefix(use, path, now)
    if not gone or len(gone.parts) <= use.imported or _is_builtin(gone, use):
        return None
    before = _meanings(gone, users, base)
    if not gone.start and len(gone.parts) == 1:
        is_own = any(_is_surely_own(found, base) for found in before) or _lacks_its_dots(use, path, now)
        is_missing = is_own and not _may_come_from_elsewhere(gone.last, path, now)
    else:
        is_missing = bool(before) or not _may_appear(gone, path, now)
    prefix = str(gone) if len(gone.parts) < len(use.reference.parts) else ""
    return Breakage(use, path, gone.last, was_there=bool(before), missing_prefix=prefix) if is_missing else None


def _meanings(reference: Reference, users: tuple[str, str], symbols: Symbols) -> list[Symbol]:
    return [found for user in dict.fromkeys(users) if isinstance(found := symbols.resolve(reference, user), Symbol)]


def _may_come_from_elsewhere(module: str, path: str, now: Symbols) -> bool:
    return "sys.path" in now.source(path) or now.packaging.requires(module)


def _is_surely_own(module: Symbol, symbols: Symbols) -> bool:
    """An installed library wins over a folder of its name that has no `__init__.py`."""
    return bool(symbols.file_of(module.module) or _OWN_FOLDERS.fullmatch(module.module))


def _lacks_its_dots(use: Use, path: str, now: Symbols) -> bool:
    """Whether `from x import y` means a neighbour's `y`, in a file that only runs as part of a package."""
    is_in_package = path.endswith("/__init__.py") or _RELATIVE_IMPORT.search(now.source(path))
    if use.kind != "import" or len(use.reference.parts) == use.reference.modules or not is_in_package:
        return False
    neighbours = (now.resolve(use.reference._replace(start=dots), path) for dots in (".", "..", "..."))
    return any(isinstance(found, Symbol) and found.binding.kind in ("function", "class") for found in neighbours)


def _absent_prefix(use: Use, path: str, now: Symbols) -> Reference | None:
    """The reference as far as its first part that is not there."""
    readings = [use.reference]
    if use.kind == "patch":  # a string does not say which of its parts are modules, so both readings must fail
        readings.append(use.reference._replace(modules=len(use.reference.parts) - 1))
    if any(now.resolve(reading, path) is not Gap.ABSENT for reading in readings):
        return None
    counts = range(1, len(use.reference.parts) + 1)
    absent = (count for count in counts if all(now.resolve(one.up_to(count), path) is Gap.ABSENT for one in readings))
    return readings[-1].up_to(next(absent))


def _is_builtin(gone: Reference, use: Use) -> bool:
    """`patch` also finds a builtin through a module."""
    is_bare = gone.start == HERE and len(gone.parts) == 1
    return (is_bare or use.kind == "patch") and (hasattr(builtins, gone.last) or gone.last.startswith("__"))


def _may_appear(gone: Reference, path: str, now: Symbols) -> bool:
    """Whether a name that the tree lacks may be there when the code runs."""
    if gone.start == HERE and len(gone.parts) == 1:
        outline = now.outline(path)
        return not (outline and outline.stars) or is_patched(now, gone.last)
    owner = now.resolve(gone.up_to(-1), path)
    if isinstance(owner, Gap) or _may_be_a_library(gone, path, now):
        return True
    is_package = not owner.name and owner.module in modules_of(now.revision).folders
    if is_package and (now.packaging.may_build(join(owner.module, gone.last)) or _is_aliased(owner.module, now)):
        return True
    return len(gone.parts) > gone.modules and is_patched(now, gone.last)


def _is_aliased(package: str, now: Symbols) -> bool:
    """Whether a package above this one may put modules into `sys.modules`."""
    while package := dirname(package):
        if (outline := now.outline(join(package, "__init__.py"))) and outline.makes_modules:
            return True
    return False


def _may_be_a_library(reference: Reference, path: str, now: Symbols) -> bool:
    """Whether the import behind a name may find another module than the one in the tree that it seems to mean."""
    outline = now.outline(path)
    binding = outline.names.get(reference.parts[0]) if outline and reference.start == HERE else None
    if binding and binding.kind == "import":
        reference = binding.targets[0]
    root = Gap.UNKNOWN if reference.start else now.resolve(reference.up_to(1), path)
    if isinstance(root, Gap):
        return False
    name, modules = reference.parts[0], modules_of(now.revision)
    if not now.file_of(root.module):
        return not _is_surely_own(root, now)
    if modules.find(name) == now.file_of(root.module) and now.file_of(root.module).endswith("/__init__.py"):
        return False
    has_namesakes = len(modules.top_level.get(name, ())) > 1
    return (has_namesakes and "sys.path" in now.source(path)) or now.packaging.requires(name)
