"""The whole configuration."""

from dataclasses import field
from typing import Annotated

from pawlbot.config.bench import Benchmark
from pawlbot.config.bot import BotConfig
from pawlbot.config.difftest import DifftestConfig
from pawlbot.config.explore import Round
from pawlbot.config.gate import GateConfig
from pawlbot.config.review import ReviewConfig
from pawlbot.config.rules import Level, RuleName
from pawlbot.config.section import Loosens, Section


class Config(Section):
    """`pawl.toml`, or `[tool.pawl]` in `pyproject.toml`."""

    rules: Annotated[dict[RuleName, Level], Loosens.LEVELS] = field(default_factory=dict)
    gate: GateConfig = field(default_factory=GateConfig)
    review: ReviewConfig = field(default_factory=ReviewConfig)
    bench: Annotated[dict[str, Benchmark], Loosens.REMOVED] = field(default_factory=dict)
    explore: Annotated[dict[str, Round], Loosens.ROUNDS] = field(default_factory=dict)
    difftest: DifftestConfig = field(default_factory=DifftestConfig)
    bot: BotConfig = field(default_factory=BotConfig)
