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
    """The level of each rule that you name, or of `ruff:CODE` for one of ruff's. `"block"` makes an advisory rule
    block, but never turns a rule's doubts into blockers."""
    gate: GateConfig = field(default_factory=GateConfig)
    """What the gate measures, and against which limits."""
    review: ReviewConfig = field(default_factory=ReviewConfig)
    """The size that a change may have, in production lines added plus removed."""
    bench: Annotated[dict[str, Benchmark], Loosens.REMOVED] = field(default_factory=dict)
    """Benchmarks, by name. Each is a command that runs in separate checkouts of the base and the head."""
    explore: Annotated[dict[str, Round], Loosens.ROUNDS] = field(default_factory=dict)
    """Explore rounds, by name. Each tries variants of a benchmark's launch, at most 1,000, and keeps those that
    help."""
    difftest: DifftestConfig = field(default_factory=DifftestConfig)
    """What `pawl difftest` runs on both sides. With no keys, that is pytest."""
    bot: BotConfig = field(default_factory=BotConfig)
    """Which branches carry policy, when the bot comments, and where its runs go."""
