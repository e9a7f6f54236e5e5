"""Keeping raw traces with the logs, which a job uploads, and like them without secrets."""

import filecmp
import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from pawlbot.bench.pairs import RunPair
from pawlbot.profiles.reading import is_gzipped
from pawlbot.runner import storage
from pawlbot.runner.redaction import StreamRedactor, known_secrets

MOST_KEPT_BYTES = 200 * 2**20  # of one benchmark's traces, unpacked
_CHUNK_BYTES = 2**20
_SQLITE = b"SQLite format 3\0"
_BARE_STARS = re.compile(rb'(?<!\\)(": ?)\*\*\*')  # where a number was taken for a secret, and JSON needs a value


class _TooLarge(Exception):
    pass


class TraceKeeper:
    """Keeps whole pairs, as `base/1`, `head/1` and so on, until there is no more room."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.pairs = 0
        self.withheld = False  # a file was left out, as it held a secret or could not be searched for one
        self.folder = folder
        self._secrets = known_secrets(env)
        self._room = MOST_KEPT_BYTES
        for side in RunPair._fields:  # of an earlier command with the same `--logs`
            storage.remove(folder / side)

    def keep(self, traces: RunPair[Path]) -> None:
        """The originals are deleted."""
        targets = [self.folder / side / str(self.pairs + 1) for side in traces._fields]
        try:
            for source, target in zip(traces, targets, strict=True):
                for file in source.rglob("*"):
                    if file.is_file() and not file.is_symlink():
                        self._copy(file, target / file.relative_to(source))
            self.pairs += 1
        except (_TooLarge, OSError, EOFError, zlib.error):
            for target in targets:
                storage.remove(target)
        finally:
            for source in traces:
                storage.remove(source)

    def _copy(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        is_packed = is_gzipped(source)
        with gzip.open(source) if is_packed else source.open("rb") as file:
            start = file.read(4096)
        is_text = b"\0" not in start
        if not is_text and not start.startswith(_SQLITE):  # it may be compressed
            self.withheld = True
            return
        with gzip.open(target, "wb", compresslevel=1) if is_packed else target.open("wb") as copy:
            for cleaned in self._cleaned(source, is_packed=is_packed):
                copy.write(_BARE_STARS.sub(rb'\1"***"', cleaned) if is_text else cleaned)
        if not is_text and not filecmp.cmp(source, target, shallow=False):  # a database can't have a value cut out
            self.withheld = True
            target.unlink()

    def _cleaned(self, source: Path, *, is_packed: bool) -> Iterator[bytes]:
        redactor = StreamRedactor(self._secrets)
        with gzip.open(source) if is_packed else source.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                self._room -= len(chunk)
                if self._room < 0:
                    raise _TooLarge
                yield redactor.feed(chunk)
        yield redactor.finish()
