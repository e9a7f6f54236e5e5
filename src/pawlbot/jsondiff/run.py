"""`pawl ledger diff`: two files in, their difference out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.errors import PawlError, did_you_mean
from pawlbot.jsondiff.compare import diff_records
from pawlbot.jsondiff.reading import Stream, as_records, read_stream
from pawlbot.jsondiff.values import ABSENT, Dropper, column, objects_in
from pawlbot.results.common import Skipped
from pawlbot.results.ledger_diff import LedgerDiffResult

# In an explore ledger `id` only counts lines, and no two rounds share their times, raw samples or scratch folders.
_LEDGER_FIELDS = {"version", "round", "side", "stage", "name", "fingerprint", "stack", "provenance"}
_LEDGER_KEY = ("round", "side", "stage", "name")
_LEDGER_NOISE = ("id", "time", "samples", "stack_samples", "failure.workspace", "failure.log", "failure.excerpt")


@without_cycle_collection()  # until both records are freed, or the collector would walk all of them once
def run_ledger_diff(base: Path, head: Path, keys: Sequence[str] = (), ignore: Sequence[str] = ()) -> LedgerDiffResult:
    if both := set(keys) & set(ignore):
        raise PawlError(f"`{min(both)}` is given to both --key and --ignore. Leave out one of them.")
    streams = [_read(base), _read(head)]
    if not keys and any(map(_is_ledger, streams)):
        keys, ignore = [name for name in _LEDGER_KEY if name not in ignore], (*ignore, *_LEDGER_NOISE)
        streams = list(map(_without_checkpoints, streams))
    before, after = records = as_records(*streams)
    try:
        Dropper(ignore).drop_from(records)
        for key in keys:
            _check_key(key, records)
        diff = diff_records(before, after, keys)
    except RecursionError as error:
        raise PawlError(f"{base} and {head} are nested too deeply to compare.") from error
    return LedgerDiffResult(
        verdict="pass" if diff.identical else "fail",
        rows=diff.rows,
        fields=diff.fields,
        lists=diff.lists,
        base=str(base),
        head=str(head),
        ignored=tuple(ignore),
        skipped=tuple(
            Skipped(name=str(path), reason="its last line was never finished")
            for path, stream in zip((base, head), streams, strict=True)
            if stream.torn
        ),
    )


def _read(path: Path) -> Stream:
    stream = read_stream(path)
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
