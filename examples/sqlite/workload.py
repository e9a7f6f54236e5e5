"""Write rows to SQLite in small transactions, read them back, and report the rate. Pragmas come as flags."""

import argparse
import json
import os
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=1000)
parser.add_argument("--rows-per-commit", type=int, default=1)
parser.add_argument("--journal-mode", default="delete", choices=["delete", "truncate", "wal", "memory"])
parser.add_argument("--cache-size", type=int, default=-2000)
options = parser.parse_args()

rng = random.Random(os.environ.get("PAWL_SEED"))
rows = [(rng.randrange(100), rng.randbytes(200)) for _ in range(options.rows)]

with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(Path(folder, "events.db"))) as database:
    database.execute("PRAGMA synchronous = off")  # a scratch database, which need not survive a power cut
    database.execute(f"PRAGMA journal_mode = {options.journal_mode}")
    database.execute(f"PRAGMA cache_size = {options.cache_size}")
    database.execute("CREATE TABLE events (account INTEGER, payload BLOB)")
    database.execute("CREATE INDEX by_account ON events (account)")

    started = time.perf_counter()
    for first in range(0, len(rows), options.rows_per_commit):
        with database:
            database.executemany("INSERT INTO events VALUES (?, ?)", rows[first : first + options.rows_per_commit])
    stored = sum(count for (count,) in database.execute("SELECT count(*) FROM events GROUP BY account"))
    seconds = time.perf_counter() - started

result = json.dumps({"rows_per_s": stored / seconds, "rows_stored": stored})
if "PAWL_OUT" in os.environ:
    Path(os.environ["PAWL_OUT"]).write_text(result)
else:
    print(result)
