"""What a round may spend in runs, time and cost. A run starts only if it, and all that is reserved, still fits."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import floor, inf

from pawlbot.config.explore import RoundLimits

# Runs vary, and a confirmation that doesn't fit loses the round its winners.
RUN_TIME_HEADROOM = 1.1
UNLIMITED = 10**9


def _exact(amount: float) -> Fraction:
    """The number as it was written, so that three runs at 0.1 fit a budget of 0.3."""
    return Fraction(repr(amount))


@dataclass
class Meter:
    """What one command has spent so far."""

    limits: RoundLimits
    clock: Callable[[], float] = time.monotonic
    runs: int = 0
    fees: Fraction = Fraction(0)
    _timed_runs: int = 0
    _timed_seconds: float = 0.0
    _started: float = field(init=False)

    def __post_init__(self) -> None:
        self._started = self.clock()

    @property
    def seconds(self) -> float:
        return self.clock() - self._started

    @property
    def cost(self) -> Fraction:
        hours = Fraction(self.seconds) / 3600
        return self.fees + self.runs * _exact(self.limits.cost_per_run) + hours * _exact(self.limits.cost_per_hour)

    @property
    def run_seconds(self) -> float:
        """How long the next run should be allowed for. Zero until one has finished."""
        return RUN_TIME_HEADROOM * self._timed_seconds / max(self._timed_runs, 1)

    def time_run(self, seconds: float) -> None:
        self._timed_runs += 1
        self._timed_seconds += seconds

    def pay(self, fee: float) -> None:
        self.fees += _exact(fee)


@dataclass(frozen=True)
class Budget:
    """Ceilings on a meter. Parts of a command get lower ceilings on the same meter."""

    meter: Meter
    runs: int | None
    seconds: float | None
    cost: Fraction | None

    @classmethod
    def of(cls, meter: Meter, time_limit: float | None = None) -> "Budget":
        limits = meter.limits
        seconds = min((limit for limit in (limits.time, time_limit) if limit is not None), default=None)
        return cls(meter, limits.runs, seconds, None if limits.cost is None else _exact(limits.cost))

    def portion(self, share: Fraction) -> "Budget":
        """A budget for this share of what is left."""
        meter = self.meter
        return replace(
            self,
            runs=self.runs and meter.runs + floor((self.runs - meter.runs) * share),
            seconds=self.seconds and meter.seconds + (self.seconds - meter.seconds) * share,
            cost=self.cost and meter.cost + (self.cost - meter.cost) * share,
        )

    def runs_left(self) -> int:
        """How many more runs fit under every ceiling."""
        return min(self._runs_by_ceiling().values())

    def tightest(self) -> str:
        fitting = self._runs_by_ceiling()
        return min(fitting, key=fitting.__getitem__)

    def seconds_left(self, reserved_runs: int = 0) -> float:
        """How long the next step may take before it would break a ceiling, or eat into the reserve."""
        meter, limits = self.meter, self.meter.limits
        seconds = inf if self.seconds is None else self.seconds - meter.seconds
        if self.cost is not None and limits.cost_per_hour:
            spare = self.cost - meter.cost - (reserved_runs + 1) * _exact(limits.cost_per_run)
            seconds = min(seconds, float(spare) / limits.cost_per_hour * 3600)
        return seconds - reserved_runs * meter.run_seconds

    def cost_left(self, reserved_runs: int = 0) -> float | None:
        if self.cost is None:
            return None
        return float(self.cost - self.meter.cost - reserved_runs * self._run_cost())

    def _run_cost(self) -> Fraction:
        limits = self.meter.limits
        return _exact(limits.cost_per_run) + Fraction(self.meter.run_seconds) / 3600 * _exact(limits.cost_per_hour)

    def _runs_by_ceiling(self) -> dict[str, int]:
        meter = self.meter
        return {
            "run": UNLIMITED if self.runs is None else self.runs - meter.runs,
            "time": UNLIMITED if self.seconds is None else _fitting(self.seconds - meter.seconds, meter.run_seconds),
            "cost": UNLIMITED if self.cost is None else _fitting(self.cost - meter.cost, self._run_cost()),
        }


def _fitting(left: float | Fraction, each: float | Fraction) -> int:
    if left < 0:
        return 0
    return min(floor(left / each), UNLIMITED) if each else UNLIMITED
