"""The key that signs the bot's records, as `pawl setup` makes it for a repository with no server.

It holds the moment at which it was made. A record that GitHub says was last changed before then may be unsigned, so
getting a key loses nothing, and nothing that is written afterwards can pass for such a record.
"""

import re
import secrets

RECORD_KEY = "PAWL_RECORD_KEY"
_DATED = re.compile(rb"pawl-since-(\d{1,12})-")


def dated_key(now: float) -> str:
    return f"pawl-since-{int(now)}-{secrets.token_hex()}"


def unsigned_until(key: bytes) -> float:
    """0 for any other key, under which no unsigned record counts."""
    found = _DATED.match(key)
    return float(found[1]) if found else 0
