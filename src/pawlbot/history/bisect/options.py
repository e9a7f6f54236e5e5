"""What a caller may ask of a bisection."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pawlbot.results.bisect import BisectResult

DEFAULT_MOST_RUNS = 400


@dataclass(frozen=True, kw_only=True)
class BisectOptions:
    metric: str | None = None  # the metric or guard to follow. By default, the one that got worst
    policy: str | None = None  # the commit whose definition runs. By default, the bad one
    # Slowdowns that are already accepted: each commit's change in `metric`, as after / before − 1.
    accepted: Mapping[str, float] = field(default_factory=dict)
    earlier: BisectResult | None = None  # resumed if it has the same subject and machine, and otherwise ignored
    checkpoints: Path | None = None  # a folder that keeps an unfinished search after each pair, in place of `earlier`
    most_runs: int = DEFAULT_MOST_RUNS  # samples in this call, beyond those of `earlier`
    time_limit: float | None = None  # seconds
    logs: Path | None = None
