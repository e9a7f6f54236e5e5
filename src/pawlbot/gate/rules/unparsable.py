"""A source file that the change makes unreadable."""

from collections.abc import Iterable, Iterator

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE
from pawlbot.code.language import source_language
from pawlbot.config.model import Config
from pawlbot.config.rules import UNPARSABLE
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.unmeasured import OVER_A_LIMIT, newly_broken
from pawlbot.results.gate import Debt, GateFinding


class UnparsableRule(GateRule):
    excused_by_revert = False

    def findings(self, change: Change, /) -> Iterator[GateFinding]:
        for path, facts in newly_broken(change):
            if facts.problem in ("syntax", "binary") and (language := source_language(path)).parses_fully:
                problem = f"{language.title} cannot parse this file: {facts.detail or 'it holds null bytes'}."
                action = "Fix the syntax. Until then nothing else in the file can be measured."
                yield finding(UNPARSABLE, path, line=facts.problem_line, blocking=True, problem=problem, action=action)

    def debt(self, tree: Measured) -> Iterator[Debt]:
        for path, facts in tree.files.items():
            if facts.problem in ("syntax", *OVER_A_LIMIT):
                yield Debt(metric=UNPARSABLE, path=path, unit=MODULE, value=1, line=facts.problem_line)

    def checked(self, config: Config, names: Iterable[str]) -> Iterable[str]:
        return ()


RULE = UnparsableRule()
