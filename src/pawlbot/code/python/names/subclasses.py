"""What other code may do to a class: inherit from it, or set attributes on it. Asked only about a suspected fault."""

import re
from collections.abc import Iterator

from pawlbot.code.python.modules import module_of
from pawlbot.code.python.names.symbols import Gap, Symbol, Symbols
from pawlbot.code.python.names.uses import Use
from pawlbot.code.python.source import is_python

_NEEDS_A_HOST = re.compile(r"mix_?in|abstract|interface|protocol", re.IGNORECASE)


def is_patched(symbols: Symbols, name: str) -> bool:
    """Whether any file sets an attribute of this name on something other than `self`."""
    word = re.escape(name)
    store = re.compile(rf"{word}(?:(?<=\.{word})(?<!self\.{word})(?: *[=:,)]| in )|(?<=[\"']{word})[\"'])")
    suspects = [path for path, source in _spelling(symbols, name).items() if store.search(source)]
    # Not in one batch: the first file often settles it.
    return any(outline and name in outline.patched for outline in map(symbols.outline, suspects))


def may_be_supplied_by_subclass(symbols: Symbols, owner: Symbol, name: str) -> bool:
    """Whether the class is a mixin or a template, whose host or subclass has the attribute."""
    if _NEEDS_A_HOST.search(owner.name):
        return True
    return any(child is None or symbols.member(child, name) is not Gap.ABSENT for child in _subclasses(symbols, owner))


def may_be_reassigned(symbols: Symbols, owner: Symbol, attribute: str) -> bool:
    """Whether a subclass, or other code in its file, may put another object into the attribute."""
    outline = symbols.outline(symbols.file_of(owner.module))
    if not outline or attribute in outline.patched:
        return True
    return any(child is None or symbols.own_member(child, attribute) for child in _subclasses(symbols, owner))


def may_be_overridden(symbols: Symbols, owner: Symbol, callee: Symbol, use: Use) -> bool:
    """Whether, in a subclass, this call may run another function."""
    if use.receiver == "super":
        return _may_gain_bases(symbols, owner)
    name = callee.name.rpartition(".")[2] if use.reference.last == "__call__" else use.reference.last
    own = symbols.member(owner, name)
    is_placeholder = "stub" in callee.binding.traits and (
        use.receiver == "declared" or _NEEDS_A_HOST.search(owner.name)
    )
    return bool(is_placeholder) or any(_differs(symbols, child, name, own) for child in _subclasses(symbols, owner))


def is_absent_from_bases(symbols: Symbols, owner: Symbol, name: str) -> bool:
    """Whether `super()` certainly lacks the attribute. A class with no bases is taken for a mixin."""
    bases = symbols.ancestry(owner)[1:]
    if not bases or _NEEDS_A_HOST.search(owner.name) or symbols.inherited(bases, name) is not Gap.ABSENT:
        return False
    return not _may_gain_bases(symbols, owner)


def _may_gain_bases(symbols: Symbols, owner: Symbol) -> bool:
    """Whether a subclass changes what `super()` means in this class."""
    ancestry, children = symbols.ancestry(owner), _subclasses(symbols, owner)
    return any(child is None or symbols.ancestry(child)[-len(ancestry) :] != ancestry for child in children)


def _differs(symbols: Symbols, child: Symbol | None, name: str, own: Symbol | Gap) -> bool:
    if child is None or (name == "__init__" and child.binding.signature):
        return True
    theirs = symbols.member(child, name)
    if isinstance(own, Gap) or isinstance(theirs, Gap):
        return own is not theirs
    return theirs.binding.signature != own.binding.signature


def _subclasses(symbols: Symbols, ancestor: Symbol) -> Iterator[Symbol | None]:
    """Every class that inherits from it. None stands for one that can't be followed, as inside a function."""
    family = [ancestor]
    for parent in family:
        indented = re.compile(rf"^[ \t]+class \w+\([^)]*\b{re.escape(parent.name)}\b", re.MULTILINE)
        sources = _spelling(symbols, parent.name)
        symbols.load(sources)
        for path, source in sources.items():
            if indented.search(source):
                yield None
            for child in _classes_in(symbols, path):
                if child not in family and parent in symbols.ancestry(child):
                    family.append(child)
                    yield child


def _classes_in(symbols: Symbols, path: str) -> list[Symbol]:
    names = outline.names.items() if (outline := symbols.outline(path)) else ()
    return [
        Symbol(module_of(path), name, binding) for name, binding in names if binding.kind == "class" and binding.targets
    ]


def _spelling(symbols: Symbols, word: str) -> dict[str, str]:
    return symbols.sources(list(filter(is_python, symbols.revision.mentioning([word])[word])))
