"""Comparing a review with the one before it."""

import hashlib
from collections.abc import Collection, Sequence

from pawlbot.git.patch import fingerprint
from pawlbot.results.common import rule_of
from pawlbot.results.review import Memory, Remembered, ReviewFinding, ReviewProgress, ReviewVisit
from pawlbot.review.context import Review

MOST_REMEMBERED = 40
_LONGEST_SUBJECT = 60


def remember(review: Review, findings: Sequence[ReviewFinding]) -> Memory:
    """What the next review compares with. A repeat of the same commits and description is not a new visit."""
    description = (review.request.description or "").encode(errors="backslashreplace")
    visit = ReviewVisit(
        base=review.change.comparison.base,
        head=review.change.comparison.head,
        description=hashlib.sha256(description).hexdigest()[:12],
        fingerprint=fingerprint(review.patches),
        findings=tuple(
            Remembered(key=f.key, subject=f.subject[-_LONGEST_SUBJECT:]) for f in findings[:MOST_REMEMBERED]
        ),
        complete=len(findings) <= MOST_REMEMBERED,
    )
    if (memory := review.request.memory) is None:
        return Memory(latest=visit)
    last = memory.latest
    is_repeat = (last.base, last.head, last.description) == (visit.base, visit.head, visit.description)
    return Memory(latest=visit, earlier=memory.earlier if is_repeat else last)


def progress(memory: Memory, findings: Sequence[ReviewFinding], checked: Collection[str]) -> ReviewProgress | None:
    earlier, latest = memory.earlier, memory.latest
    if earlier is None:
        return None
    known = {entry.key for entry in earlier.findings}
    present = dict.fromkeys(found.key for found in findings)
    return ReviewProgress(
        since=earlier.head,
        same_change=earlier.head != latest.head and earlier.fingerprint == latest.fingerprint,
        # A finding is not fixed merely because its rule did not run this time.
        fixed=tuple(e for e in earlier.findings if e.key not in present and rule_of(e.key) in checked),
        holding=tuple(filter(known.__contains__, present)),
        new=tuple(key for key in present if key not in known and earlier.complete),
    )
