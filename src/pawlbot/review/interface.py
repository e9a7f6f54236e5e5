"""What callers and operators can see of a change: public signatures, defaults, flags and environment variables."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.conventions import Conventions, ConventionsByPath, Setting
from pawlbot.code.facts import Signature
from pawlbot.code.language import language_of
from pawlbot.code.matching import Located
from pawlbot.code.revision import Revision
from pawlbot.git.patch import FilePatch
from pawlbot.results.review import InterfaceChange
from pawlbot.review.pairs import readable, unreadable

_PRESENT = "present"
_Readers = dict[str, list[tuple[str, Setting]]]  # by a setting's name: each file that reads it, and how


class Effect(NamedTuple):
    change: InterfaceChange
    words: tuple[str, ...]  # a description that has all of these has declared it
    is_certain: bool  # that someone outside can tell the difference
    admitted_by: tuple[str, ...] = ()  # a word that starts with one of these declares it too
    lost: Located | None = None  # a removed or renamed function; finding out whether it is really gone is slow


def interface_effects(change: Change, conventions: ConventionsByPath, production: Sequence[FilePatch]) -> list[Effect]:
    effects = [
        effect
        for base, head in _functions(change, {patch.file.base_path for patch in production})
        for effect in _function_effects(conventions[base.path], base, head)
        if conventions[base.path].is_public(base)
    ]
    touching = [p for p in production if conventions[p.path].may_touch_settings(p.text(b"-") + p.text(b"+"))]
    return [*effects, *_setting_effects(change, conventions, touching)]


def _functions(change: Change, paths: set[str]) -> Iterator[tuple[Located, Located | None]]:
    for pair in readable(change.pairs, *change.facts):
        if pair.base and pair.base.path in paths and pair.base.unit.kind != "class" and not pair.base.unit.local:
            yield pair.base, pair.head


def _function_effects(conventions: Conventions, base: Located, head: Located | None) -> Iterator[Effect]:
    old, name, show = base.unit.parameters, base.unit.name, conventions.show
    if head is None or head.unit.name != name:
        gone = InterfaceChange(kind="signature", name=name, path=base.path, line=base.unit.line, base=show(old))
        admitted_by = ("renam",) if head else ("dead", "unused", "unreachable")
        yield Effect(gone, (base.unit.short_name,), False, admitted_by, lost=base)
    if head is None:
        return
    new = head.unit.parameters
    if _shape(old) != _shape(new):
        reshaped = InterfaceChange(
            kind="signature", name=head.unit.name, path=head.path, line=head.unit.line, base=show(old), head=show(new)
        )
        differing = tuple({p.name for p in old} ^ {p.name for p in new}) or (head.unit.short_name, "signature")
        breaks_calls = head.unit.name == name and conventions.breaks_calls(old, new)
        yield Effect(reshaped, differing, breaks_calls, ("renam",) if _only_renames(old, new) else ())
    yield from _default_effects(conventions, old, head)


def _shape(signature: Signature) -> list[tuple[str, str, bool]]:
    return [(parameter.name, parameter.kind, parameter.default is None) for parameter in signature]


def _only_renames(old: Signature, new: Signature) -> bool:
    is_reordered = {parameter.name for parameter in old} == {parameter.name for parameter in new}
    return not is_reordered and [entry[1:] for entry in _shape(old)] == [entry[1:] for entry in _shape(new)]


def _default_effects(conventions: Conventions, old: Signature, head: Located) -> Iterator[Effect]:
    defaults = {parameter.name: parameter.default for parameter in old}
    for parameter in head.unit.parameters:
        before, after = defaults.get(parameter.name), parameter.default
        if before and after and before != after:
            label = f"{head.unit.name}({parameter.name})"
            changed = InterfaceChange(
                kind="default", name=label, path=head.path, line=head.unit.line, base=before, head=after
            )
            yield Effect(changed, (parameter.name, after.strip("'")), conventions.values_differ(before, after))


def _setting_effects(change: Change, conventions: ConventionsByPath, patches: Sequence[FilePatch]) -> Iterator[Effect]:
    broken = unreadable(*change.facts)
    files = [patch.file for patch in patches if not {patch.path, patch.file.base_path} & broken.keys()]
    old = _settings(change.base, conventions, [file.base_path for file in files])
    new = _settings(change.head, conventions, [file.head_path for file in files])
    elsewhere = _read_elsewhere(change, [name for name in old.keys() ^ new.keys() if not name.startswith("-")])
    for name in old | new:
        if name not in elsewhere and (effect := _setting_effect(conventions, old.get(name, []), new.get(name, []))):
            yield effect


def _settings(revision: Revision, conventions: ConventionsByPath, paths: Sequence[str]) -> _Readers:
    found: _Readers = {}
    for path, source in revision.sources(paths).items():
        for setting in conventions[path].settings_in(source):
            found.setdefault(setting.name, []).append((path, setting))
    return found


def _read_elsewhere(change: Change, variables: Sequence[str]) -> set[str]:
    """Those of the variables that some production file mentions at the base, and some at the head."""
    kept = set(variables)
    for revision in (change.head, change.base):
        mentions = revision.mentioning(kept) if kept else {}
        kept = {
            name
            for name, paths in mentions.items()
            if any(language_of(p) and change.kind(p) == "production" for p in paths)
        }
    return kept


def _setting_effect(
    conventions: ConventionsByPath, old: Sequence[tuple[str, Setting]], new: Sequence[tuple[str, Setting]]
) -> Effect | None:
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
    return Effect(
        entry, (name, head.strip("'")), conventions[path].values_differ(base, head) and "None" not in (base, head)
    )
