"""All the debt in one commit, or in some of its files."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from pawlbot.code.change import Change
from pawlbot.code.facts import Facts
from pawlbot.code.language import languages
from pawlbot.code.revision import Revision
from pawlbot.config.rules import Level
from pawlbot.gate.baseline.file import Baseline, Place, place_of
from pawlbot.gate.baseline.following import follow
from pawlbot.gate.rule import active_rules, rule_for
from pawlbot.gate.settings import is_enforced, is_worse, level_at_line
from pawlbot.gate.unmeasured import refuse_newer_syntax, skipped_files
from pawlbot.results.gate import Debt, GateFinding


class Measured:
    def __init__(self, change: Change, revision: Revision, paths: Collection[str] | None = None) -> None:
        self.change = change
        self.revision = revision
        if paths is None:
            revision.prepare_scan([path for path in revision.source_paths if is_enforced(change, path)])
        change.find_all_machine_written()
        self.files = checked_files(change, revision, revision.tree if paths is None else paths)
        refuse_newer_syntax(change, revision, self.files)
        self.skipped = list(skipped_files(change, self.files))
        # For a metric and a path: the other files that the same fault puts in debt. Rules that span files fill it.
        self.involved: dict[tuple[str, str], Collection[str]] = {}
        rules = active_rules(change.config) if self.files else ()
        found = (debt for rule, _ in rules for debt in rule.debt(self) if debt.path in self.files)
        self.debt = [debt for debt in found if self.level(debt) != "off"]

    def level(self, debt: Debt) -> Level:
        return level_at_line(self.change.config, debt.metric, debt.path, self.files[debt.path], debt.line)

    def covers(self, place: Place, entry: int | None, value: int) -> bool:
        """Whether a value is within an entry and its allowance."""
        return entry is not None and not is_worse(place.metric, value, self.ceiling(place, entry))

    def ceiling(self, place: Place, entry: int) -> int:
        return rule_for(place.metric).ceiling(self.change.config, place, entry)

    def was_unread(self, path: str) -> bool:
        """Whether format 1 may have left a file out. Of those with a test's name, it had only some."""
        return not any(language.was_always_read(path) for language in languages()) or self.change.is_shipped(path)

    def as_baseline(self) -> Baseline:
        return {place_of(debt): debt.value for debt in self.debt}

    def within_record_before(self, since: Change, findings: list[GateFinding]) -> list[GateFinding]:
        """The findings whose debt was no higher than its record at `since.base`."""
        if not findings:
            return []
        paths = {found.path for found in findings} | since.facts.base.keys()
        then = follow(Measured(since, since.base, paths).as_baseline(), since, self.debt).baseline
        return [one for one in findings if then.get(place_of(one), 0) <= (one.base or 0)]


def checked_files(change: Change, revision: Revision, paths: Collection[str]) -> dict[str, Facts]:
    return revision.facts(path for path in revision.languages_of(paths) if is_enforced(change, path))


def counted_debt(occurrences: Iterable[tuple[Place, int]], limit: int | None = None) -> Iterator[Debt]:
    """From places and their lines: how often each place occurs, at its first line."""
    lines = defaultdict(list)
    for place, line in occurrences:
        lines[place].append(line)
    for (metric, path, unit), found in lines.items():
        yield Debt(metric=metric, path=path, unit=unit, value=len(found), line=found[0], limit=limit)
