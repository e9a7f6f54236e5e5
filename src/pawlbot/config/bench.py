"""`[bench.NAME]`: what to run on both sides of a change, and how to judge it."""

import re
from dataclasses import field, replace
from pathlib import PurePosixPath
from typing import Annotated, Literal, NamedTuple

from annotated_types import Ge, Le, MaxLen, MinLen

from pawlbot.config.matrix import AxisValue, axes_in, cell_prefix, cells_of, check_axes, in_command, takes_args
from pawlbot.config.section import Loosens, Parsed, Section
from pawlbot.config.server import ServerConfig
from pawlbot.config.values import (
    Duration,
    Pattern,
    Percentage,
    ShellCommand,
    Variable,
    is_number,
    parse_percentage,
)
from pawlbot.results.common import Better

WALL_TIME = "wall_time"
# What Pawl measures in every sample, with the units.
USAGE_METRICS = {"peak_memory": "B", "peak_gpu_memory": "B", "cpu_time": "s", "boot_time": "s"}
RUNS_ON_A_REUSED_SERVER = 3
MOST_RUNNERS = 4

FormatName = Literal[
    "json",
    "csv",
    "pytest-benchmark",
    "google-benchmark",
    "hyperfine",
    "pyperf",
    "asv",
    "nvbench",
    "vllm",
    "sglang",
    "guidellm",
    "llama-bench",
    "lm-eval",
    "github-action-benchmark",
    "customSmallerIsBetter",
    "customBiggerIsBetter",
]


class Tolerance(NamedTuple):
    amount: float
    relative: bool = False


def _parse_tolerance(value: object) -> Tolerance:
    if isinstance(value, str):
        return Tolerance(parse_percentage(value), relative=True)
    if not is_number(value) or not 0 <= value < float("inf"):
        raise ValueError('should be a percentage, such as "1%", or an amount in the metric\'s own unit, such as 0.01')
    return Tolerance(float(value))


def _parse_folder(value: object) -> str:
    if not isinstance(value, str) or value.startswith("/") or ".." in value.split("/") or "\0" in value:
        raise ValueError("should be a folder inside the repository, written from its root")
    return str(PurePosixPath(value))


def _parse_output_pattern(value: object) -> str:
    try:
        groups = re.compile(value).groupindex if isinstance(value, str) else {}
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from error
    if not groups.keys() - {"name", "unit"}:
        raise ValueError("needs a named group for each number, as in 'speed: (?P<speed>[0-9.]+)'")
    return str(value)


OutputPattern = Annotated[str, Parsed(_parse_output_pattern, {"type": "string"})]
WrittenTolerance = Annotated[Tolerance, Parsed(_parse_tolerance, {"type": ["string", "number"]})]
RunnerLabels = Annotated[tuple[Annotated[str, MinLen(1)], ...], MinLen(1)]
Folder = Annotated[str, Parsed(_parse_folder, {"type": "string"})]


class Metric(Section):
    """How to judge one number of the result. In its name, `*` stands for any text."""

    better: Annotated[Better | None, Loosens.CHANGED] = None
    """Which way is an improvement. By default, what the format says."""
    primary: Annotated[bool, Loosens.DISABLED] = True
    """Whether it decides when sampling stops and whether the change fails. Other metrics are only shown."""
    margin: Annotated[Percentage | None, Loosens.RAISED] = None
    """A margin for this metric alone. By default, the benchmark's."""
    unit: Annotated[str | None, Loosens.NEVER] = None
    """The metric's unit. By default, what the format says."""


class Guard(Section):
    """A number that must not get worse, whatever the speed: work done, an accuracy score, or a latency."""

    better: Annotated[Literal["higher", "lower", "equal"] | None, Loosens.DIRECTION] = None
    """Which way is an improvement. By default the format or a limit says; with `"equal"` or with none, a move either
    way breaks the guard."""
    tolerance: Annotated[WrittenTolerance | None, Loosens.TOLERANCE] = None
    """How much worse the head's mean may be: a share of the base's, such as `"1%"`, or an amount, such as `0.01`. It is
    0 by default, so a number that varies between runs needs one."""
    max: Annotated[float | None, Loosens.CEILING] = None
    """The highest that the head's mean may be. With a limit and no `tolerance`, the base plays no part."""
    min: Annotated[float | None, Loosens.FLOOR] = None
    """The lowest that the head's mean may be. With a limit and no `tolerance`, the base plays no part."""
    unit: Annotated[str | None, Loosens.CHANGED] = None
    """The unit of `max`, `min` and an amount in `tolerance`, such as `"ms"` or `"GB"`; by default the result's. It is
    required for a time, size or FLOP count that Pawl converts, and Pawl's own measures are in seconds and bytes."""

    def __post_init__(self) -> None:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has a `min` above its `max`")

    @property
    def has_amount(self) -> bool:
        """Whether its meaning depends on the metric's unit."""
        return bool(self.max or self.min or (self.tolerance and self.tolerance.amount and not self.tolerance.relative))

    @property
    def is_only_a_limit(self) -> bool:
        return self.tolerance is None and (self.max, self.min) != (None, None)

    @property
    def direction(self) -> Literal["higher", "lower", "equal"] | None:
        """`better`, or what a limit on one side implies."""
        if self.better or (self.max is None) == (self.min is None):
            return self.better
        return "higher" if self.max is None else "lower"


class Server(ServerConfig):
    """A server on `$PAWL_PORT`, booted for each sample, to which the benchmark's command is the client."""

    warm: Annotated[ShellCommand | None, Loosens.CHANGED] = None
    """A command that warms the server, once after each boot. By default the first workload runs `warmup` times."""
    reuse: Annotated[bool, Loosens.ENABLED] = False
    """Measure three times on each boot, and take their mean as one sample. This saves boots where runs vary more than
    boots do, and needs `reset`."""
    reset: Annotated[ShellCommand | None, Loosens.CHANGED] = None
    """With `reuse`, a command that empties the server's caches before each measurement."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reuse != (self.reset is not None):
            raise ValueError("needs `reuse = true` and a `reset` command together: a reused server keeps its caches")


class Workload(Section):
    """One of several commands in a sample. Its metrics are named `WORKLOAD/METRIC`."""

    command: Annotated[ShellCommand, Loosens.CHANGED]
    """The workload's command, written like a benchmark's."""
    format: Annotated[FormatName | None, Loosens.CHANGED] = None
    """The format of what it writes to `$PAWL_OUT`. With neither this nor `pattern`, the benchmark's apply."""
    pattern: Annotated[OutputPattern | None, Loosens.CHANGED] = None
    """In place of `format`, a regular expression that finds its metrics in standard output."""


class BenchBudget(Section):
    """The most to spend on one benchmark. `runs` counts measured samples, both sides together."""

    runs: Annotated[int, Ge(6), Le(2000), Loosens.SPENDS] = 60
    """The most samples, measured and profiled, of both sides together."""
    time: Annotated[Duration | None, Loosens.SPENDS] = None
    """No pair starts that would end after this much time. Setup is not counted, and by default there is no limit."""
    cost_per_hour: Annotated[Annotated[float, Ge(0)] | None, Loosens.NEVER] = None
    """The price of an hour on the machine, in any currency. It limits nothing: `--plan` estimates the cost with it."""

    @property
    def pairs(self) -> int:
        return self.runs // 2


class Benchmark(Section):
    """A command that is run in separate checkouts of the base and the head."""

    command: Annotated[ShellCommand | None, Loosens.CHANGED] = None
    """One run, for `/bin/sh`; any part that fails, even in a list or a pipeline, fails the run. `{args}` takes an
    explore variant's flags, and is otherwise empty."""
    workloads: Annotated[dict[str, Workload], Loosens.REMOVED] = field(default_factory=dict)
    """In place of `command`, several named commands that run in order in each sample. Their metrics are named
    `WORKLOAD/METRIC`."""
    format: Annotated[FormatName | None, Loosens.CHANGED] = None
    """The format of what the command writes to `$PAWL_OUT`. By default, a flat JSON object."""
    pattern: Annotated[OutputPattern | None, Loosens.CHANGED] = None
    """In place of `format`, a regular expression for standard output, whose named groups are the metrics. For several
    lines, use the groups `name`, `value` and optionally `unit`."""
    matrix: Annotated[dict[str, tuple[AxisValue, ...]], Loosens.CELLS] = field(default_factory=dict)
    """Values for `{NAME}` in `env` and in every command but `setup`, where each stays one shell word. Each sample
    measures every combination, of at most 64."""
    metrics: Annotated[dict[str, Metric], Loosens.METRICS] = field(default_factory=dict)
    """How to judge each number of the result. In a name, `*` stands for any text, and a plain name also selects that
    metric in every workload; an exact name wins, then the longest."""
    guards: Annotated[dict[str, Guard], Loosens.GUARDS] = field(default_factory=dict)
    """Numbers that must not get worse, however fast the change is: work done, an accuracy score or a latency. They are
    named like metrics."""
    margin: Annotated[Percentage, Loosens.RAISED] = 0.03
    """A smaller change is not worth a verdict. It must be above 0% and below 100%."""
    warmup: Annotated[int, Ge(0), Le(100), Loosens.NEVER] = 1
    """Runs to discard on each side. With a server, they follow each boot."""
    timeout: Annotated[Duration, Loosens.NEVER] = 1800.0
    """The longest that one command may take."""
    budget: BenchBudget = field(default_factory=BenchBudget)
    """The most to spend on this benchmark."""
    profile: Annotated[bool, Loosens.NEVER] = True
    """After a `worse` verdict, spend what is left of the budget on profiled pairs that say why."""
    setup: Annotated[ShellCommand | None, Loosens.CHANGED] = None
    """A command that runs once in each side's checkout, such as a build. Benchmarks with the same setup, folder and
    variables share their checkouts."""
    setup_timeout: Annotated[Duration, Loosens.NEVER] = 3600.0
    """The longest that `setup` may take."""
    setup_cache: Annotated[tuple[Pattern, ...], Loosens.CACHED] = ()
    """The files that `setup` depends on, besides native sources, their build files and submodules, which always count.
    What it made is kept, and put back while all those, the command and the variables stay the same."""
    teardown: Annotated[ShellCommand | None, Loosens.CHANGED] = None
    """A command that runs after each sample, however it ended, and for a side that got no further than `setup`. It has
    5 minutes."""
    server: Annotated[Server | None, Loosens.REPLACED] = None
    """A server that is booted for each sample. The benchmark's command is its client."""
    folder: Annotated[Folder, Loosens.CHANGED] = "."
    """Where commands run, written from the repository's root."""
    paths: Annotated[tuple[Pattern, ...], Loosens.NARROWED] = ()
    """The files that affect this benchmark, besides its harness and those in `setup-cache`. By default, all but
    documentation."""
    inputs: Annotated[tuple[Pattern, ...] | None, Loosens.HARNESS] = None
    """The harness: the files that do the measuring, so that a change which edits one is at best inconclusive. By
    default, those that the commands name in a folder such as `bench/`, `benchmarks/` or `perf/`, and what those import
    or name there."""
    runners: Annotated[tuple[RunnerLabels, ...], MaxLen(MOST_RUNNERS), Loosens.RUNNERS] = ()
    """The labels of each runner on which the bot must get a pass, in place of `bot.bench.runner`. Local runs ignore
    it."""
    python_path: Annotated[tuple[Folder, ...], Loosens.CHANGED] = ()
    """Folders of the checkout that Python imports from first, ahead of `src`, `python`, `lib`, `folder` and the
    root."""
    env: Annotated[dict[Variable, str], Loosens.CHANGED] = field(default_factory=dict)
    """Variables to set for the commands."""
    pass_env: Annotated[tuple[Variable, ...], Loosens.GRANTED] = ()
    """The names of secrets to let through, such as `HF_TOKEN`. Other variables that look like secrets are withheld."""
    gpus: Annotated[Annotated[int, Ge(0)] | None, Loosens.CHANGED] = None
    """How many idle GPUs to hold; too few is an error. By default Pawl holds every visible one and also runs with none,
    while `0` ignores GPUs, for a CPU benchmark on a machine whose GPU has other work."""
    gpu_wait: Annotated[Duration, Loosens.NEVER] = 300.0
    """The longest wait for a GPU that is locked or busy, and after `teardown` for it to be freed."""

    def __post_init__(self) -> None:
        if (self.command is None) == (not self.workloads):
            raise ValueError("needs either a `command` or `workloads`")
        self._check_matrix()
        if any(client.format and client.pattern for client in self.clients.values()):
            raise ValueError("has both a `format` and a `pattern` for one command")
        if self.setup_cache and not self.setup:
            raise ValueError("has a `setup-cache` but no `setup`")
        if any("\0" in value for value in self.env.values()):
            raise ValueError("has a NUL character in `env`")
        self._check_margins()

    def _check_matrix(self) -> None:
        check_axes(self.matrix, [*self._around_clients, *(each.command for each in self._workloads.values())])
        if in_setup := axes_in([self.setup]) & self.matrix.keys():
            raise ValueError(f"has `{{{min(in_setup)}}}` in `setup`, which runs once for the whole `matrix`")

    def _check_margins(self) -> None:
        margins = [self.margin, *(metric.margin for metric in self.metrics.values())]
        if not all(margin is None or 0 < margin < 1 for margin in margins):
            raise ValueError("needs every `margin` to be above 0% and below 100%")

    @property
    def clients(self) -> dict[str, Workload]:
        """The commands of one sample, in order, by the prefix of their metrics' names."""
        return {
            cell_prefix(cell) + prefix: replace(workload, command=in_command(workload.command, cell))
            for cell in cells_of(self.matrix)
            for prefix, workload in self._workloads.items()
        }

    @property
    def launches(self) -> list["Benchmark"]:
        """The matrix, split wherever more than the clients' commands varies. Each part has one boot a sample."""
        shared = axes_in(self._around_clients)
        cells = cells_of({name: values for name, values in self.matrix.items() if name in shared})
        return [replace(self, matrix=self.matrix | {name: (cell[name],) for name in cell}) for cell in cells]

    @property
    def fixed_env(self) -> dict[str, str]:
        """The variables that are the same in every cell of the matrix."""
        return {name: value for name, value in self.env.items() if axes_in([value]).isdisjoint(self.matrix)}

    @property
    def every_command(self) -> list[str]:
        """All that it runs, in every cell."""
        others = [text for text in (self.setup, *self._beside_clients) if text]
        filled = [in_command(text, cell) for cell in cells_of(self.matrix) for text in others]
        return [*filled, *(client.command for client in self.clients.values())]

    @property
    def _beside_clients(self) -> list[str | None]:
        server = self.server
        return [*((server.command, server.warm, server.reset) if server else ()), self.teardown]

    @property
    def _around_clients(self) -> list[str | None]:
        return [*self._beside_clients, *self.env.values()]

    @property
    def _workloads(self) -> dict[str, Workload]:
        if self.command is not None:
            return {"": Workload(command=self.command, format=self.format, pattern=self.pattern)}
        return {
            f"{name}/": workload
            if workload.format or workload.pattern
            else Workload(command=workload.command, format=self.format, pattern=self.pattern)
            for name, workload in self.workloads.items()
        }

    @property
    def commands(self) -> list[str]:
        """The server's command, if there is a server, and then the clients'."""
        server = [self.server.command] if self.server else []
        return [*server, *(client.command for client in self.clients.values())]

    @property
    def warmup_samples(self) -> int:
        """Whole samples to discard. A server is warmed within each sample instead."""
        return 0 if self.server else self.warmup

    @property
    def runs_a_sample(self) -> int:
        """How often one sample runs each client."""
        return RUNS_ON_A_REUSED_SERVER if self.server and self.server.reuse else 1

    @property
    def takes_args(self) -> bool:
        """Whether `{args}` appears in a command, so that a variant's flags would reach it."""
        return any(map(takes_args, self.commands))
