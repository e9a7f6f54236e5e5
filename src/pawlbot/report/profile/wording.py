"""What a profile says, in sentences and table cells."""

import re
from collections.abc import Iterator
from math import floor, log10

from pawlbot.report.document import Code, Line, Span, counted, joined, location, spans
from pawlbot.report.escaping import clipped
from pawlbot.report.measurements import number, percent, percent_range, quantity
from pawlbot.results.profile import ProfileDiff, ProfileRow, ProfileTable, Source

TITLES: dict[Source, str] = {"gpu": "GPU", "operators": "Host operators", "stacks": "Folded stacks", "python": "Python"}
_LONGEST_NAME = 100
_SAME_CALLS = 0.01
_SAME_SPEED = 0.03
_WHOLE = 0.995


def cause(diff: ProfileDiff) -> ProfileRow | None:
    return next((row for row in diff.rows if row.blamed), None)


def headline(diff: ProfileDiff) -> Line:
    if row := cause(diff):
        return "Profile: ", *_subject(row), " stands out"
    return "Profile of one trace a side" if diff.pairs == 1 else "Profile: nothing stands out"


def summary(diff: ProfileDiff, commit: str | None = None) -> Line:
    """The cause, or why none is named. With the head's `commit`, places in the code can become links."""
    row = cause(diff)
    if row is None:
        return _no_cause(diff)
    return *_finding(diff, row), *_reason_for_waiting(diff, row), *_code_behind(row, commit)


def amount(table: ProfileTable, value: float, like: float = 0) -> str:
    """In the unit that suits `like`, or else the table's largest change, so that a column reads alike."""
    like = like or max((abs(row.added) for row in table.rows), default=0) or table.base
    value = (round(value, 2 - floor(log10(like))) if like > 0 else value) or 0
    text = quantity(value, "s", like=like) if table.unit == "seconds" else number(value)
    return re.sub(r"(\.\d*[1-9])0+\b|\.0+\b", r"\1", text)


def signed_amount(table: ProfileTable, value: float) -> str:
    text = amount(table, value)
    return f"+{text}" if value > 0 and text.partition(" ")[0] != "0" else text


def both_sides(table: ProfileTable, base: float, head: float) -> str:
    """Such as `4.1 → 5.3 ms a step`."""
    before, after = (amount(table, value, max(abs(base), abs(head))) for value in (base, head))
    unit = "" if table.unit == "seconds" else " samples"
    return f"{before.partition(' ')[0]} → {after}{unit} a {table.per}"


def interval(table: ProfileTable, row: ProfileRow) -> str:
    """As a share of the base, or in time for a row that the base lacks."""
    if row.interval or not row.added_interval:
        return percent_range(row.interval)
    return " to ".join(signed_amount(table, end) for end in row.added_interval)


def calls(row: ProfileRow) -> str:
    if not row.calls:
        return "–"
    before, after = (f"{count:,.0f}" if count >= 10 else f"{count:.2g}" for count in row.calls)
    return before if before == after else f"{before} → {after}"


def row_label(row: ProfileRow, commit: str | None) -> tuple[Span, ...]:
    """The row's name, what it stands in for, and its place if the change edits that."""
    parts: list[Line] = [_name(row)]
    if row.kind in ("copy", "communication", "synchronisation"):
        parts.append(f"({row.kind})")
    if row.formerly:
        parts.append(_lineage(row))
    if row.place and row.place.edited:
        where = location(row.place.path, row.place.line, commit)
        parts.append(("under an edit at " if row.edited_caller else "edited at ", where))
    elif row.file:
        parts.append(("in ", Code("/".join(row.file.split("/")[-2:]))))
    return joined(parts, " ")


def total(table: ProfileTable) -> str:
    change = f" ({percent(table.head / table.base - 1)})" if table.base else ""
    return f"{TITLES[table.source]}: {both_sides(table, table.base, table.head)}{change}"


def method(diff: ProfileDiff) -> str:
    if diff.pairs == 1:
        return "Intervals need two pairs or more"
    return f"{counted(diff.pairs, 'profiled pair')}, with 95% intervals that hold for all rows together"


def _no_cause(diff: ProfileDiff) -> Line:
    if diff.pairs == 1:
        warning = "One trace a side gives no interval, so nothing is blamed."
        most = next((row for row in diff.rows if row.added > 0), None)
        return (warning, " ", *_finding(diff, most), *_reason_for_waiting(diff, most)) if most else warning
    if diff.common_change:
        return f"Nothing stands out: most of the profile is slower alike, by about {diff.common_change:.0%}."
    return f"Nothing stands out in {counted(diff.pairs, 'profiled pair')}, so nothing is blamed."


def _finding(table: ProfileTable, row: ProfileRow) -> tuple[Span, ...]:
    spread = f" ({interval(table, row)})" if row.added_interval else ""
    numbers = f": {both_sides(table, row.base, row.head)}{spread}{_how(row)}."
    library = (" Most of it is in its calls of ", _code(row.library_call), ".") if row.library_call else ()
    return *_opening(table, row), *_subject(row), *((" ", *_lineage(row)) if row.formerly else ()), numbers, *library


def _opening(table: ProfileTable, row: ProfileRow) -> tuple[Span, ...]:
    """Where other rows got faster, one row may add more than the whole did."""
    added = table.head - table.base
    if added <= 0 or row.added <= 0:
        return ("The total did not rise, but more time is in ",)
    return (f"{'All' if row.added >= _WHOLE * added else f'{row.added / added:.0%}'} of the added time is in ",)


def _subject(row: ProfileRow) -> tuple[Span, ...]:
    if row.kind == "idle":
        return ("the GPU's idle time",)
    return ("lost overlap between kernels",) if row.kind == "overlap" else (_name(row),)


def _name(row: ProfileRow) -> Span:
    return row.name if row.kind in ("idle", "overlap") else _code(row.name)


def _code(name: str) -> Code:
    return Code(clipped(name, _LONGEST_NAME))


def _lineage(row: ProfileRow) -> tuple[Span, ...]:
    partners = ("with ", *_some_of(row.alongside), ", ") if row.alongside else ()
    return "(", *partners, "in place of ", *_some_of(row.formerly), ")"


def _some_of(names: tuple[str, ...]) -> tuple[Span, ...]:
    return *joined(map(_code, names[:2]), ", "), " and others" if names[2:] else ""


def _how(row: ProfileRow) -> str:
    """Whether there are more calls or slower ones."""
    noun = {"kernel": "launches", "communication": "launches", "copy": "copies"}.get(row.kind, "calls")
    if not row.calls:
        is_unclear = row.kind == "function" and row.base > 0
        return ", from more calls or slower ones, which samples can't tell apart" if is_unclear else ""
    before, after = row.calls
    if not before:
        return ", and it is new"
    if abs(after / before - 1) <= _SAME_CALLS:
        return f", with the same number of {noun}"
    if not (after and row.base > 0):
        return f", with {calls(row)} {noun}"
    counts = f", with {'more' if after > before else 'fewer'} {noun} ({calls(row)})"
    return counts + _each_call(row, after / before)


def _each_call(row: ProfileRow, more_calls: float) -> str:
    each = row.head / row.base / more_calls - 1
    if abs(each) <= _SAME_SPEED:
        return ", each as fast as before"
    if row.interval and row.interval[0] <= more_calls - 1 <= row.interval[1]:  # the difference may be noise
        return ""
    return f", each taking {abs(each):,.0%} {'more' if each > 0 else 'less'} time"


def _reason_for_waiting(diff: ProfileDiff, row: ProfileRow) -> Iterator[Span]:
    if row.kind != "idle":
        return
    yield " It waits for the host."
    for wait in diff.rows:
        if wait.kind == "synchronisation" and wait.calls and wait.calls[1] > wait.calls[0] * (1 + _SAME_CALLS):
            yield from (" Calls of ", _code(wait.name), f" rose: {calls(wait)}.")
            break
    hosts = ((table, host) for table in diff.others for host in table.rows if host.blamed)
    if found := max(hosts, key=lambda each: bool(each[1].place), default=None):
        table, host = found
        yield from (" There, ", _code(host.name), f" takes {both_sides(table, host.base, host.head)}.")


def _code_behind(row: ProfileRow, commit: str | None) -> tuple[Span, ...]:
    if not (row.place and row.place.edited):
        return ()
    opening: Line = " This change edits it, at "
    if row.edited_caller:
        opening = (" This change edits its caller ", _code(row.edited_caller), ", at ")
    return *spans(opening), location(row.place.path, row.place.line, commit), "."
