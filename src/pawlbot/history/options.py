"""What a caller may ask of a check of the branch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pawlbot.results.history import HistoryRecord


@dataclass(frozen=True, kw_only=True)
class HistoryOptions:
    names: Sequence[str] = ()  # none means every benchmark
    runner: tuple[str, ...] = ()
    time_limit: float | None = None  # seconds
    logs: Path | None = None
    keep: Callable[[HistoryRecord], None] = lambda record: None  # called as each record is made, so a crash loses none
