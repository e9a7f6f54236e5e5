"""What a rule of the gate is, which rules are on, and how a rule makes a finding."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, TypedDict, Unpack

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE
from pawlbot.code.language import shown_name
from pawlbot.config.model import Config
from pawlbot.config.rules import GATE_REGISTRY, RuleCheck
from pawlbot.gate.settings import level_of
from pawlbot.results.common import finding_key
from pawlbot.results.gate import Debt, GateFinding, Status

if TYPE_CHECKING:
    from pawlbot.gate.baseline.file import Baseline, Place
    from pawlbot.gate.baseline.measured import Measured


class GateRule(RuleCheck[Change, GateFinding | Debt], ABC):
    """A rule's module has one instance, `RULE`, and a line in `config/rules.py`. Only two methods are required."""

    judges_policy = False  # it runs first, and waiving it lets the change's own configuration apply
    excused_by_revert = True
    spans_files = False  # one fault puts several files in debt: see `Measured.involved`
    on_names = False  # its entries may be names that are no units, such as variables
    new_debt = ""  # `baseline check`'s message for new debt, with `{unit}` and `{value}`; empty shows just the value

    @abstractmethod
    def findings(self, change: Change, /) -> Iterable[GateFinding | Debt]:
        """What the change did, and any debt that was seen in the changed files."""

    @abstractmethod
    def debt(self, tree: "Measured") -> Iterable[Debt]:
        """What the baseline file records of `tree.files`."""

    def checked(self, config: Config, names: Iterable[str]) -> Iterable[str]:
        """The metrics that the report counts, given the rule's names."""
        return names

    def subject(self, found: GateFinding) -> str:
        """What stays the same about a finding when the head is compared with another commit."""
        return found.key

    def free_amount(self, debt: Debt) -> int:
        """The part of a value that is not debt."""
        return debt.limit or 0

    def action(self, metric: str) -> str:
        return "Fix it, or record it with `pawl baseline update --raise`."

    def ceiling(self, config: Config, place: "Place", entry: int) -> int:
        """The worst value that an entry covers. Growth up to it is a note, and does not raise the entry."""
        return entry

    def newly_counted(self, tree: "Measured", debt: list[Debt]) -> Iterable["Place"]:
        """Where a baseline file of format 1 may hold too little, because the rule found less then."""
        return ()

    def tolerated(self, tree: "Measured", debt: list[Debt], recorded: "Baseline") -> Iterable["Place"]:
        """Where this rule's debt may be over its record with only a note."""
        return ()

    def let_through(self, tree: "Measured", since: Change, blocking: list[GateFinding]) -> Iterable[GateFinding]:
        """Of these findings against the baseline, those that the gate passed in the commits `since` it was written."""
        return ()


@cache
def rule_for(metric: str) -> GateRule:
    rule: GateRule = next(entry for entry in GATE_REGISTRY if _family(metric) in entry.names).load()
    return rule


def active_rules(config: Config) -> Iterator[tuple[GateRule, list[str]]]:
    """Each rule that is not wholly off, with its names that are on."""
    tables = (config.rules, *(override.rules for override in config.gate.overrides))
    on_in_part = {_family(name) for rules in tables for name, level in rules.items() if level != "off"}
    for entry in GATE_REGISTRY:
        if names := [name for name in entry.names if name in on_in_part or level_of(config, name) != "off"]:
            yield rule_for(names[0]), names


def _family(metric: str) -> str:
    """`ruff`, for `ruff:F401`."""
    return metric.partition(":")[0]


class FindingDetails(TypedDict, total=False):
    status: Status
    line: int | None
    base: int | None
    head: int | None
    limit: int | None
    blocking: bool
    suppressed: bool
    problem: str
    remark: str
    action: str
    origin: str | None


_DEFAULTS = FindingDetails(status="new", line=None, base=None, head=None, limit=None, blocking=False)


def finding(
    metric: str, path: str, entry: str = MODULE, *, identity: str = "", **details: Unpack[FindingDetails]
) -> GateFinding:
    """A finding about the unit that the baseline calls `entry`. Its key comes from that place, or from `identity`."""
    key, unit = finding_key(metric, identity or (path, entry)), shown_name(path, entry)
    return GateFinding(key=key, metric=metric, path=path, unit=unit, entry=entry, **(_DEFAULTS | details))
