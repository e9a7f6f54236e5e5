"""The report of `pawl history record` and `accept`."""

from pawlbot.history.ratios import loss
from pawlbot.report.document import Block, Bullets, Code, Document, Line, Span, counted, prose, skipped_block
from pawlbot.report.history.wording import figure, regression_blocks, slower_title, unreadable_blocks
from pawlbot.report.profile.comment import profile_blocks
from pawlbot.results.history import Event, HistoryRecord, HistoryResult, Outcome, Regression

_EVENTS: dict[Event, str] = {
    "started": "The mark is set at `{commit}`.",
    "unaffected": "Nothing that it depends on has changed, so it did not run.",
    "replaced": "The mark is now `{commit}`.",
    "removed": "It is no longer defined.",
    "accepted": "Accepted. The mark is `{commit}`.",
    "allowed": "A waived slowdown is allowed from `{commit}`.",
}
_OUTCOMES: dict[Outcome | None, str] = {
    "better": "Better than its mark",
    "same": "Holds its mark",
    "worse": "Worse than its mark",
    "inconclusive": "Could not tell whether it holds its mark",
    "error": "Could not be measured",
}


def document(result: HistoryResult) -> Document:
    told = [record for record in result.records if record.event != "bisected"]
    blocks = [
        *regression_blocks(result.regressions),
        *(block for each in result.regressions for block in _profile(each)),
        *unreadable_blocks(result.unreadable),
        Bullets([(Code(record.benchmark), ": ", *sentence(record)) for record in told]),
        Bullets([(Code(each.name), " did not run: ", *prose(each.reason)) for each in result.skipped])
        if not told
        else skipped_block(result.skipped),
    ]
    return Document(_title(result), blocks, [result.head[:7], counted(result.runs, "run")])


def sentence(record: HistoryRecord) -> tuple[Span, ...]:
    """What a record says."""
    note = (" ", *prose(record.note)) if record.note else ()
    if record.event != "checked":
        commit = record.mark.commit if record.mark else record.head
        return *prose(_EVENTS[record.event].format(commit=commit[:7])), *note
    return *_finding(record), *note


def _finding(record: HistoryRecord) -> list[Span]:
    words: list[Span] = [_OUTCOMES[record.outcome]]
    telling = [each for each in record.metrics if each.verdict != "same"] or [m for m in record.metrics if not m.guard]
    if telling:
        words += [": ", *figure(max(telling, key=lambda each: loss(each, each.change)))]
    words.append(".")
    if record.closed:
        words.append(f" That closes {counted(len(record.closed), 'regression')}.")
    if record.mark and record.mark.commit == record.head:
        words += [" The mark moves to ", Code(record.head[:7]), "."]
    elif record.mark:
        words.append(" What got better is now held to that.")
    return words


def _profile(regression: Regression) -> list[Block]:
    if not (regression.profile and regression.culprits):
        return []
    return profile_blocks(regression.profile, regression.culprits[0], label=(Code(regression.benchmark), ": "))


def _title(result: HistoryResult) -> Line:
    events = {record.event for record in result.records}
    if events == {"accepted"}:
        return Code(result.records[0].benchmark), " is accepted"
    if result.regressions:
        return slower_title(result.regressions)
    if result.verdict == "error":
        return "History: cancelled" if result.cancelled else "History: could not check every mark"
    if result.verdict == "inconclusive":
        return "History: could not tell whether every mark holds"
    return "History: the marks are set" if events == {"started"} else "History: every mark holds"
