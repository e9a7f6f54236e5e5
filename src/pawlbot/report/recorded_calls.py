"""The part of a difftest's report that compares recorded calls, and the files that tests leave."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse

from pawlbot.report.document import Block, Bullets, Code, Folded, Line, Paragraph, Span, Table, counted, joined, spans
from pawlbot.report.ledger_diff import code_list, error_sizes, summary
from pawlbot.results.difftest import CallDiff, DifftestResult, FileDiff, RecordChange
from pawlbot.results.ledger_diff import RecordDiff, RowList

_MOST_IN_FULL = 5
_MOST_LISTED = 30
_MOST_LINES = 6
_MOST_EXAMPLES = 3

_Section = list[Paragraph | Bullets | Table]


def headline(result: DifftestResult) -> Iterator[str]:
    counts = {"function": sum(bool(call.differing) for call in result.calls), "file": len(_own_files(result))}
    if names := [counted(count, noun) for noun, count in counts.items() if count]:
        yield f"{' and '.join(names)} {'differs' if sum(counts.values()) == 1 else 'differ'}"


def blocks(result: DifftestResult) -> Iterator[Block]:
    differing = sorted((call for call in result.calls if call.differing), key=lambda call: not call.observable)
    sections = [*(_call(call, result) for call in differing), *map(_file, _own_files(result))]
    yield from (block for section in sections[:_MOST_IN_FULL] for block in section)
    rest = sections[_MOST_IN_FULL:]
    yield Folded(f"{len(rest):,} more that differ", [block for section in rest[:_MOST_LISTED] for block in section])
    yield from _the_rest(result.calls)


def _the_rest(calls: Sequence[CallDiff]) -> Iterator[Block]:
    others = [call for call in calls if not (call.differing or call.starts_in)]
    changed = [call for call in others if call.changed]
    sentences: list[Line] = [
        *_the_same(changed, "changed function" if len(others) == len(calls) else "other changed function"),
        *_the_same([call for call in others if not call.changed], "caller"),
        *_not_compared(changed),
    ]
    yield from [Paragraph(joined(sentences, " "))] if sentences else []
    yield _partly_compared(list(filterfalse(_was_never_called, changed)))


def _partly_compared(changed: Sequence[CallDiff]) -> Folded:
    partly = [call for call in changed if call.cut or call.compared != call.called or not call.called]
    rows = [
        (Code(call.unit), "" if call.called is None else f"{call.called:,}", f"{call.compared:,}", f"{call.cut:,}")
        for call in partly[:_MOST_LISTED]
    ]
    table = Table(("Function", "Calls", "Compared", "Compared only in part"), rows)
    return Folded(f"{counted(len(partly), 'changed function')} not compared in full", [table])


def _own_files(result: DifftestResult) -> list[FileDiff]:
    return [file for file in result.files if not file.starts_in]


def _call(call: CallDiff, result: DifftestResult) -> _Section:
    reached = [other.unit for other in result.calls if other.observable and call.unit in other.starts_in]
    files = [file for file in result.files if call.unit in file.starts_in]
    names = [*reached, *(file.record.name for file in files)]
    reach: tuple[Span, ...] = (" It reaches ", *code_list(names), ".") if names else ()
    if not (names or call.observable):
        reach = (" It was not seen to reach a public result or a file.",)
    counts = f" differs in {call.differing:,} of {counted(call.compared, 'call')}, first in "
    # A file's lists have names, which the rows that a helper returns may lack.
    records = call.records if _names_lists(call) else [*call.records, *(file.record for file in files)]
    return [Paragraph((Code(call.unit), counts, Code(call.first_test), ".", *reach)), *_details(records)]


def _names_lists(call: CallDiff) -> bool:
    return any(rows.path and not rows.unchanged for record in call.records for rows in record.lists)


def _file(file: FileDiff) -> _Section:
    counts = f" differs after {file.differing:,} of {counted(file.compared, 'test')}, first "
    return [Paragraph((Code(file.record.name), counts, Code(file.first_test), ".")), *_details([file.record])]


def _details(records: Sequence[RecordChange]) -> _Section:
    lines: list[Line] = [(Code(record.name), ": ", *spans(line)) for record in records for line in _lines(record)]
    lines += [(Code(errors.field), ": ", *error_sizes(errors)) for record in records for errors in record.errors]
    examples = [
        (Code(value.field), Code(value.base), Code(value.head))
        for record in records
        for row in record.rows.changed
        for value in row.values
    ]
    return [Bullets(lines), Table(("For example", "Base", "Head"), examples[:_MOST_EXAMPLES])]


def _lines(record: RecordChange) -> list[Line]:
    """What the examples don't say. A plain value is one row to the ledger diff, which no reader needs to know."""
    has_examples = bool(record.rows.changed or record.errors)
    if record.identical:
        return ["its items come in another order"]
    top = next((rows for rows in record.lists if not rows.path), RowList(path=""))
    growth = top.added - top.removed
    told = replace(top, added=max(growth, 0), removed=max(-growth, 0), changed=0, values={})
    lines = summary(RecordDiff(lists=(told, *_named_lists(record))))[:_MOST_LINES]
    if top.values and (len(top.values) > _MOST_EXAMPLES or not has_examples):
        lines.append(("differs in ", *code_list(list(top.values))))
    return lines if lines or has_examples else ["differs"]


def _named_lists(record: RecordChange) -> list[RowList]:
    """Beside new or lost fields, it helps to know which other lists have none."""
    has_shape = bool(record.fields.added or record.fields.removed)
    named = (rows for rows in record.lists if rows.path)
    return [rows for rows in named if not rows.unchanged or (has_shape and not rows.path.startswith("_"))]


def _the_same(calls: Sequence[CallDiff], noun: str) -> Iterator[str]:
    if counts := [call.compared for call in calls if call.compared]:
        verb = "behaves" if len(counts) == 1 else "behave"
        yield f"{counted(len(counts), noun)} {verb} the same over {counted(sum(counts), 'call')}."


def _was_never_called(call: CallDiff) -> bool:
    return call.called == 0 and call.recorded


def _not_compared(changed: Sequence[CallDiff]) -> Iterator[Line]:
    if never := [call.unit for call in changed if _was_never_called(call)]:
        opening = f"No call was recorded of {counted(len(never), 'changed function')}: "
        yield opening, *code_list(never), "."
    if unseen := sum(not call.compared for call in changed) - len(never):
        yield f"{counted(unseen, 'changed function')} could not be compared directly."
