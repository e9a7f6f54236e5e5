"""Exact copies. Every ten significant lines in a row make a window, and a copy is a run of windows seen elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from pawlbot.code.change import BaseAndHead, Change
from pawlbot.code.facts import Facts, continues
from pawlbot.code.matching import Located
from pawlbot.code.revision import Revision
from pawlbot.gate.copies.copy import FEWEST_DISTINCT, FEWEST_LINES, Copy, Span
from pawlbot.gate.copies.peers import Peers
from pawlbot.gate.copies.repeats import repeated

WINDOW = FEWEST_LINES
_LIGHT_EDIT = 1  # lines of a window


class At(NamedTuple):
    path: str
    start: int  # into the file's statements


class _Run(NamedTuple):
    path: str
    start: int
    stop: int
    original: At


Windows = dict[int, list[At]]


def all_passages(files: Mapping[str, Facts]) -> Iterator[Copy]:
    """Every occurrence of a repeated passage, since a whole tree does not show which came first."""
    seen_again = repeated(chain.from_iterable(map(_windows_in, files.values())))
    twins = {}
    for places in _index_windows(files, seen_again).values():
        for place in places:
            if twin := next((other for other in places if _apart(place, other)), None):
                twins[place] = twin
    return (_as_copy(run, files) for run in _runs(twins))


def changed_passages(change: Change, files: BaseAndHead[dict[str, Facts]], peers: Peers) -> BaseAndHead[list[Copy]]:
    """The copies that only the base has, and those that only the head has."""
    pairs = [*change.module_pairs, *change.pairs]
    before = _Side(change, change.base, files.base, peers, [(pair.base, pair.head) for pair in pairs])
    after = _Side(change, change.head, files.head, peers, [(pair.head, pair.base) for pair in pairs])
    return BaseAndHead(before.copies_absent_from(after), after.copies_absent_from(before))


def _windows_in(facts: Facts) -> Iterator[int]:
    """The hash of the window that starts at each line."""
    statements = list(facts.statements)
    return map(hash, zip(*(statements[offset:] for offset in range(WINDOW)), strict=False))


def _index_windows(files: Mapping[str, Facts], only: Container[int] | None = None) -> Windows:
    windows: Windows = defaultdict(list)
    for path, facts in files.items():
        statements = list(facts.statements)
        for start, window in enumerate(_windows_in(facts)):
            if (only is None or window in only) and len(set(statements[start : start + WINDOW])) >= FEWEST_DISTINCT:
                windows[window].append(At(path, start))
    return windows


class _Side:
    """The changed files at one revision."""

    def __init__(
        self,
        change: Change,
        revision: Revision,
        files: Mapping[str, Facts],
        peers: Peers,
        counterparts: Iterable[tuple[Located | None, Located | None]],
    ) -> None:
        self.change = change
        self.revision = revision
        self.files = files
        self.peers = peers
        self.windows = _index_windows(self.files)
        self.repeated = {place for places in self.windows.values() if len(places) > 1 for place in places}
        units = [(here, there) for here, there in counterparts if here and here.path in self.files]
        self._outermost_first = sorted(units, key=lambda pair: _depth(*pair))
        # Whether each statement is missing from its unit on the other side. Inner units overrule outer ones.
        self.own = {path: [True] * len(facts.statements) for path, facts in self.files.items()}

    def _mark_own_lines(self, other: "_Side") -> None:
        for here, there in self._outermost_first:
            flags = _missing(here.body, there.body if there else ())
            edited = there is not None and not all(flags) and len(here.body) - len(there.body) <= WINDOW // 2
            if there and edited and other.has_copy_in(there):
                flags = [False] * len(flags)  # an old copy that was edited, however heavily, in step with its twin
            self.own[here.path][here.unit.start : here.unit.stop] = flags

    def has_copy_in(self, function: Located) -> bool:
        starts = range(function.unit.start, function.unit.stop - WINDOW + 1)
        is_function = function.unit.kind in ("function", "method")
        return is_function and any(At(function.path, start) in self.repeated for start in starts)

    def copies_absent_from(self, other: "_Side") -> list[Copy]:
        self._mark_own_lines(other)
        written = self._written(other)
        originals = {
            window: min(old) for window, new in written.items() if (old := self._old_places(window, new, other))
        }
        originals |= self._in_unchanged_files({window: written[window][0] for window in written.keys() - originals})
        twins = {
            place: originals.get(window, self.windows[window][0]) for window, new in written.items() for place in new
        }
        runs = _runs({place: twin for place, twin in twins.items() if _apart(place, twin)})
        return [_as_copy(run, self.revision.facts([run.path, run.original.path])) for run in runs]

    def _written(self, other: "_Side") -> Windows:
        """The windows that there are more of than on the other side, and most of whose lines are new in their unit.

        So moving a copy is not copying, and neither is making the same edit to both of an old pair.
        """
        written = {}
        for window, places in self.windows.items():
            gained = len(places) - len(other.windows.get(window, ()))
            if gained > 0 and (new := [place for place in places if self._own_lines(place) > WINDOW // 2]):
                written[window] = new[-gained:]
        return written

    def _old_places(self, window: int, new: list[At], other: "_Side") -> set[At]:
        """Where the window stood before. Copies written together are all new, even one that reuses old lines."""
        rest = set(self.windows[window]).difference(new)
        return rest if window in other.windows else {place for place in rest if self._own_lines(place) <= _LIGHT_EDIT}

    def _own_lines(self, place: At) -> int:
        return sum(self.own[place.path][place.start : place.start + WINDOW])

    def _in_unchanged_files(self, wanted: Mapping[int, At]) -> dict[int, At]:
        suspects = self._suspects(wanted)
        queue = sorted(suspects, key=lambda path: (-len(suspects[path]), path))
        found: dict[int, At] = {}
        round_size = 1
        while queue := [path for path in queue if not suspects[path] <= found.keys()]:
            windows = _index_windows(self.peers.among(self.revision.facts(queue[:round_size])), wanted)
            found = {window: places[0] for window, places in windows.items()} | found
            queue, round_size = queue[round_size:], round_size * 2
        return found

    def _suspects(self, wanted: Mapping[int, At]) -> dict[str, set[int]]:
        """For each unchanged file, the windows whose identifiers it has all of."""
        identifiers = {
            window: set(" ".join(self.files[path].identifiers[start : start + WINDOW]).split())
            for window, (path, start) in wanted.items()
        }
        if not identifiers:
            return {}
        others = self.peers.candidates(self.change, self.revision, self.files)
        mentions = self.revision.mentioning(set().union(*identifiers.values()))
        holders = {word: others.intersection(paths) for word, paths in mentions.items()}
        suspects: dict[str, set[int]] = defaultdict(set)
        for window, words in identifiers.items():
            for path in set.intersection(*sorted(map(holders.__getitem__, words), key=len), others):
                suspects[path].add(window)
        return suspects


def _depth(here: Located, _there: Located | None) -> tuple[bool, int]:
    return here.unit.kind != "module", -len(here.body)


def _missing(body: Sequence[int], counterpart: Sequence[int]) -> list[bool]:
    """Where statements were also removed, a new one is likely an edit, and counts as one line however long it is."""
    left = Counter(counterpart)
    flags = []
    for statement in body:
        left[statement] -= 1
        flags.append(left[statement] < 0)
    if not +left:
        return flags
    return [flag and not continues(body, index) for index, flag in enumerate(flags)]


def _apart(first: At, second: At) -> bool:
    return first.path != second.path or abs(first.start - second.start) >= WINDOW


def _runs(twins: Mapping[At, At]) -> Iterator[_Run]:
    run = None
    for place in sorted(twins):
        if run and run.path == place.path and place.start < run.stop:
            run = run._replace(stop=place.start + WINDOW)
            continue
        if run:
            yield run
        run = _Run(place.path, place.start, place.start + WINDOW, twins[place])
    if run:
        yield run


def _as_copy(run: _Run, files: Mapping[str, Facts]) -> Copy:
    path, start = run.original
    stop = min(start + run.stop - run.start, len(files[path].statements))
    return Copy(Span(run.path, files[run.path], run.start, run.stop), Span(path, files[path], start, stop))
