"""Copied code. Every ten significant lines in a row make a window, and a copy is a run of windows seen elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts, continues
from pawlbot.code.matching import Located
from pawlbot.code.revision import Revision
from pawlbot.gate.baseline.file import Baseline, Place, place_of
from pawlbot.gate.baseline.measured import Measured, checked_files, counted_debt
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.settings import is_sized
from pawlbot.gate.unmeasured import is_unmeasured_at_head
from pawlbot.results.gate import Debt, GateFinding

METRIC = "duplicate-code"
WINDOW = 10
_LIGHT_EDIT = 1  # lines of a window
_FEWEST_DISTINCT = 4  # fewer is a repeated line, not a copied passage


class At(NamedTuple):
    path: str
    start: int  # into the file's statements


class Copy(NamedTuple):
    path: str
    start: int
    stop: int
    original: At


Windows = dict[int, list[At]]


class DuplicateRule(GateRule):
    spans_files = True
    fixed_limit = WINDOW - 1
    new_debt = "`{unit}` shares {value} lines with other code."

    def findings(self, change: Change, /) -> Iterable[GateFinding]:
        return _judge(change)

    def debt(self, tree: Measured) -> Iterable[Debt]:
        """Each unit's number of copied lines."""
        files = checked_files(tree.change, tree.revision, tree.revision.source_paths)
        copies = _all_copies(_sized_files(tree.change, files))
        originals = defaultdict(set)
        for copy in copies:
            originals[METRIC, copy.path].add(copy.original.path)
        tree.involved |= originals
        owners = ((copy.path, *owner) for copy in copies for owner in _owners(copy, files[copy.path]))
        return counted_debt(((Place(METRIC, path, label), line) for path, label, line in owners), self.fixed_limit)

    def subject(self, found: GateFinding) -> str:
        return found.path  # where a copy starts, and so its key, depends on what it is compared with

    def free_amount(self, debt: Debt) -> int:
        return 0

    def tolerated(self, tree: Measured, debt: list[Debt], recorded: Baseline) -> Iterable[Place]:
        """In a file that gained less than one window of copied lines."""
        gained: Counter[str] = Counter()
        for item in debt:
            gained[item.path] += item.value - recorded.get(place_of(item), 0)
        return (place_of(item) for item in debt if gained[item.path] < WINDOW)

    def let_through(self, tree: Measured, since: Change, blocking: list[GateFinding]) -> Iterable[GateFinding]:
        """Old copies that grew in step. None if there is a new copy, whose original would look like one of them."""
        return [] if any(found.blocking for found in _judge(since)) else tree.within_record_before(since, blocking)


RULE = DuplicateRule()


def _index_windows(files: Mapping[str, Facts]) -> Windows:
    windows: Windows = defaultdict(list)
    for path, facts in files.items():
        shifted = (facts.statements[offset:] for offset in range(WINDOW))
        for start, window in enumerate(zip(*shifted, strict=False)):
            if len(set(window)) >= _FEWEST_DISTINCT:
                windows[hash(window)].append(At(path, start))
    return windows


def _sized_files(change: Change, files: Mapping[str, Facts]) -> dict[str, Facts]:
    return {path: facts for path, facts in files.items() if is_sized(change, path)}


def _all_copies(files: Mapping[str, Facts]) -> list[Copy]:
    """Every occurrence of a repeated passage, since a whole tree does not show which came first."""
    twins = {}
    for places in _index_windows(files).values():
        for place in places if len(places) > 1 else ():
            if twin := next((other for other in places if _apart(place, other)), None):
                twins[place] = twin
    return list(_runs(twins))


def _judge(change: Change) -> Iterator[GateFinding]:
    pairs = [*change.module_pairs, *change.pairs]
    before = _Side(change, change.base, change.facts.base, [(pair.base, pair.head) for pair in pairs])
    after = _Side(change, change.head, change.facts.head, [(pair.head, pair.base) for pair in pairs])
    seen: Counter[tuple[str, str]] = Counter()
    for copy in after.copies_absent_from(before):
        facts = after.files[copy.path]
        label, length = _main_owner(copy, facts), copy.stop - copy.start
        seen[copy.path, label] += 1
        yield finding(
            METRIC,
            copy.path,
            label,
            identity=f"{copy.path} {label} {seen[copy.path, label]}",
            line=facts.statement_lines[copy.start],
            head=length,
            limit=WINDOW - 1,
            blocking=True,
            problem=f"{length} significant lines are a copy of {_describe_original(change.head, copy)}.",
            action="Move the shared lines into one function, and call it from both places.",
        )
    for copy in before.copies_absent_from(after):
        if not is_unmeasured_at_head(change, copy.path):
            label, length = _main_owner(copy, before.files[copy.path]), copy.stop - copy.start
            yield finding(METRIC, copy.path, label, base=length, head=0, limit=WINDOW - 1, status="fixed")


class _Side:
    """The changed files at one revision."""

    def __init__(
        self,
        change: Change,
        revision: Revision,
        changed: Mapping[str, Facts],
        counterparts: Iterable[tuple[Located | None, Located | None]],
    ) -> None:
        self.change = change
        self.revision = revision
        self.files = _sized_files(change, changed)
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

    def copies_absent_from(self, other: "_Side") -> Iterator[Copy]:
        self._mark_own_lines(other)
        written = self._written(other)
        originals = {
            window: min(old) for window, new in written.items() if (old := self._old_places(window, new, other))
        }
        originals |= self._in_unchanged_files({window: written[window][0] for window in written.keys() - originals})
        twins = {
            place: originals.get(window, self.windows[window][0]) for window, new in written.items() for place in new
        }
        return _runs({place: twin for place, twin in twins.items() if _apart(place, twin)})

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
            windows = _index_windows(self.revision.facts(queue[:round_size]))
            found = {window: places[0] for window, places in windows.items() if window in wanted} | found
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
        others = {path for path in self.revision.source_paths if path not in self.files and is_sized(self.change, path)}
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


def _runs(twins: Mapping[At, At]) -> Iterator[Copy]:
    run = None
    for place in sorted(twins):
        if run and run.path == place.path and place.start < run.stop:
            run = run._replace(stop=place.start + WINDOW)
            continue
        if run:
            yield run
        run = Copy(place.path, place.start, place.start + WINDOW, twins[place])
    if run:
        yield run


def _owners(copy: Copy, facts: Facts) -> Iterator[tuple[str, int]]:
    return ((facts.unit_at(line).label, line) for line in facts.statement_lines[copy.start : copy.stop])


def _main_owner(copy: Copy, facts: Facts) -> str:
    return Counter(label for label, _ in _owners(copy, facts)).most_common(1)[0][0]


def _describe_original(revision: Revision, copy: Copy) -> str:
    path, start = copy.original
    facts = revision.facts([path])[path]
    stop = min(start + copy.stop - copy.start, len(facts.statements))
    label = _main_owner(Copy(path, start, stop, copy.original), facts)
    return f"`{label}` at `{path}:{facts.statement_lines[start]}`"
