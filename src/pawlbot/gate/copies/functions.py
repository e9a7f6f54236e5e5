"""Functions that are copies as a whole, although their variables were renamed or a few statements differ."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import chain, islice, pairwise
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts, Unit
from pawlbot.code.matching import UnitPair
from pawlbot.code.text import words_of
from pawlbot.gate.copies.copy import FEWEST_DISTINCT, FEWEST_LINES, Copy, Edits, Span
from pawlbot.gate.copies.peers import Peers
from pawlbot.gate.copies.repeats import repeated

_FEWEST_EDITS = 2  # statements that either function may have alone, or a fifth of its own
_MOST_CANDIDATES = 50  # functions compared for each statement
_RARITY = 10**6  # scores are whole numbers, so that the order of adding them changes nothing
_MOST_SUSPECTS = 2  # unchanged files parsed for each new function, by each of two rankings


class _Function(NamedTuple):
    span: Span
    starts: "array[int]"  # of its statements, as indexes of the file's lines
    patterns: "array[int]"  # of the same


def all_function_copies(files: Mapping[str, Facts]) -> Iterator[Copy]:
    """Both of each pair, since a whole tree does not show which came first."""
    functions = list(_functions_in(files))
    shared = repeated(chain.from_iterable(set(function.patterns) for function in functions))
    index = _FunctionIndex(functions, only=shared)
    return filter(None, map(index.closest, functions))


def new_function_copies(change: Change, files: Mapping[str, Facts], peers: Peers) -> Iterator[Copy]:
    """Among the functions that a change wrote in `files`. Of two that it wrote together, the second is the copy."""
    pairs = {(pair.head.path, pair.head.unit.start): pair for pair in change.pairs if pair.head}
    functions = [(function, pairs[function.span.path, function.span.start]) for function in _functions_in(files)]
    if written := [function.span for function, pair in functions if _is_written(pair)]:
        unchanged = peers.among(change.head.facts(_suspects(change, written, peers)))
        yield from _written_copies(functions, list(_functions_in(unchanged)))


def _written_copies(changed: list[tuple[_Function, UnitPair]], unchanged: list[_Function]) -> Iterator[Copy]:
    """A rewritten function is compared only with untouched ones, since an old pair may be rewritten alike."""
    untouched, earlier = _FunctionIndex(unchanged), _FunctionIndex(unchanged)
    for function, pair in changed:
        if pair.identical:
            untouched.add(function)
        if pair.base or not _is_written(pair):
            earlier.add(function)
    for function, pair in filter(lambda both: _is_written(both[1]), changed):
        if copy := (untouched if pair.base else earlier).closest(function):
            yield copy
        if not pair.base:
            earlier.add(function)


def _functions_in(files: Mapping[str, Facts]) -> Iterator[_Function]:
    """Shorter names can take a copy a little under the length of its original."""
    for path, facts in files.items():
        for unit in filter(_may_be_copy, facts.units):
            if len(set(facts.patterns[unit.start : unit.stop])) >= FEWEST_DISTINCT:
                span = Span(path, facts, unit.start, unit.stop)
                starts = span.statements
                yield _Function(span, array("I", starts), array("q", map(facts.patterns.__getitem__, starts)))


def _may_be_copy(unit: Unit) -> bool:
    return unit.kind != "class" and unit.stop - unit.start >= FEWEST_LINES - _FEWEST_EDITS


def _is_written(pair: UnitPair) -> bool:
    source = pair.base or pair.split_from
    patterns = set(pair.head.patterns if pair.head else ())
    return source is None or 2 * len(patterns.intersection(source.patterns)) < len(patterns)


def _allowed_edits(statements: int) -> int:
    return max(_FEWEST_EDITS, statements // 5)


class _FunctionIndex:
    def __init__(self, functions: Iterable[_Function], only: Container[int] | None = None) -> None:
        self._only = only  # the patterns worth an entry
        self._holders: dict[int, list[_Function]] = defaultdict(list)
        for function in functions:
            self.add(function)

    def add(self, function: _Function) -> None:
        for pattern in set(function.patterns):
            if self._only is None or pattern in self._only:
                self._holders[pattern].append(function)

    def closest(self, function: _Function) -> Copy | None:
        """The one with the fewest edits, and of those the first. Comparing stops once none can be closer."""
        best: tuple[tuple[int, str, int], Copy] | None = None
        for at_best, other in sorted(self._candidates(function).items()):
            if best and best[0] < at_best:
                break
            if edits := _compare(function, other):
                rank = sum(edits), other.span.path, other.span.start
                if not best or rank < best[0]:
                    best = rank, Copy(function.span, other.span, edits)
        return best[1] if best else None

    def _candidates(self, function: _Function) -> dict[tuple[int, str, int], _Function]:
        """By the fewest edits that each can have, and its place. A twin holds one of the rarest statements."""
        size = len(function.patterns)
        allowed, distinct = _allowed_edits(size), set(function.patterns)
        rarest = sorted((self._holders.get(pattern, []) for pattern in distinct), key=len)[: allowed + 1]
        holders = chain.from_iterable(islice(group, _MOST_CANDIDATES) for group in rarest)
        found = {}
        for (path, start), other in {(one.span.path, one.span.start): one for one in holders}.items():
            longer = len(other.patterns) - size
            if abs(longer) <= _allowed_edits(size + max(0, longer)) and not function.span.overlaps(other.span):
                added = max(len(distinct.difference(other.patterns)), -longer)
                if added <= allowed:
                    found[2 * added + longer, path, start] = other
        return found


def _compare(function: _Function, other: _Function) -> Edits | None:
    here, there = function.starts, other.starts
    blocks = SequenceMatcher(None, function.patterns.tolist(), other.patterns.tolist()).get_matching_blocks()
    aligned = [(here[block.a + step], there[block.b + step]) for block in blocks for step in range(block.size)]
    same = dict(_renamed_alike(function.span.facts, other.span.facts, aligned))
    if any(len(side) - len(same) > _allowed_edits(len(side)) for side in (here, there)):
        return None
    if max(_lines_of(function, same), _lines_of(other, set(same.values()))) < FEWEST_LINES:
        return None
    return Edits(len(here) - len(same), len(there) - len(same))


def _renamed_alike(first: Facts, second: Facts, aligned: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The pairs of statements in which each variable has the same counterpart as before."""
    forward: dict[str, str] = {}
    backward: dict[str, str] = {}
    for here, there in aligned:
        names = zip(_variables(first, here), _variables(second, there), strict=False)
        if all(
            forward.setdefault(one, other) == other and backward.setdefault(other, one) == one for one, other in names
        ):
            yield here, there


def _variables(facts: Facts, index: int) -> list[str]:
    return facts.identifiers[index].partition("\t")[0].split()


def _lines_of(function: _Function, statements: Collection[int]) -> int:
    return sum(stop - start for start, stop in pairwise([*function.starts, function.span.stop]) if start in statements)


def _suspects(change: Change, functions: list[Span], peers: Peers) -> list[str]:
    """The unchanged files that have the words which renaming would leave, and the most of the functions' rare words."""
    head = change.head
    lines = {path: source.split("\n") for path, source in head.sources({one.path for one in functions}).items()}
    texts = [" ".join(lines[one.path][one.owner.line - 1 : one.owner.last_line]) for one in functions]
    spelled = [words_of(text).split() for text in texts]
    mentions = head.mentioning(set().union(*spelled))
    others = peers.candidates(change, head, change.facts.head)
    holders = defaultdict(set, {word: others.intersection(paths) for word, paths in mentions.items()})
    suspects = set()
    for function, words in zip(functions, spelled, strict=True):
        able = _able_to_hold(function, holders, others)
        for telling in (words, _without_variables(function, words)):  # new names would point to unrelated files
            suspects.update(_best_holders(able, [holders[word] for word in telling]))
    return sorted(suspects)


def _without_variables(function: Span, words: list[str]) -> list[str]:
    variables = {name for index in function.statements for name in _variables(function.facts, index)}
    variables.update(parameter.name for parameter in function.owner.parameters)
    return list(set(words) - variables.difference(function.owner.calls, function.facts.names))


def _able_to_hold(function: Span, holders: Mapping[str, set[str]], paths: set[str]) -> set[str]:
    statements = _lasting_words(function)
    telling = [set.intersection(*map(holders.__getitem__, words)) for words in statements if words]
    needed = len(telling) - _allowed_edits(len(statements))
    held = Counter(chain.from_iterable(telling))
    return {path for path, count in held.items() if count >= needed} if needed > 0 else paths


def _best_holders(paths: set[str], holders: list[set[str]]) -> list[str]:
    """A word counts for more the fewer files hold it."""
    scores: Counter[str] = Counter()
    for group in holders:
        scores.update(dict.fromkeys(group & paths, _RARITY // (len(group) + 1)))
    return sorted(scores, key=lambda path: (-scores[path], path))[:_MOST_SUSPECTS]


def _lasting_words(function: Span) -> list[set[str]]:
    """For each statement: its members, and the names that it takes from its module."""
    facts, unit = function.facts, function.owner
    shared = set(facts.names).difference(parameter.name for parameter in unit.parameters)
    rows = (facts.identifiers[index].partition("\t") for index in function.statements)
    return [shared.intersection(variables.split()).union(members.split()) for variables, _, members in rows]
