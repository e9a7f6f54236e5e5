"""A bounded cache of bytes in SQLite. Its errors are ignored, and Pawl measures again."""

import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

MAX_CACHE_BYTES = 512 * 2**20  # a whole tree takes about 50 MB for each million lines
_WAIT_SECONDS = 5
_KEYS_PER_QUERY = 500
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


class Cache:
    def __init__(self, folder: Path, limit: int = MAX_CACHE_BYTES) -> None:
        self.file = folder / "facts" / "cache.sqlite3"
        self.limit = limit

    def read(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = {}

        def select(database: sqlite3.Connection) -> None:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                batch = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, value, checksum FROM entries WHERE key IN ({','.join('?' * len(batch))})"
                for key, value, checksum in database.execute(query, batch):
                    if isinstance(value, bytes) and checksum == _checksum(str(key), value):
                        found[key] = value

        self._attempt(select)
        return found

    def write(self, values: Mapping[str, bytes]) -> None:
        def insert(database: sqlite3.Connection) -> None:
            rows = [(key, value, _checksum(key, value)) for key, value in values.items()]
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            while _bytes_in_use(database) > self.limit and _drop_oldest_quarter(database):
                pass

        self._attempt(insert)

    def _attempt(self, work: Callable[[sqlite3.Connection], None]) -> None:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=_WAIT_SECONDS)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # the checksums catch what a crash leaves
                database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT UNIQUE, value BLOB, checksum INT)")
                work(database)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            if getattr(error, "sqlite_errorcode", None) not in _BUSY:
                with suppress(OSError):
                    self.file.unlink()


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _drop_oldest_quarter(database: sqlite3.Connection) -> int:
    oldest = "SELECT rowid FROM entries ORDER BY rowid LIMIT (SELECT count(*) / 4 + 1 FROM entries)"
    return database.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount
