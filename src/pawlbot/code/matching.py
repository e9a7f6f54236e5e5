"""Which unit at the head is which unit at the base, through edits, renames, moves and splits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pawlbot.code.facts import Facts, Unit
from pawlbot.code.language import shown_name

# Shares of distinct statements. With another name, a unit must be mostly the same code to be the same unit.
_SAME_CODE = 0.6
_SAME_CODE_AND_NAME = 0.3
_SAME_PATTERNS = 0.9  # with other names for its variables too
_SAME_WORDS = 0.8  # for a function and a method, which must be as alike in length and complexity
_FEWEST_TELLING_STATEMENTS = 2
_FEWEST_TELLING_PATTERNS = 8
_FEWEST_TELLING_PARAMETERS = 4
_COMMONPLACE = 50  # a statement found in more units than this suggests no pair


class Located(NamedTuple):
    path: str
    unit: Unit
    body: Sequence[int]  # statement hashes
    patterns: Sequence[int] = ()  # the same, blind to the names of variables
    identifiers: Sequence[str] = ()  # each statement's

    @property
    def place(self) -> tuple[str, str]:
        return self.path, self.unit.label

    @property
    def shown_name(self) -> str:
        return shown_name(self.path, self.unit.label)


class UnitPair(NamedTuple):
    """An added unit has no `base`, and a removed one no `head`."""

    base: Located | None
    head: Located | None
    split_from: Located | None = None  # for an added unit: the base unit that its code came out of

    @property
    def identical(self) -> bool:
        return bool(self.base and self.head and self.base.unit.fingerprint == self.head.unit.fingerprint)

    @property
    def renamed(self) -> bool:
        return bool(self.base and self.head and self.base.unit.short_name != self.head.unit.short_name)

    @property
    def moved(self) -> bool:
        return bool(self.base and self.head and _home(self.base) != _home(self.head))


def locate(files: Mapping[str, Facts], *, modules: bool = False) -> list[Located]:
    """The files' classes and functions, or else the modules themselves."""
    return [
        Located(
            path,
            unit,
            facts.body(unit),
            facts.patterns[unit.start : unit.stop],
            facts.identifiers[unit.start : unit.stop],
        )
        for path, facts in files.items()
        for unit in (facts.definitions[:1] if modules else facts.units)
    ]


def match_units(base: Sequence[Located], head: Sequence[Located], renames: Mapping[str, str]) -> list[UnitPair]:
    """Pair each unit at most once, on the strongest evidence first. `renames` maps base paths to head paths."""
    matcher = _Matcher(base, head, renames)
    matcher.pair_by(lambda path, unit: (path, unit.name, unit.fingerprint, *unit.decorators))
    matcher.pair_by(lambda path, unit: (unit.name, unit.fingerprint) if _is_telling(unit) else None)
    # Keeping a name is weaker evidence than keeping a body: `run` may have become `_run`, behind a new `run`.
    matcher.pair_by(lambda path, unit: (path, unit.fingerprint) if _is_telling(unit) else None)
    matcher.pair_by(lambda path, unit: (path, unit.signature) if unit.signature else None, only_unique=True)
    matcher.pair_similar(namesakes=True)
    matcher.pair_by(lambda path, unit: (path, unit.name, *unit.decorators))
    matcher.pair_by(lambda path, unit: (path, unit.name))
    matcher.pair_by(lambda path, unit: (unit.short_name, unit.fingerprint))
    matcher.pair_by(lambda path, unit: unit.fingerprint if _is_telling(unit) else None)
    matcher.pair_similar(namesakes=False)
    matcher.pair_by(lambda path, unit: (path, unit.fingerprint) if unit.stop > unit.start else None, only_unique=True)
    matcher.pair_by(_signature_and_body, only_unique=True)
    matcher.pair_by_patterns()
    matcher.pair_functions_with_methods()
    pairs = [*matcher.pairs, *(UnitPair(located, None) for located in matcher.base.values())]
    return [*pairs, *_with_sources(list(matcher.head.values()), pairs)]


class _Matcher:
    def __init__(self, base: Sequence[Located], head: Sequence[Located], renames: Mapping[str, str]) -> None:
        self.base = dict(enumerate(base))
        self.head = dict(enumerate(head))
        self.renames = renames
        self.pairs: list[UnitPair] = []

    def pair_by(self, key: Callable[[str, Unit], Hashable], *, only_unique: bool = False) -> None:
        before, after = _grouped(self.base, key, self.renames), _grouped(self.head, key, {})
        for value, olds in before.items():
            news = after.get(value, [])
            if not only_unique or len(olds) == len(news) == 1:
                for old, new in zip(olds, news, strict=False):
                    self._pair(old, new)

    def pair_similar(self, *, namesakes: bool) -> None:
        index = _StatementIndex({number: set(located.body) for number, located in self.base.items()})
        scored = []
        for new, after in self.head.items():
            statements = set(after.body)
            for old, shared in index.sharing(statements):
                share = shared / max(len(statements), len(index.bodies[old]))
                if self._may_pair(self.base[old], after, share, namesakes):
                    scored.append((-share, old, new))
        self._pair_best(scored)

    def pair_by_patterns(self) -> None:
        index = _StatementIndex({number: set(located.patterns) for number, located in self.base.items()})
        self._pair_best(
            (-shared, old, new)
            for new, after in self.head.items()
            for old, shared in _sharing_patterns(after, index)
            if shared >= _SAME_PATTERNS * len(index.bodies[old]) and _is_class(self.base[old]) == _is_class(after)
        )

    def pair_functions_with_methods(self) -> None:
        """Reaching variables through the receiver changes most statements, but not their number or their words."""
        before, after = _vocabularies(self.base), _vocabularies(self.head)
        self._pair_best(
            (-shared, old, new)
            for old, old_words in before.items()
            for new, new_words in after.items()
            if _could_be_converted(self.base[old], self.head[new])
            and (shared := len(old_words & new_words)) >= _SAME_WORDS * min(len(old_words), len(new_words))
        )

    def _pair_best(self, scored: Iterable[tuple[float, int, int]]) -> None:
        for _, old, new in sorted(scored):
            if old in self.base and new in self.head:
                self._pair(old, new)

    def _may_pair(self, before: Located, after: Located, share: float, namesakes: bool) -> bool:
        if _is_class(before) != _is_class(after):
            return False
        if namesakes:
            same_place = (self.renames.get(before.path, before.path), before.unit.name) == (after.path, after.unit.name)
            return same_place and before.unit.decorators == after.unit.decorators
        same_name = before.unit.short_name == after.unit.short_name and after.unit.kind != "module"
        return share >= (_SAME_CODE_AND_NAME if same_name else _SAME_CODE)

    def _pair(self, old: int, new: int) -> None:
        self.pairs.append(UnitPair(self.base.pop(old), self.head.pop(new)))


class _StatementIndex:
    def __init__(self, bodies: Mapping[int, set[int]]) -> None:
        self.bodies = bodies
        self._holders: dict[int, list[int]] = defaultdict(list)
        for number, body in bodies.items():
            for statement in body:
                self._holders[statement].append(number)

    def sharing(self, statements: set[int], fewest: float = 0) -> Iterator[tuple[int, int]]:
        """The bodies that hold some of these statements, and how many each holds."""
        holders = (self._holders.get(statement, ()) for statement in statements)
        for number in sorted({number for group in holders if len(group) <= _COMMONPLACE for number in group}):
            if (shared := len(statements & self.bodies[number])) >= max(fewest, _FEWEST_TELLING_STATEMENTS):
                yield number, shared


def _grouped(
    units: Mapping[int, Located], key: Callable[[str, Unit], Hashable], renames: Mapping[str, str]
) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for number, located in units.items():
        if (value := key(renames.get(located.path, located.path), located.unit)) is not None:
            groups[value, _is_class(located)].append(number)
    return groups


def _vocabularies(units: Mapping[int, Located]) -> dict[int, set[str]]:
    """The words of each function that is long enough to tell by them, without a method's receiver."""
    vocabularies = {}
    for number, located in units.items():
        unit = located.unit
        if unit.kind in ("function", "method") and len(located.body) >= _FEWEST_TELLING_PATTERNS:
            receiver = [parameter.name for parameter in unit.parameters[:1] if unit.kind == "method"]
            if words := set(" ".join(located.identifiers).split()).difference(receiver):
                vocabularies[number] = words
    return vocabularies


def _could_be_converted(before: Located, after: Located) -> bool:
    sizes = ((len(before.body), len(after.body)), (before.unit.complexity, after.unit.complexity))
    return before.unit.kind != after.unit.kind and all(min(pair) >= _SAME_WORDS * max(pair) for pair in sizes)


def _with_sources(added: Sequence[Located], pairs: Sequence[UnitPair]) -> Iterator[UnitPair]:
    """A new unit was split from one that lost code, if it is mostly that code or the remainder now calls it."""
    donors = list(filter(_lost_code, pairs))
    sources = [pair.base for pair in donors if pair.base]
    index = _StatementIndex({number: set(source.body) for number, source in enumerate(sources)})
    reworded = _reworded_parts(added, donors, sources)
    callers = {name: pair.base for pair in donors for name in _new_calls(pair)}
    for located in added:
        statements = set(located.body)
        holders = index.sharing(statements, _SAME_CODE * len(statements))
        source = _main_source(located, sources, holders) or callers.get(located.unit.short_name)
        yield UnitPair(None, located, source or reworded.get(located.place))


def _reworded_parts(
    added: Sequence[Located], donors: Sequence[UnitPair], sources: Sequence[Located]
) -> dict[tuple[str, str], Located]:
    """The sources of parts whose variables were renamed. The evidence is weak, so a source needs two heirs."""
    index = _StatementIndex({number: set(source.patterns) for number, source in enumerate(sources)})
    found = {part.place: _main_source(part, sources, _sharing_patterns(part, index)) for part in added}
    heirs = Counter(source.place for source in found.values() if source)
    heirs.update(pair.base.place for pair in donors if pair.base and pair.head)
    return {place: source for place, source in found.items() if source and heirs[source.place] > 1}


def _sharing_patterns(located: Located, index: _StatementIndex) -> Iterator[tuple[int, int]]:
    """The bodies that hold nearly all of this one, but for the names of variables."""
    patterns = set(located.patterns)
    return index.sharing(patterns, max(_FEWEST_TELLING_PATTERNS, _SAME_PATTERNS * len(patterns)))


def _main_source(located: Located, sources: Sequence[Located], holders: Iterable[tuple[int, int]]) -> Located | None:
    likely = [
        (shared, -len(sources[number].body), number)  # of two that hold as much, the inner one
        for number, shared in holders
        if _is_class(sources[number]) == _is_class(located)
    ]
    return sources[max(likely)[2]] if likely else None


def _lost_code(pair: UnitPair) -> bool:
    return pair.base is not None and len(pair.base.body) > len(pair.head.body if pair.head else ())


def _is_class(located: Located) -> bool:
    return located.unit.kind == "class"


def _new_calls(pair: UnitPair) -> set[str]:
    return set(pair.head.unit.calls) - set(pair.base.unit.calls) if pair.base and pair.head else set()


def _is_telling(unit: Unit) -> bool:
    """Whether the body is long enough to identify the unit, unlike `pass` or `return None`."""
    return unit.stop - unit.start >= _FEWEST_TELLING_STATEMENTS


def _signature_and_body(_path: str, unit: Unit) -> Hashable:
    return (unit.fingerprint, *unit.parameters) if len(unit.parameters) >= _FEWEST_TELLING_PARAMETERS else None


def _home(located: Located) -> tuple[str, str]:
    return located.path, located.unit.name.rpartition(".")[0]
