"""`pawl ledger diff`: two files in, their difference out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.errors import PawlError, did_you_mean
from pawlbot.jsondiff.compare import diff_records
from pawlbot.jsondiff.numbers import EXACT, Closeness
from pawlbot.jsondiff.reading import Stream, array_format, as_records, parse_stream, read_bounded
from pawlbot.jsondiff.values import ABSENT, Dropper, column, objects_in
from pawlbot.results.common import Skipped
from pawlbot.results.ledger_diff import LedgerDiffResult, RecordDiff

if TYPE_CHECKING:
    from pawlbot.jsondiff.arrays import Array

# In an explore ledger `id` only counts lines, and no two rounds share their times, raw samples or scratch folders.
_LEDGER_FIELDS = {"version", "round", "side", "stage", "name", "fingerprint", "stack", "provenance"}
_LEDGER_KEY = ("round", "side", "stage", "name")
_LEDGER_NOISE = ("id", "time", "samples", "stack_samples", "failure.workspace", "failure.log", "failure.excerpt")


@without_cycle_collection()  # until both records are freed, or the collector would walk all of them once
def run_ledger_diff(
    base: Path, head: Path, keys: Sequence[str] = (), ignore: Sequence[str] = (), closeness: Closeness = EXACT
) -> LedgerDiffResult:
    if both := set(keys) & set(ignore):
        raise PawlError(f"`{min(both)}` is given to both --key and --ignore. Leave out one of them.")
    before, after = _read(base), _read(head)
    if isinstance(before, Stream) and isinstance(after, Stream):
        streams = [before, after]
        if not keys and any(map(_is_ledger, streams)):
            keys, ignore = [name for name in _LEDGER_KEY if name not in ignore], (*ignore, *_LEDGER_NOISE)
            streams = list(map(_without_checkpoints, streams))
        try:
            diff = _diff_streams(streams, keys, ignore, closeness)
        except RecursionError as error:
            raise PawlError(f"{base} and {head} are nested too deeply to compare.") from error
    elif isinstance(before, Stream) or isinstance(after, Stream):
        raise PawlError(f"Of {base} and {head}, one holds arrays and the other JSON, so they cannot be compared.")
    else:
        diff = _diff_array_files(before, after, keys, ignore, closeness)
    return LedgerDiffResult(
        verdict="pass" if diff.identical else "fail",
        **vars(diff),
        base=str(base),
        head=str(head),
        ignored=tuple(ignore),
        rtol=closeness.rtol,
        atol=closeness.atol,
        skipped=(*_torn_line(base, before), *_torn_line(head, after)),
    )


def _torn_line(path: Path, content: object) -> list[Skipped]:
    is_torn = isinstance(content, Stream) and content.torn
    return [Skipped(name=str(path), reason="its last line was never finished")] if is_torn else []


def _diff_array_files(
    base: "dict[str, Array]", head: "dict[str, Array]", keys: Sequence[str], ignore: Sequence[str], closeness: Closeness
) -> RecordDiff:
    from pawlbot.jsondiff.arrays import diff_arrays

    if keys:
        raise PawlError("Arrays are matched by their names, so leave out --key.")
    Dropper(ignore).drop_from([base, head])
    return diff_arrays(base, head, closeness)


def _diff_streams(
    streams: Sequence[Stream], keys: Sequence[str], ignore: Sequence[str], closeness: Closeness
) -> RecordDiff:
    before, after = records = as_records(*streams)
    Dropper(ignore).drop_from(records)
    for key in keys:
        _check_key(key, records)
    return diff_records(before, after, keys, closeness)


def _read(path: Path) -> "Stream | dict[str, Array]":
    content = read_bounded(path)
    if kind := array_format(content, path.name):
        from pawlbot.jsondiff.array_files import parse_arrays

        return parse_arrays(content, kind, str(path))
    stream = parse_stream(content, str(path))
    if stream.torn and not _is_ledger(stream):
        raise stream.torn
    return stream


def _without_checkpoints(stream: Stream) -> Stream:
    """The ledger without the rows that a round writes after each undecided pair, only so that it can resume."""
    return replace(stream, values=[row for row in stream.values if type(row) is not dict or row.get("cause") != "pair"])


def _is_ledger(stream: Stream) -> bool:
    return any(type(first) is dict and first.keys() >= _LEDGER_FIELDS for first in stream.values[:1])


def _check_key(key: str, records: list[Any]) -> None:
    if not any(column([row], key)[0] is not ABSENT for row in objects_in(records)):
        known = {name for row in objects_in(records) for name in row}
        if known:
            raise PawlError(f"No row has the field `{key}` that --key names.{did_you_mean(key, known)}")
