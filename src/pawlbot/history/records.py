"""A record as a file: its name, its bytes and its signature, and what makes it valid."""

import hashlib
import hmac
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pawlbot.errors import PawlError
from pawlbot.git.process import is_commit_id
from pawlbot.results.common import to_json
from pawlbot.results.history import HistoryRecord
from pawlbot.results.loading import parse

FOLDER = "records"
VERSION = 1
MAX_RECORD_BYTES = 2**20
_RECORDS_A_FOLDER = 100  # each commit stores its folder's listing anew
_LAST_TIME = 2**35  # far off, and still a date that can be shown

Signer = Callable[[bytes], str]  # from a record's bytes to its signature


class NewerHistoryError(PawlError):
    """Nothing can be said of a history that this Pawl reads only in part."""


def files_of(records: Iterable[HistoryRecord], sign: Signer | None = None) -> dict[str, bytes]:
    """Each record's path and content. The content gives the name, so writing one twice is harmless."""
    files = {}
    for record in records:
        fields = {key: value for key, value in json.loads(to_json(record)).items() if value not in (None, "", [], {})}
        body = _canonical(fields)
        if len(body) > MAX_RECORD_BYTES:
            raise PawlError(
                f"A record of `{record.benchmark}` is over {MAX_RECORD_BYTES >> 20} MB. Judge fewer metrics."
            )
        name = f"{record.sequence:07}-{hashlib.sha256(body).hexdigest()[:12]}.json"
        content = _canonical(fields | {"signature": sign(body)}) if sign else body
        files[f"{FOLDER}/{record.sequence // _RECORDS_A_FOLDER:05}/{name}"] = content + b"\n"
    return files


def read_record(content: bytes, sign: Signer | None = None) -> HistoryRecord:
    """Raises `PawlError` if it is damaged or, given `sign`, if it lacks that signature."""
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise PawlError("It is not JSON.") from error
    if not isinstance(fields, dict):
        raise PawlError("It is not a record.")
    signature = str(fields.pop("signature", ""))
    if sign and not (signature.isascii() and hmac.compare_digest(signature, sign(_canonical(fields)))):
        raise PawlError("It does not have the bot's signature.")
    if isinstance(version := fields.get("version"), int) and version > VERSION:
        raise NewerHistoryError(
            f"The history has a record of version {version}, and this Pawl reads version {VERSION}. Upgrade Pawl."
        )
    record = parse(HistoryRecord, json.dumps(fields), "It")
    if fault := fault_in(record):
        raise PawlError(fault)
    return record


def commits_in(record: HistoryRecord) -> set[str]:
    """Every commit that the record names."""
    marks = (mark.commit for mark in (record.against, record.mark) if mark)
    return {
        record.head,
        *marks,
        *(commit for each in record.opened for commit in (each.base, each.head, *each.culprits)),
    }


def fault_in(record: HistoryRecord) -> str | None:
    """What makes no sense in a record of the right shape, if anything."""
    ratios = [record.ratios, *(mark.ratios for mark in (record.against, record.mark) if mark)]
    sound = {
        "names a commit by other than its full id": all(map(is_commit_id, commits_in(record))),
        "has a ratio that is not above zero": all(ratio > 0 for each in ratios for ratio in each.values()),
        "has an impossible time or sequence number": all(0 <= each < _LAST_TIME for each in _counts(record)),
        "has another benchmark's regression": all(each.key == record.key for each in record.opened),
        "lacks its mark": bool(record.mark) or record.event not in ("started", "replaced", "accepted"),
        "has impossible noise": not record.lesson or all(min(each) >= 0 for each in record.lesson.noise.values()),
    }
    return next((f"It {fault}." for fault, holds in sound.items() if not holds), None)


def _counts(record: HistoryRecord) -> Iterator[int]:
    yield from (record.sequence, record.time)
    yield from (regression.since for regression in record.opened)


def _canonical(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()
