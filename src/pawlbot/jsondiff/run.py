"""`pawl ledger diff`: two files in, their difference out."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pawlbot.errors import PawlError, did_you_mean
from pawlbot.jsondiff.compare import diff_records
from pawlbot.jsondiff.fields import Dropper, column, objects_in
from pawlbot.jsondiff.reading import as_records, read_stream
from pawlbot.jsondiff.values import ABSENT
from pawlbot.results.ledger_diff import LedgerDiffResult


def run_ledger_diff(base: Path, head: Path, keys: Sequence[str] = (), ignore: Sequence[str] = ()) -> LedgerDiffResult:
    if both := set(keys) & set(ignore):
        raise PawlError(f"`{min(both)}` is given to both --key and --ignore. Leave out one of them.")
    with _collector_paused():
        streams = read_stream(base), read_stream(head)
        for stream in streams:
            if stream.torn:
                raise stream.torn
        records = as_records(*streams)
        try:
            Dropper(ignore).drop_from(records)
            for key in keys:
                _check_key(key, records)
            diff = diff_records(records[0], records[1], keys)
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
    )


def _check_key(key: str, records: list[Any]) -> None:
    if not any(column([row], key)[0] is not ABSENT for row in objects_in(records)):
        known = {name for row in objects_in(records) for name in row}
        if known:
            raise PawlError(f"No row has the field `{key}` that --key names.{did_you_mean(key, known)}")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """JSON has no cycles, and searching millions of fresh objects for them would take as long as the diff."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
