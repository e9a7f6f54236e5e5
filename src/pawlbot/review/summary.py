"""What a change does, in figures."""

import re
from collections.abc import Collection, Iterable, Sequence

from pawlbot.code.change import Change
from pawlbot.code.matching import Located, UnitPair
from pawlbot.code.paths import Kind, is_illustration
from pawlbot.git.patch import FilePatch, count_lines, count_moved
from pawlbot.results.review import InterfaceChange, Summary, UnitChange, UnitMeasures
from pawlbot.review.pairs import changed_pairs, is_edited, readable, sides_of

_DATA_FILE = re.compile(r"\.(?:[ct]sv|ipynb|jsonl?|map|min\.css|min\.js|pot?|snap|svg)\Z")
_VENDORED = re.compile(r"(?:^|/)(?:third_?party|3rd_?party|_?vendor(?:ed)?)/")
_NOT_THE_PRODUCT = re.compile(rf"^(?:benchmarks?|examples?)/|{_VENDORED.pattern}")

PatchesByKind = dict[Kind, list[FilePatch]]


def by_kind(change: Change, patches: Iterable[FilePatch]) -> PatchesByKind:
    """Excluded and data files count as generated, since nobody is expected to read them."""
    kinds: PatchesByKind = {"production": [], "test": [], "docs": [], "generated": []}
    for patch in patches:
        kind = change.kind(patch.path)
        is_unread = kind == "production" and (change.excluded(patch.path) or _DATA_FILE.search(patch.path))
        kinds["generated" if is_unread else kind].append(patch)
    return kinds


def summarise(change: Change, kinds: PatchesByKind, interface: Iterable[InterfaceChange]) -> Summary:
    production = count_lines(kinds["production"])
    moved = count_moved(kinds["production"])
    limits = change.config.review
    is_large = production.added + production.removed - moved > min(limits.size_note, limits.size_limit)
    reverts = change.reverts if is_large else None
    return Summary(
        production=production,
        tests=count_lines(kinds["test"]),
        docs=count_lines(kinds["docs"]),
        other=count_lines(kinds["generated"]),
        moved_lines=moved,
        size=0 if reverts else _size(kinds["production"], moved, _unread(change, kinds, is_large)),
        reverts=reverts,
        units=tuple(map(_unit_change, production_pairs(change))),
        interface=tuple(interface),
    )


def _unread(change: Change, kinds: PatchesByKind, is_large: bool) -> set[str]:
    """The paths that add nothing to the size. Their content and their users are only looked at where it matters."""
    aside = {patch.path for patch in kinds["production"] if not is_product(patch.path)}
    if not is_large:
        return aside
    shipped = {path for path in aside if _is_shipped_illustration(change, path)}
    return (aside - shipped) | _machine_written(change, kinds)


def _is_shipped_illustration(change: Change, path: str) -> bool:
    return is_illustration(path) and not _VENDORED.search(path) and not change.is_standalone(path)


def _machine_written(change: Change, kinds: PatchesByKind) -> set[str]:
    """The files, in any language, that say that they are generated. One that did not say so before can't start now."""
    files = [patch.file for patch in kinds["production"]]
    before = change.base.machine_written([file.base_path for file in files])
    after = change.head.machine_written([file.head_path for file in files]) - change.false_claims
    return after.intersection(file.head_path for file in files if not file.base or file.base_path in before)


def _size(production: Sequence[FilePatch], moved: int, unread: Collection[str]) -> int:
    """The lines that take reading: the product's, but for deleted files and blocks that only moved."""
    counted = [patch for patch in production if patch.path not in unread]
    kept = [patch for patch in counted if patch.file.head]
    lines = count_lines(kept)
    moved_out = moved if len(kept) == len(production) else count_moved(kept)
    moved_in = moved if len(counted) == len(production) else count_moved(counted)
    return lines.added + lines.removed - (moved_in + moved_out) // 2


def is_product(path: str) -> bool:
    """False for production code that is another project's, or that never ships."""
    return not _NOT_THE_PRODUCT.search(path)


def production_pairs(change: Change) -> list[UnitPair]:
    """The functions and classes of production code that the change adds, removes, edits, renames or moves."""
    pairs = changed_pairs(readable(change.pairs, *change.facts))
    return [pair for pair in pairs if any(change.is_production(side.path) for side in sides_of(pair))]


def _unit_change(pair: UnitPair) -> UnitChange:
    base, head = _measures(pair.base), _measures(pair.head)
    if not (base and head):
        return UnitChange(status="added" if head else "removed", base=base, head=head)
    if not (pair.renamed or pair.moved):
        return UnitChange(status="changed", base=base, head=head)
    identical = pair.identical and not is_edited(pair)
    return UnitChange(status="renamed" if pair.renamed else "moved", base=base, head=head, identical=identical)


def _measures(located: Located | None) -> UnitMeasures | None:
    if located is None:
        return None
    unit = located.unit
    complexity = None if unit.kind == "class" else unit.complexity
    return UnitMeasures(
        path=located.path, name=located.shown_name, line=unit.line, length=unit.length, complexity=complexity
    )
