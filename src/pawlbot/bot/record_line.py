"""The record as it is stored: one hidden, signed line at the top of the bot's own comment."""

import hmac
import re
from dataclasses import replace

from pawlbot.bot.record import GATE, PostedCheck, Record, scorecard_of
from pawlbot.errors import PawlError
from pawlbot.results.loading import parse
from pawlbot.results.packing import packed, unpacked

VERSION = 2  # adds scorecards and statuses. A record with neither is written as version 1, for jobs under way
MARKER = "<!-- pawl:record "
_LINE = re.compile(rf"{MARKER}v(\d{{1,4}}) ([0-9a-f]+) ([A-Za-z0-9+/=]+) -->")
_MAX_JSON_BYTES = 1 << 20


class NewerRecordError(PawlError):
    """A later Pawl wrote this record, so this one must not act on it or overwrite it."""


def encode(record: Record, key: bytes, place: str) -> str:
    """The record as one hidden line, signed for `place`, which names the pull request."""
    payload, checks = packed(record), record.open_checks
    is_new = record.scorecards or any(check.is_status for check in (*checks.pending, *checks.finished))
    return f"{MARKER}v{VERSION if is_new else 1} {signature(key, place, payload)} {payload} -->"


def decode(body: str, key: bytes, place: str) -> Record | None:
    """The record that a comment starts with. None if it is damaged, edited or copied from elsewhere."""
    found = _LINE.match(body)
    if not found or not hmac.compare_digest(found[2], signature(key, place, found[3])):
        return None
    if int(found[1]) > VERSION:
        raise NewerRecordError(
            f"A newer Pawl wrote its record here (version {found[1]}; this Pawl reads {VERSION}). Upgrade Pawl."
        )
    try:
        record = parse(Record, unpacked(found[3], _MAX_JSON_BYTES, "The record"), "The record")
    except PawlError:
        return None
    return _from_first_release(record)


def _from_first_release(record: Record) -> Record:
    """It kept one verdict for the whole of the latest result, and did not note the check run that it had posted."""
    if not record.scorecards:
        record = replace(record, scorecards=tuple(scorecard_of(run, {}) for run in record.results.values()))
    if record.judged and not record.judged.title and not record.open_checks.finished:
        gate = PostedCheck(id=0, commit=record.judged.head, number=0, kind=GATE, series="", content="", pending=False)
        record = replace(record, open_checks=replace(record.open_checks, finished=(gate,)))
    return record


def signature(key: bytes, place: str, payload: str) -> str:
    return hmac.new(key, f"{place} {payload}".encode(), "sha256").hexdigest()[:32]
