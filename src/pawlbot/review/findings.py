"""Making findings, and applying the configured levels and the waivers to them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.config.rules import ADVISORY_RULES, REVIEW_RULES, Level
from pawlbot.results.common import finding_key
from pawlbot.results.review import FoundIn, ReviewFinding

_ORDER = ("unparsable", *REVIEW_RULES)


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
    settled: dict[str, ReviewFinding] = {}
    for found in sorted(findings, key=lambda found: not found.blocking):
        level = levels.get(found.rule)
        blocking = level != "note" and (found.blocking or (level == "block" and found.rule in ADVISORY_RULES))
        is_waived = found.key in waived or (found.waived and level != "note")
        if level != "off":
            settled.setdefault(found.key, replace(found, blocking=blocking and not is_waived, waived=is_waived))
    return tuple(sorted(settled.values(), key=lambda f: (not f.blocking, f.waived, _ORDER.index(f.rule))))
