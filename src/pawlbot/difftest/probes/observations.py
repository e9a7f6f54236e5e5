"""What one run of a probe showed, and how the head's run differs from the base's."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.config.difftest import ProbeConfig
from pawlbot.difftest.probes.record_noise import settle_record
from pawlbot.difftest.probes.text_noise import aligned_stretches, is_all_noise, settle_text
from pawlbot.difftest.probes.text_numbers import ChangedLine, errors_in_lines
from pawlbot.errors import PawlError
from pawlbot.jsondiff.compare import are_close, diff_records
from pawlbot.jsondiff.numbers import EXACT, Closeness
from pawlbot.jsondiff.reading import ArrayFormat, Stream, as_records, parse_stream
from pawlbot.jsondiff.values import Dropper, clipped, objects_in, same_in_order
from pawlbot.results.difftest import Probe, RecordChange, TextChange
from pawlbot.results.ledger_diff import ChangedRow, ExampleRow, LargestError, RecordDiff, Rows
from pawlbot.runner.redaction import redact

if TYPE_CHECKING:
    from pawlbot.jsondiff.arrays import Array

EXIT_STATUS = "exit status"

_MOST_EXAMPLES = 20
_MOST_EXCERPT_LINES = 12
_MOST_IGNORED = 30


@dataclass(frozen=True)
class Binary:
    digest: str


@dataclass(frozen=True)
class Arrays:
    by_name: "Mapping[str, Array]"


Content = str | Stream | Arrays | Binary


@dataclass(frozen=True)
class Observation:
    status: int | None  # None when it was timed out, or its server failed
    outputs: Mapping[str, Content] = field(default_factory=dict)  # stdout, stderr and each file
    excerpt: str = ""
    unwritten: frozenset[str] = frozenset()  # the probe's `files` that matched nothing
    ending: str = "timed out"  # what happened, when there is no status


def read_arrays(raw: bytes, kind: ArrayFormat, name: str, probe: ProbeConfig) -> Arrays:
    """Raises `PawlError` for a file that is damaged or pickled."""
    from pawlbot.jsondiff.array_files import parse_arrays

    arrays = parse_arrays(raw, kind, f"`{name}`")
    Dropper(probe.ignore).drop_from(arrays)
    return Arrays(arrays)


@without_cycle_collection()
def read_content(raw: bytes, name: str, probe: ProbeConfig) -> Content:
    """JSON where it parses, else text, else a hash, in each case without what the probe says to ignore."""
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        return Binary(hashlib.sha256(raw).hexdigest())
    try:
        stream = parse_stream(raw, name) if re.match(r"\ufeff?\s*[\[{]", text) else None
    except PawlError:
        stream = None
    if stream and not stream.torn:
        Dropper(probe.ignore).drop_from(stream.values)
        return replace(stream, values=_without_text(stream.values, probe)) if probe.ignore_text else stream
    return str(_without_text(text, probe))


def _without_text(value: Any, probe: ProbeConfig) -> Any:
    if type(value) is list:
        return [_without_text(item, probe) for item in value]
    if type(value) is dict:
        return {name: _without_text(inner, probe) for name, inner in value.items()}
    for pattern in probe.ignore_text if type(value) is str else ():
        value = re.sub(pattern, "…", value, flags=re.MULTILINE)
    return value


@without_cycle_collection()
def compare_observations(
    name: str, bases: Sequence[Observation], head: Observation, keys: Sequence[str], closeness: Closeness = EXACT
) -> Probe:
    """The head against the first run of the base, setting aside whatever the base's runs disagree on."""
    found = _Findings(keys, closeness)
    if head.status not in {base.status for base in bases}:
        ending = head.ending if head.status is None else head.status
        found.changes.append(TextChange(name=EXIT_STATUS, summary=f"{bases[0].status} → {ending}"))
    for output in dict.fromkeys([*bases[0].outputs, *head.outputs]) if head.status is not None else ():
        found.compare(output, [base.outputs.get(output) for base in bases], head.outputs.get(output))
    differs = bool(found.changes) or not all(record.identical for record in found.records)
    return Probe(
        name=name,
        identical=not (differs or found.uncompared),
        outcome="different" if differs else "noisy" if found.uncompared else "identical",
        records=tuple(found.records),
        changes=(*found.changes, *found.uncompared[:_MOST_EXAMPLES]),
        ignored=_abridged(found.ignored),
    )


def _abridged(ignored: Sequence[str]) -> tuple[str, ...]:
    shown = tuple(clipped(redact(what)) for what in ignored[:_MOST_IGNORED])
    rest = len(ignored) - len(shown)
    return (*shown, f"{rest:,} more") if rest else shown


@dataclass
class _Findings:
    keys: Sequence[str]
    closeness: Closeness
    records: list[RecordChange] = field(default_factory=list)
    changes: list[TextChange] = field(default_factory=list)
    uncompared: list[TextChange] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)

    def compare(self, name: str, bases: list[Any], head: Content | None) -> None:
        first: Any = bases[0]
        noise: list[str] = []
        if type(head) not in map(type, bases):
            excerpt = clipped(redact(head)) if isinstance(head, str) else ""
            self.changes.append(TextChange(name=name, summary=f"{_kind(first)} → {_kind(head)}", excerpt=excerpt))
        elif len(set(map(type, bases))) > 1 or (isinstance(first, Binary) and len(set(bases)) > 1):
            self._give_up(name)
        elif isinstance(head, Stream):
            self._compare_records(name, as_records(*bases, head), noise)
        elif isinstance(head, Arrays):
            self._compare_arrays(name, bases, head, noise)
        elif isinstance(head, str):
            self._compare_text(name, bases, head, noise)
        elif first != head:
            self.changes.append(TextChange(name=name, summary="its bytes differ"))
        self.ignored += [f"{name}: {what}" for what in dict.fromkeys(noise)]

    def _give_up(self, name: str) -> None:
        summary = "not compared, since all of it differs between runs of the base"
        self.uncompared.append(TextChange(name=name, summary=summary))

    def _compare_text(self, name: str, bases: list[str], head: str, noise: list[str]) -> None:
        first, *others = bases
        for other in others:
            head = settle_text(first, other, head, noise, self.closeness)
        if first != head:
            lines = list(_changed_lines(first, head))
            self.changes.append(_text_change(name, lines))
            if errors := errors_in_lines(lines):
                self.records.append(RecordChange(name=name, errors=(errors,)))
        elif name != "stderr" and any(is_all_noise(first, other) for other in others):
            self._give_up(name)

    def _compare_records(self, name: str, records: list[Any], noise: list[str]) -> None:
        first, *others, head = records
        for other in others:
            head = settle_record(first, other, head, self.keys, noise, self.closeness)
        diff = diff_records(first, head, self.keys, self.closeness)
        self._add_record(name, diff)
        if not diff.identical:
            return
        # To a program's users, a list that is no longer sorted is a change.
        if not (same_in_order(first, head) or are_close(first, head, self.closeness)):
            self.changes.append(TextChange(name=name, summary="the same rows, in another order"))
        elif next(objects_in(first), None) is None and is_all_noise(json.dumps(first), json.dumps(others[0])):
            self._give_up(name)

    def _compare_arrays(self, name: str, bases: list[Arrays], head: Arrays, noise: list[str]) -> None:
        from pawlbot.jsondiff.arrays import diff_arrays, measure_jitter

        first, *others = (base.by_name for base in bases)
        if any(other.keys() != first.keys() for other in others):
            self._give_up(name)
            return
        ours, theirs, jitters = dict(first), dict(head.by_name), {}
        for key, array in first.items():
            if (jitter := measure_jitter(array, [other[key] for other in others])) is None:
                continue
            if jitter.is_all_noise and key in theirs:
                self._give_up(clipped(f"{name}: {key}"))
                del ours[key], theirs[key]
            else:
                jitters[key] = jitter
                noise.append(f"jitter in {key}, up to about {jitter.closeness.rtol:.1g} of a value")
        self._add_record(name, diff_arrays(ours, theirs, self.closeness, jitters))

    def _add_record(self, name: str, diff: RecordDiff) -> None:
        examples = Rows(
            added=tuple(map(_safe_row, diff.rows.added[:_MOST_EXAMPLES])),
            removed=tuple(map(_safe_row, diff.rows.removed[:_MOST_EXAMPLES])),
            changed=tuple(map(_safe_changed_row, diff.rows.changed[:_MOST_EXAMPLES])),
        )
        errors = tuple(
            replace(e, absolute=_safe_place(e.absolute), relative=_safe_place(e.relative)) for e in diff.errors
        )
        self.records.append(RecordChange(name=name, rows=examples, fields=diff.fields, lists=diff.lists, errors=errors))


def _kind(content: Content | None) -> str:
    kinds = {str: "text", Stream: "JSON", Arrays: "arrays", Binary: "binary"}
    return "empty" if content == "" else kinds.get(type(content), "absent")


def _safe_place(error: LargestError | None) -> LargestError | None:
    return error and replace(error, at=redact(error.at))


def _safe_row(row: ExampleRow) -> ExampleRow:
    return replace(row, key=redact(row.key))


def _safe_changed_row(row: ChangedRow) -> ChangedRow:
    def safe(name: str, value: str) -> str:
        return redact(f"{name}: {value}").partition(": ")[2]  # the field's name may be what shows a secret

    values = [replace(v, base=safe(v.field, v.base), head=safe(v.field, v.head)) for v in row.values[:_MOST_EXAMPLES]]
    return replace(row, key=redact(row.key), values=tuple(values))


def _text_change(name: str, lines: Sequence[ChangedLine]) -> TextChange:
    edits = [
        f"{sign} {line}"
        for _, before, after in lines
        for sign, line in (("-", before), ("+", after))
        if line is not None
    ]
    removed = sum(edit[0] == "-" for edit in edits)
    excerpt = "\n".join(clipped(redact(edit)) for edit in edits[:_MOST_EXCERPT_LINES])
    return TextChange(name=name, summary=f"lines differ: +{len(edits) - removed:,} −{removed:,}", excerpt=excerpt)


def _changed_lines(base: str, head: str) -> Iterator[ChangedLine]:
    ours, theirs = base.split("\n"), head.split("\n")
    for left, right in aligned_stretches(ours, theirs):
        pairs = zip_longest(ours[left.start : left.stop], theirs[right.start : right.stop])
        yield from ((line, *pair) for line, pair in enumerate(pairs, left.start + 1) if len(set(pair)) > 1)
