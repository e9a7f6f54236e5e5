"""What a change does, in a few plain sentences. They are made from its facts, and never from its description."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.conventions import ConventionsByPath
from pawlbot.code.language import language_of
from pawlbot.code.matching import Located, UnitPair
from pawlbot.git.patch import FilePatch
from pawlbot.results.review import INTERFACE_NOUNS, InterfaceChange, Summary
from pawlbot.review.findings import listed, listed_code
from pawlbot.review.pairs import is_edited, is_function, latest, original, outermost
from pawlbot.review.summary import PatchesByKind, is_product, production_pairs

MOST_SENTENCES = 5
_MOST_NAMES = 2
_NOTABLE_COMPLEXITY = 3  # the least change that is worth a mention
_MOST_SPLITS = 2
_LONGEST_DEFAULT = 30
_FEW_LINES = 10
_MOST_LEFT_BY_A_SPLIT = 0.75  # of the function's length
_LEAST_EXTRACTED, _LEAST_SPLIT = 0.5, 0.25  # of the statements of one part, and of several, which need more glue


class _Remark(NamedTuple):
    text: str
    weight: float  # about the lines that it accounts for; what users can see outweighs any


def overview(change: Change, conventions: ConventionsByPath, kinds: PatchesByKind, summary: Summary) -> tuple[str, ...]:
    """The weightiest sentences: first what happens to the code, then to its interface, then to its tests."""
    pairs = production_pairs(change)
    splits = _splits(pairs)
    rest = _beside(splits, pairs)
    unread = _without_units(kinds["production"], pairs)
    code = [
        *(_split(*split) for split in splits),
        *_units(rest),
        *_edits(rest),
        *_relocations(change, rest),
        *_files(unread),
    ]
    interface = [entry for entry in summary.interface if is_product(entry.path)]
    remarks = [
        *sorted(code, key=lambda remark: -remark.weight),
        *_interface(interface),
        *_defaults(interface),
        *_tests(change, conventions, kinds["test"]),
    ]
    chosen = sorted(remarks, key=lambda remark: -remark.weight)[:MOST_SENTENCES]
    return tuple(f"{remark.text}." for remark in remarks if remark in chosen)


def _splits(pairs: Sequence[UnitPair]) -> list[tuple[UnitPair, list[Located]]]:
    """The longest functions that gave much of their code to new ones, each with those."""
    parts: dict[tuple[str, str], list[Located]] = {}
    for pair in pairs:
        if pair.split_from and pair.head and pair.head.unit.kind != "class":
            parts.setdefault(pair.split_from.place, []).append(pair.head)
    sources = [pair for pair in pairs if pair.base and _was_split(pair, parts.get(pair.base.place, ()))]
    sources.sort(key=lambda pair: -original(pair).unit.length)
    return [(pair, parts[original(pair).place]) for pair in sources[:_MOST_SPLITS]]


def _was_split(source: UnitPair, parts: Sequence[Located]) -> bool:
    left = source.head.unit.length if source.head else 0
    has_shrunk = left <= _MOST_LEFT_BY_A_SPLIT * original(source).unit.length
    return len(parts) >= (1 if source.head else 2) and has_shrunk and _gave_its_code(source, parts)


def _gave_its_code(source: UnitPair, parts: Sequence[Located]) -> bool:
    """Whether the parts hold what the source lost. Calling new code is no split, and nor is being copied."""
    lost = Counter(original(source).patterns) - Counter(source.head.patterns if source.head else ())
    held = Counter(pattern for part in parts for pattern in part.patterns)
    return (lost & held).total() >= held.total() * (_LEAST_EXTRACTED if len(parts) == 1 else _LEAST_SPLIT)


def _beside(splits: Sequence[tuple[UnitPair, list[Located]]], pairs: Sequence[UnitPair]) -> list[UnitPair]:
    told = {located.place for source, parts in splits for located in (latest(source), *parts)}
    return [pair for pair in pairs if latest(pair).place not in told]


def _split(source: UnitPair, parts: Sequence[Located]) -> _Remark:
    weight = original(source).unit.length + sum(part.unit.length for part in parts)
    if len(parts) == 1:
        return _Remark(f"Extracts `{parts[0].shown_name}` from {_with_complexity(source)}", weight)
    pieces = [*parts, source.head] if source.head else parts
    noun = "methods" if all(piece.unit.kind == "method" for piece in pieces) else "functions"
    return _Remark(f"Splits {_with_complexity(source)} into {len(pieces):,} {noun}", weight)


def _with_complexity(pair: UnitPair) -> str:
    before, after = original(pair).unit, latest(pair).unit
    is_notable = abs(after.complexity - before.complexity) >= _NOTABLE_COMPLEXITY
    trend = f" (complexity {before.complexity} → {after.complexity})" if is_notable else ""
    return f"`{original(pair).shown_name}`{trend}"


def _units(pairs: Sequence[UnitPair]) -> Iterator[_Remark]:
    groups = {"Adds": [p for p in pairs if not p.base], "Removes": [p for p in pairs if not p.head]}
    for verb, group in groups.items():
        if units := sorted(map(latest, outermost(group)), key=lambda unit: (_is_minor(unit), -_lines(unit))):
            names = dict.fromkeys(located.shown_name for located in units)
            yield _Remark(
                f"{verb} {listed_code(names, _MOST_NAMES)}{_in_files(units, 'to' if verb == 'Adds' else 'from')}",
                sum(map(_lines, units)),
            )


def _edits(pairs: Sequence[UnitPair]) -> Iterator[_Remark]:
    if edited := sorted(
        filter(is_edited, pairs), key=lambda p: (not is_product(latest(p).path), -_edited_statements(p))
    ):
        edited = outermost(edited)
        shown = {latest(pair).shown_name: _with_complexity(pair) for pair in reversed(edited)}
        labels = [shown[name] for name in dict.fromkeys(latest(pair).shown_name for pair in edited)]
        where = _in_files(list(map(latest, edited)))
        yield _Remark(f"Changes {listed(labels, _MOST_NAMES)}{where}", sum(map(_edited_statements, edited)))


def _is_minor(located: Located) -> tuple[bool, bool]:
    return not is_product(located.path), located.unit.local or located.unit.short_name.startswith("_")


def _lines(located: Located) -> int:
    return located.unit.last_line - located.unit.first_line + 1


def _edited_statements(pair: UnitPair) -> int:
    return max(1, len(set(original(pair).body) ^ set(latest(pair).body)))


def _in_files(units: Sequence[Located], preposition: str = "in") -> str:
    first, *others = dict.fromkeys(located.path for located in units)
    return f", {preposition} {len(others) + 1:,} files" if others else f" {preposition} `{first}`"


def _relocations(change: Change, pairs: Sequence[UnitPair]) -> Iterator[_Remark]:
    if renamed := outermost([pair for pair in pairs if pair.renamed]):
        names = dict.fromkeys(f"`{original(pair).shown_name}` to `{latest(pair).shown_name}`" for pair in renamed)
        yield _Remark(f"Renames {listed(list(names), 2)}", sum(_lines(latest(pair)) for pair in renamed))
    elsewhere = [pair for pair in pairs if change.path_at_head(original(pair).path) != latest(pair).path]
    if moved := outermost([pair for pair in elsewhere if not pair.renamed]):
        yield _moves(sorted(moved, key=lambda pair: -_lines(latest(pair))))


def _moves(pairs: Sequence[UnitPair]) -> _Remark:
    before, after = list(map(original, pairs)), list(map(latest, pairs))
    names = dict.fromkeys((old.shown_name, new.shown_name) for old, new in zip(before, after, strict=True))
    labels = [f"`{old}`" if old == new else f"`{old}` (now `{new}`)" for old, new in names]
    where = _in_files(before, "from").removeprefix(",") + _in_files(after, "to").removeprefix(",")
    return _Remark(f"Moves {listed(labels, _MOST_NAMES)}{where}", sum(map(_lines, after)))


def _without_units(patches: Sequence[FilePatch], pairs: Sequence[UnitPair]) -> list[FilePatch]:
    """The files that no sentence about units covers. Beside those, a source file's imports are not worth one."""
    covered = {side(pair).path for pair in pairs for side in (original, latest)}
    return [
        patch
        for patch in patches
        if patch.file.base_path != patch.path
        or (patch.path not in covered and not (pairs and language_of(patch.path) and _churn(patch) < _FEW_LINES))
    ]


def _churn(patch: FilePatch) -> int:
    return patch.added + patch.removed


def _files(patches: Sequence[FilePatch]) -> Iterator[_Remark]:
    groups: dict[str, list[FilePatch]] = {}
    for patch in sorted(patches, key=_churn, reverse=True):
        groups.setdefault(_verb(patch), []).append(patch)
    for verb, group in groups.items():
        yield _Remark(f"{verb} {_named_files(group)}", sum(max(_churn(patch), 1) for patch in group))


def _named_files(patches: Sequence[FilePatch]) -> str:
    first = patches[0]
    if len(patches) > _MOST_NAMES:
        return f"`{first.file.base_path}` and {len(patches) - 1:,} more files"
    if len(patches) == 1 and first.file.base_path != first.path:
        return f"`{first.file.base_path}` to `{first.path}`"
    return listed_code(patch.file.base_path for patch in patches)


def _verb(patch: FilePatch) -> str:
    if not (patch.file.base and patch.file.head):
        return "Creates" if patch.file.head else "Deletes"
    return "Edits" if patch.file.base_path == patch.path else "Moves"


def _interface(changes: Sequence[InterfaceChange]) -> Iterator[_Remark]:
    settings = [change for change in changes if change.kind in ("flag", "variable")]
    added, removed = [s for s in settings if s.head], [s for s in settings if not s.head]
    clauses = [f"{verb} {_settings(group)}" for verb, group in (("adds", added), ("removes", removed)) if group]
    if text := ", and ".join(clauses):
        yield _Remark(text[0].upper() + text[1:], inf)


def _defaults(changes: Sequence[InterfaceChange]) -> Iterator[_Remark]:
    if defaults := [change for change in changes if change.kind == "default"]:
        first, *others = defaults
        is_short = all(len(value or "") <= _LONGEST_DEFAULT for value in (first.base, first.head))
        values = f" from `{first.base}` to `{first.head}`" if is_short else ""
        more = f", and {len(others):,} more" if others else ""
        yield _Remark(f"Changes the default of `{first.name}`{values}{more}", inf)


def _settings(changes: Sequence[InterfaceChange]) -> str:
    names: dict[str, list[str]] = {}
    for change in changes:
        names.setdefault(INTERFACE_NOUNS[change.kind], []).append(change.name)
    return " and ".join(
        f"the {noun}{'s' if len(group) > 1 else ''} {listed_code(group, _MOST_NAMES)}" for noun, group in names.items()
    )


def _tests(change: Change, conventions: ConventionsByPath, patches: Sequence[FilePatch]) -> Iterator[_Remark]:
    paths = {patch.path for patch in patches}
    units = [pair for pair in change.pairs if latest(pair).path in paths]
    tests = [
        pair for pair in filter(is_function, units) if conventions[latest(pair).path].is_test_case(latest(pair).unit)
    ]
    counts = {
        "adds": sum(not pair.base for pair in tests),
        "removes": sum(not pair.head for pair in tests),
        "changes": sum(map(is_edited, tests)),
    }
    clauses = [f"{verb} {count:,} {'test' if count == 1 else 'tests'}" for verb, count in counts.items() if count]
    if clauses:
        yield _Remark(listed(clauses).capitalize(), 0)  # the line counts show this too
