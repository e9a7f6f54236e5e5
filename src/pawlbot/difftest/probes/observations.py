"""What one run of a probe showed, and how the head's run differs from the base's."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.config.difftest import ProbeConfig
from pawlbot.difftest.probes.record_noise import settle_record
from pawlbot.difftest.probes.text_noise import aligned_stretches, settle_text
from pawlbot.errors import PawlError
from pawlbot.jsondiff.compare import diff_records
from pawlbot.jsondiff.reading import Stream, as_records, parse_stream
from pawlbot.jsondiff.values import Dropper, clipped, same_in_order
from pawlbot.results.difftest import Probe, RecordChange, TextChange
from pawlbot.results.ledger_diff import ChangedRow, ExampleRow, Rows
from pawlbot.runner.redaction import redact

EXIT_STATUS = "exit status"

_MOST_EXAMPLES = 20
_MOST_EXCERPT_LINES = 12
_MOST_IGNORED = 30


@dataclass(frozen=True)
class Binary:
    digest: str


Content = str | Stream | Binary


@dataclass(frozen=True)
class Observation:
    status: int | None  # None when it was timed out
    outputs: Mapping[str, Content] = field(default_factory=dict)  # stdout, stderr and each file
    excerpt: str = ""
    unwritten: frozenset[str] = frozenset()  # the probe's `files` that matched nothing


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


@dataclass
class _Findings:
    records: list[RecordChange] = field(default_factory=list)
    changes: list[TextChange] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


@without_cycle_collection()
def compare_observations(name: str, bases: Sequence[Observation], head: Observation, keys: Sequence[str]) -> Probe:
    """The head against the first run of the base, setting aside whatever the base's runs disagree on."""
    found = _Findings()
    if head.status not in {base.status for base in bases}:
        ending = "timed out" if head.status is None else head.status
        found.changes.append(TextChange(name=EXIT_STATUS, summary=f"{bases[0].status} → {ending}"))
    for output in dict.fromkeys([*bases[0].outputs, *head.outputs]) if head.status is not None else ():
        noise: list[str] = []
        _compare_output(
            output, [base.outputs.get(output) for base in bases], head.outputs.get(output), keys, found, noise
        )
        found.ignored += [f"{output}: {what}" for what in dict.fromkeys(noise)]
    identical = not found.changes and all(record.identical for record in found.records)
    return Probe(
        name=name,
        identical=identical,
        outcome="identical" if identical else "different",
        records=tuple(found.records),
        changes=tuple(found.changes),
        ignored=_abridged(found.ignored),
    )


def _abridged(ignored: Sequence[str]) -> tuple[str, ...]:
    shown = tuple(clipped(redact(what)) for what in ignored[:_MOST_IGNORED])
    rest = len(ignored) - len(shown)
    return (*shown, f"{rest:,} more") if rest else shown


def _compare_output(
    name: str, bases: list[Any], head: Content | None, keys: Sequence[str], found: _Findings, noise: list[str]
) -> None:
    first: Any = bases[0]
    if len({type(base) for base in bases}) > 1 or (isinstance(first, Binary) and len(set(bases)) > 1):
        noise.append("all of it")
    elif type(first) is not type(head):
        excerpt = clipped(redact(head)) if isinstance(head, str) else ""
        found.changes.append(TextChange(name=name, summary=f"{_kind(first)} → {_kind(head)}", excerpt=excerpt))
    elif isinstance(head, Stream):
        _compare_records(name, as_records(*bases, head), keys, found, noise)
    elif isinstance(first, str) and isinstance(head, str):
        for other in bases[1:]:
            head = settle_text(first, other, head, noise)
        found.changes += _text_changes(name, first, head)
    elif first != head:
        found.changes.append(TextChange(name=name, summary="its bytes differ"))


def _kind(content: Content | None) -> str:
    return "empty" if content == "" else {str: "text", Stream: "JSON", Binary: "binary"}.get(type(content), "absent")


def _compare_records(name: str, records: list[Any], keys: Sequence[str], found: _Findings, noise: list[str]) -> None:
    first, *others, head = records
    for other in others:
        head = settle_record(first, other, head, keys, noise)
    diff = diff_records(first, head, keys)
    examples = Rows(
        added=tuple(map(_safe_row, diff.rows.added[:_MOST_EXAMPLES])),
        removed=tuple(map(_safe_row, diff.rows.removed[:_MOST_EXAMPLES])),
        changed=tuple(map(_safe_changed_row, diff.rows.changed[:_MOST_EXAMPLES])),
    )
    found.records.append(RecordChange(name=name, rows=examples, fields=diff.fields, lists=diff.lists))
    # To a program's users, a list that is no longer sorted is a change.
    if diff.identical and not same_in_order(first, head):
        found.changes.append(TextChange(name=name, summary="the same rows, in another order"))


def _safe_row(row: ExampleRow) -> ExampleRow:
    return replace(row, key=redact(row.key))


def _safe_changed_row(row: ChangedRow) -> ChangedRow:
    def safe(name: str, value: str) -> str:
        return redact(f"{name}: {value}").partition(": ")[2]  # the field's name may be what shows a secret

    values = [replace(v, base=safe(v.field, v.base), head=safe(v.field, v.head)) for v in row.values[:_MOST_EXAMPLES]]
    return replace(row, key=redact(row.key), values=tuple(values))


def _text_changes(name: str, base: str, head: str) -> list[TextChange]:
    if base == head:
        return []
    edits = list(_edits(base.split("\n"), head.split("\n")))
    removed = sum(edit[0] == "-" for edit in edits)
    excerpt = "\n".join(clipped(redact(edit)) for edit in edits[:_MOST_EXCERPT_LINES])
    return [TextChange(name=name, summary=f"lines differ: +{len(edits) - removed:,} −{removed:,}", excerpt=excerpt)]


def _edits(base: list[str], head: list[str]) -> Iterator[str]:
    for left, right in aligned_stretches(base, head):
        for before, after in zip_longest(base[left.start : left.stop], head[right.start : right.stop]):
            if before != after:
                yield from (f"{sign} {line}" for sign, line in (("-", before), ("+", after)) if line is not None)
