"""The ledger file, and reading it as winners, losers, undecided and rejected.

It is append-only JSON Lines, with one writer at a time, and each row is on disk before the next run starts.
"""

import codecs
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from pawlbot.bench.identity import digest
from pawlbot.config.folders import cache_folder, data_folder
from pawlbot.errors import PawlError
from pawlbot.git.repository import Repository
from pawlbot.results.common import to_json
from pawlbot.results.explore import LedgerRow, LedgerView
from pawlbot.results.loading import parse

VERSION = 1
MAX_LEDGER_BYTES = 256 * 2**20
_ROW_START = b'{"version": '


@dataclass
class Ledger:
    """The rows so far. Without a file they live only in memory, as in a simulation."""

    rows: list[LedgerRow]
    file: BinaryIO | None = None

    def append(self, row: LedgerRow) -> None:
        if self.file:
            self.file.write(to_json(row).encode() + b"\n")
            self.file.flush()
            os.fsync(self.file.fileno())
        self.rows.append(row)


def read_ledger(path: Path) -> list[LedgerRow]:
    with path.open("rb") as file:
        return _read(file, path)[0]


@contextmanager
def open_ledger(path: Path) -> Iterator[Ledger]:
    """Lock the ledger and read it. Only a torn last line is ever cut, and only once the rest has been found sound."""
    import fcntl

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        try:
            # Locking the file itself covers every name that it has, and leaves nothing beside it.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise PawlError(f"Another Pawl is writing to {path}. Wait for it, or choose another `--ledger`.") from error
        file.seek(0)
        rows, sound = _read(file, path)
        if len(sound) < file.tell():
            file.truncate(len(sound))
        if rows and not sound.endswith(b"\n"):
            file.write(b"\n")
        yield Ledger(rows, file)


def _read(file: BinaryIO, path: Path) -> tuple[list[LedgerRow], bytes]:
    """The rows, and the file's content without a torn last line."""
    if os.fstat(file.fileno()).st_size > MAX_LEDGER_BYTES:
        raise PawlError(f"{path} is over the limit of {MAX_LEDGER_BYTES >> 20} MB. Start another with `--ledger`.")
    content = file.read()
    earlier, _, last = content.replace(b"\r", b"\n").rpartition(b"\n")
    # With no row before it, only what starts like a row is taken for one: the file may be something else of the user's.
    if last and _is_torn(last) and (earlier.strip() or _ROW_START.startswith(last[: len(_ROW_START)])):
        content = content[: -len(last)]
    lines = enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), start=1)
    return [_parse_row(line, f"Line {number} of {path}") for number, line in lines if line.strip()], content


def _is_torn(last_line: bytes) -> bool:
    try:
        json.loads(last_line)
    except (ValueError, RecursionError):
        return True
    return False


def _parse_row(line: bytes, source: str) -> LedgerRow:
    try:
        row = parse(LedgerRow, line, source)
        complete = all(row.objective in sample for sample in (*row.samples, *row.stack_samples))
        if not complete or len(row.samples) != len(row.stack_samples):
            raise PawlError(f"{source} is not valid: its samples are incomplete.")
    except PawlError as error:
        version = re.search(rb'"version" *: *(\d{1,9})', line)
        if version and int(version[1]) > VERSION:
            message = f"{source} has version {int(version[1])}, and this Pawl reads version {VERSION}. Upgrade Pawl."
            raise PawlError(message) from error
        raise PawlError(f"{error} Nothing was changed: repair the ledger, or choose another `--ledger`.") from error
    return row


def ledger_path(chosen: Path | None, repository: Repository, name: str) -> Path:
    """By default a round's ledger is outside the repository, and the same for every command in it."""
    folder = data_folder() / "ledgers" / digest(repository.git_dir.resolve())
    return (chosen or folder / f"{quote(name, safe='')[:100]}.jsonl").resolve()


def rescue_cached_ledgers() -> None:
    """Copy the ledgers that earlier releases kept in the cache, where they could be deleted, to the data folder."""
    for cached in cache_folder().glob("ledgers/*/*.jsonl"):
        kept = data_folder() / cached.relative_to(cache_folder())
        if not kept.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            # Half a copy would pass for a ledger with a torn last line.
            partial = kept.with_suffix(f".{os.getpid()}")
            shutil.copy(cached, partial)
            partial.replace(kept)


def view_ledger(path: Path) -> LedgerView:
    """The latest verdict on each variant of each round and side."""
    rows = read_ledger(path)
    latest = {(row.round, row.side, row.name): row for row in filter(_judges_a_variant, rows)}
    return LedgerView(
        verdict="pass",
        path=str(path),
        rows=len(rows),
        winners=tuple(row for row in latest.values() if row.outcome == "keep"),
        losers=tuple(row for row in latest.values() if row.outcome == "revert"),
        undecided=tuple(row for row in latest.values() if row.outcome == "inconclusive"),
        rejected=tuple(row for row in latest.values() if row.outcome in ("failed", "skipped")),
        confirmed=_confirmed(rows),
    )


def _judges_a_variant(row: LedgerRow) -> bool:
    if row.stage == "screen":
        return row.source != "combination"  # it becomes a variant only if it leads
    return row.outcome is not None and row.stage in ("propose", "trial", "limit", "undo")


def _confirmed(rows: list[LedgerRow]) -> tuple[LedgerRow, ...]:
    latest: dict[tuple[str, str], LedgerRow] = {}
    for row in rows:
        if row.cause == "pair":
            continue
        if row.stage in ("confirm", "holdout") and row.outcome != "keep":
            latest.pop((row.round, row.side), None)
        elif row.stage == "confirm":
            latest[row.round, row.side] = row
    return tuple(latest.values())
