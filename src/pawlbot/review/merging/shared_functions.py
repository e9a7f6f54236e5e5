"""The functions that a change and some other work both edit."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.language import language_of
from pawlbot.code.matching import UnitPair, locate, match_units
from pawlbot.git.comparison import FileChange
from pawlbot.review.findings import Location
from pawlbot.review.pairs import changed_pairs, is_function, latest, original, readable, sides_of


class SharedFunction(NamedTuple):
    """A function that both sides changed, each in its own way."""

    name: str
    paths: frozenset[str]  # wherever any side has it
    place: Location  # at the head


def shared_functions(change: Change, base: str, head: str, files: Sequence[FileChange]) -> list[SharedFunction]:
    """The functions that both `change` and the other work edit. That goes from `base` to `head`, in `files`."""
    our_paths = {file.base_path for file in change.files}
    common = {
        file.base_path: file.head_path for file in files if file.base_path in our_paths and language_of(file.base_path)
    }
    if not common:
        return []
    before, after = change.at(base).facts(common), change.at(head).facts(common.values())
    theirs = _changed_functions(readable(match_units(locate(before), locate(after), common), before, after))
    ours = _changed_functions(readable(change.pairs, *change.facts))
    return [
        _shared(pair, theirs[key])
        for key, pair in ours.items()
        if key in theirs and _outcome(pair) != _outcome(theirs[key])
    ]


def _changed_functions(pairs: Iterable[UnitPair]) -> dict[tuple[str, str], UnitPair]:
    return {original(pair).place: pair for pair in changed_pairs(pairs) if is_function(pair)}


def _shared(ours: UnitPair, theirs: UnitPair) -> SharedFunction:
    paths = frozenset(side.path for side in (*sides_of(ours), *sides_of(theirs)))
    place = Location(latest(ours).path, ours.head.unit.line if ours.head else None)
    return SharedFunction(original(ours).shown_name, paths, place)


def _outcome(pair: UnitPair) -> object:
    if not pair.head:
        return None
    unit = pair.head.unit
    return pair.head.path, unit.name, unit.fingerprint, list(unit.parameters), unit.parameter_types
