"""A description's table rows, restated as sentences: a bare number means what its headings say."""

import re
from collections.abc import Iterator, Sequence

_BEFORE = r"(?i)\b(?:before|base|old|main|master|was)\b"
_AFTER = r"(?i)\b(?:after|head|new|now|this pr)\b"
_LENGTH = r"(?i)(?:# |total )?(?:lines(?: of code)?|loc|line counts?)"
_COMPLEXITY = r"(?i)(?:cyclomatic|cognitive)(?: complexity)?|complexity|cc"
_ADDED = r"(?i)^(?:\+(?: ?lines)?|(?:lines )?added|additions|insertions)$"
_REMOVED = r"(?i)^(?:[-−–](?: ?lines)?|(?:lines )?(?:removed|deleted)|deletions)$"
_NUMBER = r"(\d[\d,]{0,8})(?: \([^()]{0,30}\))?"
_NAME = r"`[^`]{1,200}`|[\w./-]{1,200}"
_FILE = r"`?[\w./-]{1,200}\.[a-z]{1,5}`?"
_OUR_CODE = r"(?i)(?:new )?helpers?|new (?:function|method|class|module)(?:e?s)?"
_STATUSES = {"Removes": r"(?i)deleted|removed", "Adds": r"(?i)new(?: file)?|added|created"}


def restate(headings: Sequence[str], cells: Sequence[str], section: str) -> Iterator[str]:
    """The row as it reads, and then what its columns say. `section` is the heading above the table."""
    headings, cells = _with_sides_joined(list(headings), list(cells))
    is_labelled_value = len(cells) == 2 and not cells[0].endswith((":", "`"))
    yield (": " if is_labelled_value else " ").join(cells)
    for heading, cell in zip(headings[1:], cells[1:], strict=True):
        yield from _measured(cells[0], heading or section, cell)
        if not heading:  # a row for each measure of the name above the table
            yield from _measured(headings[0] if "`" in headings[0] else section, cells[0], cell)
    if re.fullmatch(_OUR_CODE, headings[0]) and re.fullmatch(_NAME, cells[0]):
        yield f"Updates {cells[0]}"
    if re.fullmatch(_FILE, cells[0]):
        yield from _of_file(headings, cells)


def _with_sides_joined(headings: list[str], cells: list[str]) -> tuple[list[str], list[str]]:
    """Columns for before and after become one, of `N → M`, headed by whatever else their headings say."""
    before, after = _column(headings, _BEFORE), _column(headings, _AFTER)
    if not (before and after):
        return headings, cells
    headings[before] = re.sub(_AFTER, "", re.sub(_BEFORE, "", headings[before])).strip(" ()→/")
    if before != after:
        cells[before] = " → ".join(re.sub(rf"^{_NUMBER}$", r"\1", cells[side]) for side in (before, after))
        del headings[after], cells[after]
    return headings, cells


def _column(headings: Sequence[str], pattern: str) -> int | None:
    found = [index for index, heading in enumerate(headings) if re.search(pattern, heading)]
    return found[0] if len(found) == 1 else None


def _measured(subject: str, measure: str, cell: str) -> Iterator[str]:
    if not (re.fullmatch(_NAME, subject) and re.fullmatch(r"[\d,]{1,9}(?: ?→ ?[\d,]{1,9})?", cell)):
        return
    if re.fullmatch(_LENGTH, measure):
        yield f"{subject} {cell} lines" if "→" in cell else f"{subject} ({cell} lines)"
    elif re.fullmatch(_COMPLEXITY, measure):
        yield f"{subject} complexity {cell}" if "→" in cell else f"{subject} complexity of {cell}"


def _of_file(headings: Sequence[str], cells: Sequence[str]) -> Iterator[str]:
    added, removed = _column(headings, _ADDED), _column(headings, _REMOVED)
    if added and removed:
        yield f"{cells[0]} +{cells[added].lstrip('+')}/−{cells[removed].lstrip('-−–')}"
    for verb, status in _STATUSES.items():
        if any(re.fullmatch(status, cell) for cell in cells[1:2]):
            yield f"{verb} {cells[0]}"
