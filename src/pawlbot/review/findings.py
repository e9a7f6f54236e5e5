"""Making findings, and applying the configured levels and the waivers to them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple

from pawlbot.config.rules import ADVISORY_RULES, REVIEW_RULES, UNPARSABLE, Level
from pawlbot.results.common import finding_key
from pawlbot.results.review import FoundIn, ReviewFinding

_ORDER = (UNPARSABLE, *REVIEW_RULES)


class Location(NamedTuple):
    path: str | None = None  # none for the description, or the change as a whole
    line: int | None = None
    found_in: FoundIn = "head"


class Wording(NamedTuple):
    problem: str
    impact: str
    action: str


def finding(rule: str, subject: str, place: Location, wording: Wording, *, blocking: bool = False) -> ReviewFinding:
    """Make a finding. Its key depends only on the rule, file and subject, so it survives pushes."""
    key = finding_key(rule, (place.path, subject))
    return ReviewFinding(key=key, rule=rule, subject=subject, blocking=blocking, **place._asdict(), **wording._asdict())


def listed(items: Sequence[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def listed_code(names: Iterable[str], most: int = 5) -> str:
    return listed([f"`{name}`" for name in names], most)


def settle(
    findings: Iterable[ReviewFinding], levels: Mapping[str, Level], waived: Collection[str]
) -> tuple[ReviewFinding, ...]:
    """Apply the levels and waivers, keep one finding for each key, and put the most important first."""
    by_key: dict[str, list[ReviewFinding]] = {}
    for found in sorted(findings, key=lambda found: not found.blocking):
        by_key.setdefault(found.key, []).append(found)
    settled = []
    for found in starmap(_for_all, by_key.values()):
        level = levels.get(found.rule)
        blocking = level != "note" and (found.blocking or (level == "block" and found.rule in ADVISORY_RULES))
        is_waived = found.key in waived or (found.waived and level != "note")
        if level != "off":
            settled.append(replace(found, blocking=blocking and not is_waived, waived=is_waived))
    return tuple(sorted(settled, key=lambda f: (not f.blocking, f.waived, _ORDER.index(f.rule))))


def _for_all(first: ReviewFinding, *others: ReviewFinding) -> ReviewFinding:
    """One finding names every line of its file, or its author would mend one with each push."""
    alike = (other for other in others if other.path and other.found_in == first.found_in)
    lines = sorted({other.line for other in alike if other.line and other.line != first.line})
    where = f"line{'s' if len(lines) > 1 else ''} {listed(list(map(str, lines)))}"
    return replace(first, action=f"{first.action} See also {where}.") if lines else first
