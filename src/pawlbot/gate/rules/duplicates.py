"""Copied code: passages that repeat exactly, and functions that repeat but for names and a few statements."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from pawlbot.code.change import BaseAndHead, Change
from pawlbot.code.facts import Facts
from pawlbot.code.language import shown_name
from pawlbot.gate.baseline.file import Baseline, Place, place_of
from pawlbot.gate.baseline.measured import Measured, checked_files, counted_debt
from pawlbot.gate.copies.copy import FEWEST_LINES, Copy, Span
from pawlbot.gate.copies.functions import all_function_copies, new_function_copies
from pawlbot.gate.copies.passages import all_passages, changed_passages
from pawlbot.gate.copies.peers import peers_in
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.settings import is_sized, limits_at
from pawlbot.gate.unmeasured import is_unmeasured_at_head, was_unread
from pawlbot.results.gate import Debt, GateFinding

METRIC = "duplicate-code"


class DuplicateRule(GateRule):
    spans_files = True
    new_debt = "`{unit}` shares {value} lines with other code."

    def findings(self, change: Change, /) -> Iterable[GateFinding]:
        return _judge(change)

    def debt(self, tree: Measured) -> Iterable[Debt]:
        """Each unit's number of lines in copies that would block."""
        files = _whole_tree(tree)
        lines: dict[str, set[int]] = defaultdict(set)
        originals = defaultdict(set)
        for copy in _all_copies(files):
            if _blocks(tree.change, copy):
                lines[copy.span.path].update(range(copy.span.start, copy.span.stop))
                originals[METRIC, copy.span.path].add(copy.original.path)
        tree.involved |= originals
        for path, indexes in lines.items():
            numbers = (files[path].statement_lines[index] for index in sorted(indexes))
            places = ((Place(METRIC, path, files[path].unit_at(line).label), line) for line in numbers)
            yield from counted_debt(places, limits_at(tree.change.config.gate, path).duplicate_code or None)

    def newly_counted(self, tree: Measured, debt: list[Debt]) -> Iterable[Place]:
        """Near copies, and copies of what was not read then."""
        near = (copy.span for copy in all_function_copies(_whole_tree(tree)) if not _is_verbatim(copy))
        yield from (Place(METRIC, span.path, unit.label) for span in near for unit, _ in span.owners())
        for item in debt:
            if any(map(tree.was_unread, tree.involved.get((METRIC, item.path), ()))):
                yield place_of(item)

    def subject(self, found: GateFinding) -> str:
        return found.path  # where a copy starts, and so its key, depends on what it is compared with

    def free_amount(self, debt: Debt) -> int:
        return 0

    def tolerated(self, tree: Measured, debt: list[Debt], recorded: Baseline) -> Iterable[Place]:
        """In a file that gained too few copied lines for a copy."""
        gained: Counter[str] = Counter()
        for item in debt:
            gained[item.path] += item.value - recorded.get(place_of(item), 0)
        return (place_of(item) for item in debt if gained[item.path] < FEWEST_LINES)

    def let_through(self, tree: Measured, since: Change, blocking: list[GateFinding]) -> Iterable[GateFinding]:
        """Old copies that grew in step. None if there is a new copy, whose original would look like one of them."""
        return [] if any(found.blocking for found in _judge(since)) else tree.within_record_before(since, blocking)


RULE = DuplicateRule()


def _whole_tree(tree: Measured) -> dict[str, Facts]:
    return _sized(tree.change, checked_files(tree.change, tree.revision, tree.revision.source_paths))


def _all_copies(files: Mapping[str, Facts]) -> Iterator[Copy]:
    for peers in peers_in(files):
        yield from chain(all_passages(own := peers.among(files)), all_function_copies(own))


def _sized(change: Change, files: Mapping[str, Facts]) -> dict[str, Facts]:
    return {path: facts for path, facts in files.items() if is_sized(change, path)}


def _limit(change: Change, span: Span) -> int | None:
    gate = change.config.gate
    decorators = span.facts.decorators_around(span.owner) if gate.overrides else ()
    return limits_at(gate, span.path, decorators).duplicate_code or None


def _blocks(change: Change, copy: Copy) -> bool:
    limit = _limit(change, copy.span)
    return limit is not None and copy.length > limit and not copy.excuse(change)


def _judge(change: Change) -> Iterator[GateFinding]:
    files = BaseAndHead(_sized(change, change.facts.base), _sized(change, change.facts.head))
    removed: dict[tuple[str, int], Copy] = {}  # a file for two platforms is searched twice
    added: list[Copy] = []
    for peers in peers_in(*files):
        own = BaseAndHead(peers.among(files.base), peers.among(files.head))
        passages = changed_passages(change, own, peers)
        removed |= {(copy.span.path, copy.span.start): copy for copy in passages.base}
        added += [*new_function_copies(change, own.head, peers), *passages.head]
    seen: Counter[tuple[str, str]] = Counter()
    for copy in _without_overlaps(change, added):
        seen[place := (copy.span.path, copy.span.owner.label)] += 1
        yield _arisen(change, copy, identity=f"{' '.join(place)} {seen[place]}")
    for copy in removed.values():
        path = copy.span.path
        if _blocks(change, copy) and not is_unmeasured_at_head(change, path, copy.span.owner.label):
            limit = _limit(change, copy.span)
            yield finding(METRIC, path, copy.span.owner.label, base=copy.length, head=0, limit=limit, status="fixed")


def _without_overlaps(change: Change, copies: list[Copy]) -> list[Copy]:
    """Of those that share lines, one that blocks comes before a note, and then the longest."""
    kept: dict[str, list[Copy]] = defaultdict(list)
    for copy in sorted(copies, key=lambda copy: (not _blocks(change, copy), -copy.length)):
        if not any(copy.span.overlaps(other.span) for other in kept[copy.span.path]):
            kept[copy.span.path].append(copy)
    return sorted(chain(*kept.values()), key=lambda copy: (copy.span.path, copy.span.start))


def _arisen(change: Change, copy: Copy, identity: str) -> GateFinding:
    span, original = copy.span, copy.original
    blocking = _blocks(change, copy) and not was_unread(change, span.path, span.owner)
    apart = (
        "" if _is_verbatim(copy) else ", but for a few statements" if any(copy.edits or ()) else ", with other names"
    )
    source = f"`{shown_name(original.path, original.owner.label)}` (line {original.line} of `{original.path}`)"
    return finding(
        METRIC,
        span.path,
        span.owner.label,
        identity=identity,
        line=span.line,
        head=copy.length,
        limit=_limit(change, span),
        blocking=blocking,
        problem=f"{copy.length} significant lines are a copy of {source}{apart}. {copy.excuse(change)}".rstrip(),
        action=_action(copy) if blocking else "",
    )


def _action(copy: Copy) -> str:
    if copy.span.owner.on_device:
        return "Keep one, and make what differs a template parameter or a device function."
    return "Move the shared lines into one function, and call it from both places."


def _is_verbatim(copy: Copy) -> bool:
    return copy.edits is None or copy.span.hashes == copy.original.hashes
