"""What callers and operators can see of a change: public signatures, defaults, flags and environment variables."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.matching import Located
from pawlbot.code.python.names.settings import Setting, may_touch_settings, settings_in
from pawlbot.code.python.names.signature import Signature, accepts_all_calls_of, show
from pawlbot.code.revision import Revision
from pawlbot.git.patch import FilePatch
from pawlbot.results.review import InterfaceChange
from pawlbot.review.pairs import readable, unreadable

_PRESENT = "present"


class Effect(NamedTuple):
    change: InterfaceChange
    words: tuple[str, ...]  # a description that has them all has declared it
    is_certain: bool  # that someone outside can tell the difference
    admitted_by: tuple[str, ...] = ()  # one word that starts so declares it too


def interface_effects(change: Change, production: Sequence[FilePatch]) -> list[Effect]:
    effects = [
        effect
        for base, head in _functions(change, {patch.file.base_path for patch in production})
        for effect in _function_effects(base, head)
        if _is_public(change, base)
    ]
    return effects + _setting_effects(change, [patch for patch in production if _may_touch_settings(patch)])


def _functions(change: Change, paths: set[str]) -> Iterator[tuple[Located, Located | None]]:
    for pair in readable(change.pairs, *change.facts):
        if pair.base and pair.base.path in paths and pair.base.unit.kind != "class" and not pair.base.unit.local:
            yield pair.base, pair.head


def _is_public(change: Change, function: Located) -> bool:
    parts = function.unit.name.split(".")
    if any(map(_is_private, parts)) or any(name.endswith("overload") for name in function.unit.decorators):
        return False
    exports = change.base.facts([function.path])[function.path].exports
    if exports is not None:
        return parts[0] in exports
    if not any(map(_is_private, function.path.removesuffix(".py").split("/"))):
        return True
    return any(path.endswith("__init__.py") for path in change.head.mentioning(parts[:1]).get(parts[0], ()))


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _function_effects(base: Located, head: Located | None) -> Iterator[Effect]:
    old, name = base.unit.parameters, base.unit.name
    if head is None or head.unit.name != name:
        gone = InterfaceChange(kind="signature", name=name, path=base.path, line=base.unit.line, base=show(old))
        admitted_by = ("renam",) if head else ("dead", "unused", "unreachable")
        yield Effect(gone, (base.unit.short_name,), True, admitted_by)
    if head is None:
        return
    new = head.unit.parameters
    if _shape(old) != _shape(new):
        reshaped = InterfaceChange(
            kind="signature", name=head.unit.name, path=head.path, line=head.unit.line, base=show(old), head=show(new)
        )
        differing = tuple({p.name for p in old} ^ {p.name for p in new}) or (head.unit.short_name, "signature")
        breaks_calls = head.unit.name == name and not accepts_all_calls_of(new, old)
        yield Effect(reshaped, differing, breaks_calls, ("renam",) * _only_renames(old, new))
    yield from _default_effects(old, head)


def _shape(signature: Signature) -> list[tuple[str, str, bool]]:
    return [(parameter.name, parameter.kind, parameter.default is None) for parameter in signature]


def _only_renames(old: Signature, new: Signature) -> bool:
    is_reordered = {parameter.name for parameter in old} == {parameter.name for parameter in new}
    return not is_reordered and [entry[1:] for entry in _shape(old)] == [entry[1:] for entry in _shape(new)]


def _default_effects(old: Signature, head: Located) -> Iterator[Effect]:
    defaults = {parameter.name: parameter.default for parameter in old}
    for parameter in head.unit.parameters:
        before, after = defaults.get(parameter.name), parameter.default
        if before and after and before != after:
            label = f"{head.unit.name}({parameter.name})"
            changed = InterfaceChange(
                kind="default", name=label, path=head.path, line=head.unit.line, base=before, head=after
            )
            yield Effect(changed, (parameter.name, after.strip("'")), _values_differ(before, after))


def _values_differ(before: str, after: str) -> bool:
    """A constant may only have been given a name, and `None` often stands for an empty container."""
    try:
        old, new = ast.literal_eval(before), ast.literal_eval(after)
    except (ValueError, SyntaxError, TypeError):
        return False
    return bool(old != new and not (new is None and old in ([], {}, ())))


def _may_touch_settings(patch: FilePatch) -> bool:
    return patch.path.endswith(".py") and may_touch_settings(patch.text(b"-") + patch.text(b"+"))


def _setting_effects(change: Change, patches: Sequence[FilePatch]) -> list[Effect]:
    broken = unreadable(*change.facts)
    files = [patch.file for patch in patches if not {patch.path, patch.file.base_path} & broken.keys()]
    old = _settings(change.base, [file.base_path for file in files])
    new = _settings(change.head, [file.head_path for file in files])
    either = old | new
    elsewhere = _read_elsewhere(change, [name for name in old.keys() ^ new.keys() if not name.startswith("-")])
    effects = (_setting_effect(old.get(name, []), new.get(name, [])) for name in either if name not in elsewhere)
    return list(filter(None, effects))


def _settings(revision: Revision, paths: Sequence[str]) -> dict[str, list[tuple[str, Setting]]]:
    found: dict[str, list[tuple[str, Setting]]] = {}
    for path, source in revision.sources(paths).items():
        for setting in settings_in(source):
            found.setdefault(setting.name, []).append((path, setting))
    return found


def _read_elsewhere(change: Change, variables: Sequence[str]) -> set[str]:
    """The variables that production code spells on both sides, in whatever file or form."""
    kept = set(variables)
    for revision in (change.head, change.base):
        mentions = revision.mentioning(kept) if kept else {}
        kept = {
            name
            for name, paths in mentions.items()
            if any(p.endswith(".py") and change.kind(p) == "production" for p in paths)
        }
    return kept


def _setting_effect(old: Sequence[tuple[str, Setting]], new: Sequence[tuple[str, Setting]]) -> Effect | None:
    path, setting = (new or old)[0]
    name, line = setting.name, setting.line
    if not (old and new):
        base, head = (_PRESENT if side else None for side in (old, new))
        entry = InterfaceChange(kind=setting.kind, name=name, path=path, line=line, base=base, head=head)
        return Effect(entry, (name,), is_certain=True)
    before, after = ({found.default or "None" for _, found in side} for side in (old, new))
    if not (before - after and after - before):
        return None
    base, head = min(before - after), min(after - before)
    entry = InterfaceChange(kind="default", name=name, path=path, line=line, base=base, head=head)
    return Effect(entry, (name, head.strip("'")), _values_differ(base, head) and "None" not in (base, head))
