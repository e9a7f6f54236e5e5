"""`[explore]`."""

import re
import shlex
from collections import Counter
from dataclasses import field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le, MaxLen, MinLen

from pawlbot.config.section import Loosens, Parsed, Section
from pawlbot.config.values import VARIABLE_NAME, Duration, Percentage, ShellCommand, Variable

MAX_VARIANTS = 1000
# A dash that starts a number, as in -1, -.5 and -1e-3, starts a value.
FLAG_NAME = re.compile(r"-(?!\.?\d|-$|inf$)[^\s=]+")

Value = str | int | float | bool


def parse_words(value: object) -> tuple[str, ...]:
    """Arguments, from a list or from a string that is split as a shell would, with nothing expanded."""
    words = shlex.split(value) if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) and "\0" not in word for word in words):
        raise ValueError('should be arguments, such as "--batch 8" or ["--batch", "8"]')
    return tuple(words)


def _parse_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or "\0" in str(value):
        raise ValueError('should be text or a number, such as "1"')
    return str(value)


Words = Annotated[tuple[str, ...], Parsed(parse_words, {"type": ["string", "array"], "items": {"type": "string"}})]
Variables = dict[str, Annotated[str, Parsed(_parse_text, {"type": ["string", "number"]})]]
Name = Annotated[str, MinLen(1), MaxLen(200)]
Grid = dict[str, Annotated[list[Value], MinLen(1)]]


def _check_variables(*names: str) -> None:
    for name in names:
        if not VARIABLE_NAME.fullmatch(name):
            raise ValueError(f"`{name}` is not a variable's name")
        if name.startswith("PAWL_"):
            raise ValueError(f"`{name}` is Pawl's own variable")


def _words_for(setting: str, value: Value) -> tuple[str, ...] | None:
    if isinstance(value, bool):
        return (() if setting.startswith("-") else ("1",)) if value else None
    return (str(value),)


class LaunchSettings(Section):
    """Flags and environment variables."""

    args: Annotated[Words, Loosens.NEVER] = ()
    """Flags, as a list or as a string that is split as a shell would, with nothing expanded."""
    env: Annotated[Variables, Loosens.NEVER] = field(default_factory=dict)
    """Variables to set. Names that start with `PAWL_` are refused."""

    def __post_init__(self) -> None:
        _check_variables(*self.env)


class Variant(LaunchSettings):
    """One change to try: flags to add or replace, flags to remove, and variables to set or unset."""

    name: Annotated[Name, Loosens.NEVER]
    """Its name in reports and the ledger, which no other variant or lever may have."""
    remove: Annotated[Words, Loosens.NEVER] = ()
    """Flags to take away, written with their dashes."""
    unset: Annotated[list[str], Loosens.NEVER] = field(default_factory=list)
    """Variables to take away."""

    def __post_init__(self) -> None:
        _check_variables(*self.env, *self.unset)
        if self.remove and not FLAG_NAME.match(self.remove[0]):
            raise ValueError(f"`remove` takes flags with their dashes, and `{self.remove[0]}` is not one")
        if both := self.env.keys() & self.unset:
            raise ValueError(f"`{min(both)}` is both set and unset")


class Lever(LaunchSettings):
    """A switch. It is on if the starting launch has its flags and variables, and it needs the levers in `requires`."""

    name: Annotated[Name, Loosens.NEVER]
    """Its name in reports and in `requires`, which no other lever or variant may have."""
    requires: Annotated[list[str], Loosens.NEVER] = field(default_factory=list)
    """The levers that must be on for this one to work."""

    def __post_init__(self) -> None:
        _check_variables(*self.env)
        if not self.env and not self.args:
            raise ValueError("a lever needs `args` or `env`")
        if self.args and not FLAG_NAME.match(self.args[0]):
            raise ValueError(f"a lever's `args` are flags, and `{self.args[0]}` is not one")


class Range(Section):
    """The values that a proposer may give one flag or variable: `choices`, `low` to `high`, or with neither, any."""

    choices: Annotated[Annotated[list[Value], MinLen(1)] | None, Loosens.NEVER] = None
    """The values that are allowed."""
    low: Annotated[int | float | None, Loosens.NEVER] = None
    """The lowest value, in place of `choices`. A range is whole numbers if both its ends are."""
    high: Annotated[int | float | None, Loosens.NEVER] = None
    """The highest value."""
    log: Annotated[bool, Loosens.NEVER] = False
    """Search the range on a logarithmic scale. `low` must be above zero."""

    def __post_init__(self) -> None:
        if self.low is None and self.high is None and not self.log:
            return
        if self.low is None or self.high is None or self.choices or self.low > self.high:
            raise ValueError("a range needs `low` and `high`, in that order, and no `choices`")
        if self.log and self.low <= 0:
            raise ValueError("a `log` range needs `low` above zero")

    def value_of(self, setting: str, words: tuple[str, ...] | None) -> Value | None:
        """The allowed value that these words give the setting, or None. `words` is None when it is absent."""
        if self.choices:
            return next((choice for choice in self.choices if _words_for(setting, choice) == words), None)
        if self.low is None or self.high is None:
            return None if words is None else " ".join(words)
        try:
            [number] = map(int if isinstance(self.low + self.high, int) else float, words or ())
        except ValueError:
            return None
        return number if self.low <= number <= self.high else None


class TrustRegion(Section):
    """How many settings one proposal may change, and how that number follows the proposer's record."""

    start: Annotated[int, Ge(1), Loosens.NEVER] = 6
    """The size at first."""
    least: Annotated[int, Ge(1), Loosens.NEVER] = 1
    """The smallest size."""
    most: Annotated[int, Ge(1), Le(10_000), Loosens.NEVER] = 64
    """The largest size."""
    window: Annotated[int, Ge(1), Loosens.NEVER] = 10
    """How many of the latest proposals decide on widening. Each move, which is at least one unit, empties the
    window."""
    tighten: Annotated[float, Gt(0), Loosens.NEVER] = 0.5
    """The factor, under 1, on each reversal: a keep that was undone, or a broken guard."""
    widen: Annotated[float, Le(100), Loosens.NEVER] = 1.25
    """The factor, over 1, once a full window reaches `keep-rate`."""
    keep_rate: Annotated[float, Gt(0), Le(1), Loosens.NEVER] = 0.5
    """The share of a window that must have been kept, or refused only for its size."""

    def __post_init__(self) -> None:
        if not self.least <= self.start <= self.most:
            raise ValueError("`start` should lie between `least` and `most`")
        if not self.tighten < 1 < self.widen:
            raise ValueError("`tighten` should be under 1, and `widen` over 1")


class Proposer(Section):
    """A program that suggests variants within `space`: a shell `command`, or the `builtin` one."""

    command: Annotated[ShellCommand | None, Loosens.NEVER] = None
    """A command, run in the checkout, that reads one JSON question on standard input and prints one JSON answer."""
    builtin: Annotated[Literal["optuna"] | None, Loosens.NEVER] = None
    """In place of `command`, Optuna's TPE search. It needs the `optuna` extra, and `choices` or both ends for all of
    `space`."""
    timeout: Annotated[Duration, Loosens.NEVER] = 300.0
    """The longest wait for one answer, which may be 4 MB."""
    pass_env: Annotated[tuple[Variable, ...], Loosens.GRANTED] = ()
    """The names of secrets to let through, such as a model's API key. With `--base`, one that the change adds needs
    `baseline-raise`."""
    proposals: Annotated[int, Ge(1), Le(MAX_VARIANTS), Loosens.RAISED] = 20
    """The most proposals for one state of the code, refused ones included."""
    trust_region: TrustRegion = field(default_factory=TrustRegion)
    """How many settings one proposal may change. This size follows the proposer's record in the ledger, so it carries
    over between commands and commits."""

    def __post_init__(self) -> None:
        if (self.command is None) == (self.builtin is None):
            raise ValueError("a proposer needs either `command` or `builtin`")


class RoundLimits(Section):
    """The most that one `pawl explore` may spend. Cost is the proposer's, plus the two prices here."""

    runs: Annotated[Annotated[int, Ge(1)] | None, Loosens.RAISED] = None
    """The most runs. With a server, one run is one boot."""
    time: Annotated[Duration | None, Loosens.RAISED] = None
    """The most time, setup included."""
    cost: Annotated[Annotated[float, Gt(0)] | None, Loosens.RAISED] = None
    """The most money: the proposer's fees plus the machine's price."""
    cost_per_hour: Annotated[float, Ge(0), Loosens.LOWERED] = 0.0
    """The machine's price for an hour."""
    cost_per_run: Annotated[float, Ge(0), Loosens.LOWERED] = 0.0
    """The machine's price for a run."""


class Round(LaunchSettings):
    """An explore round: variants of a benchmark's launch, tried on a stack that starts from `args` and `env`."""

    args: Annotated[Words, Loosens.NEVER] = ()
    """The flags of the starting launch, as a list or as a string that is split as a shell would, with nothing
    expanded."""
    env: Annotated[Variables, Loosens.NEVER] = field(default_factory=dict)
    """The variables of the starting launch."""
    bench: Annotated[str, Loosens.NEVER]
    """The benchmark that measures each variant. Flags replace `{args}` in its command, or in its server's."""
    objective: Annotated[str | None, Loosens.NEVER] = None
    """The metric to improve. By default the benchmark's only primary metric, or `output_throughput` for a serving
    format."""
    min_gain: Annotated[Percentage | None, Loosens.NEVER] = None
    """The gain that a variant needs to be kept. By default, the objective's margin."""
    holdout: Annotated[str | None, Loosens.REPLACED] = None
    """Another benchmark, on which the winner must gain a third of `min-gain` too."""
    holdout_objective: Annotated[str | None, Loosens.NEVER] = None
    """The metric to improve on the hold-out. By default, `objective`."""
    max_pairs: Annotated[int, Ge(3), Le(1000), Loosens.RAISED] = 12
    """The most pairs for one trial or confirmation."""
    max_combinations: Annotated[Annotated[int, Ge(0), Le(MAX_VARIANTS)] | None, Loosens.NEVER] = None
    """The most combinations of the grid's values to run. By default 32, or more if half of a budget's spare runs
    allow."""
    base_round: Annotated[Literal["leaders", "full"], Loosens.NEVER] = "leaders"
    """What `--base` and `run-explore` run at the base: trials of the variants that matter, or a full round, which is
    surer on a noisy machine."""
    budget: RoundLimits = field(default_factory=RoundLimits)
    """The most that one command may spend, with warm-ups, confirmation and both sides. By default there is no limit."""
    defaults: LaunchSettings = field(default_factory=LaunchSettings)
    """What the program does when it is told nothing. A variant that restates this is no change."""
    repeatable: Annotated[Words, Loosens.NEVER] = ()
    """Flags that add to their namesakes instead of replacing them."""
    variants: Annotated[list[Variant], Loosens.NEVER] = field(default_factory=list)
    """Changes to try, each on top of those kept so far. A variant's flags replace those of the same name."""
    levers: Annotated[list[Lever], MaxLen(100), Loosens.NEVER] = field(default_factory=list)
    """Switches, each with `args` or `env`, whose gains are measured against the starting launch. One that is off there
    is added, and one that is on is left out."""
    grid: Annotated[Grid, Loosens.NEVER] = field(default_factory=dict)
    """Values for a flag or a variable; each is one variant, and then they are combined. `true` adds a bare flag or sets
    a variable to 1, and `false` takes it away."""
    seed_grid: Annotated[Grid, Loosens.NEVER] = field(default_factory=dict)
    """A grid for when nothing else gives a variant. By default, the ends and middles of `space`."""
    space: Annotated[dict[str, Range], Loosens.NEVER] = field(default_factory=dict)
    """The flags and variables that a proposer may change, each with its allowed values. An empty table, `{}`, allows
    any value."""
    proposer: Annotated[Proposer | None, Loosens.NEVER] = None
    """A program that suggests variants within `space`."""

    def __post_init__(self) -> None:
        _check_variables(*self.env)
        settings = [*self.grid, *self.seed_grid, *self.space]
        _check_variables(*(setting for setting in settings if not FLAG_NAME.fullmatch(setting)))
        names = [*(lever.name for lever in self.levers), *(variant.name for variant in self.variants)]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"two variants or levers are named `{repeated[0]}`")
        if self.declared_count > MAX_VARIANTS:
            raise ValueError(f"a round has at most {MAX_VARIANTS:,} variants")
        self._check_levers()
        self._check_search()

    @property
    def declared_count(self) -> int:
        """How many variants the list, the levers and the grids make."""
        in_grids = sum(len(values) for values in (*self.grid.values(), *self.seed_grid.values()))
        return len(self.variants) + len(self.levers) + in_grids

    def _check_levers(self) -> None:
        from graphlib import CycleError, TopologicalSorter

        needs = {lever.name: lever.requires for lever in self.levers}
        if unknown := {name for names in needs.values() for name in names} - needs.keys():
            raise ValueError(f"a lever requires `{min(unknown)}`, which is not a lever")
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            raise ValueError(f"levers require each other: {' → '.join(error.args[1])}") from error

    def _check_search(self) -> None:
        if self.holdout == self.bench:
            raise ValueError("the hold-out should be another benchmark than `bench`")
        if self.proposer and not self.space:
            raise ValueError("a proposer needs `space`: the flags and variables that it may change")
        unbounded = [name for name, values in self.space.items() if values.low is None and not values.choices]
        if self.proposer and self.proposer.builtin and unbounded:
            raise ValueError(f"the Optuna proposer needs `choices`, or `low` and `high`, for `{unbounded[0]}`")
