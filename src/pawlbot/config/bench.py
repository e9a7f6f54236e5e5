"""`[bench.NAME]`: what to run on both sides of a change, and how to judge it."""

import re
from dataclasses import field
from pathlib import PurePosixPath
from typing import Annotated, Literal, NamedTuple

from annotated_types import Ge, Le

from pawlbot.config.section import Parsed, Section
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
ARGS_PLACEHOLDER = re.compile(r"(?<!\$)\{args\}")

FormatName = Literal[
    "json",
    "pytest-benchmark",
    "google-benchmark",
    "hyperfine",
    "pyperf",
    "nvbench",
    "vllm",
    "sglang",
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


Folder = Annotated[str, Parsed(_parse_folder, {"type": "string"})]


class Metric(Section):
    """How to judge one number of the result. In its name, `*` stands for any text."""

    better: Better | None = None
    primary: bool = True
    margin: Percentage | None = None
    unit: str | None = None


class Guard(Section):
    """A number that must not get worse, whatever the speed: work done, or an accuracy score."""

    better: Literal["higher", "lower", "equal"] | None = None
    tolerance: Annotated[Tolerance, Parsed(_parse_tolerance, {"type": ["string", "number"]})] | None = None


class Server(Section):
    """A server on `$PAWL_PORT`, booted for each sample, to which the benchmark's command is the client."""

    command: ShellCommand
    ready: str | None = None  # an HTTP path that answers 2xx; without one, an open port is enough
    ready_timeout: Duration = 900.0
    warm: ShellCommand | None = None
    reuse: bool = False
    reset: ShellCommand | None = None

    def __post_init__(self) -> None:
        if self.ready is not None and not re.fullmatch(r"/[!-~]*", self.ready):
            raise ValueError('has a `ready` that should be an HTTP path, such as "/health"')
        if self.reuse != (self.reset is not None):
            raise ValueError("needs `reuse = true` and a `reset` command together: a reused server keeps its caches")


class Workload(Section):
    """One of several commands in a sample. Its metrics are named `WORKLOAD/METRIC`."""

    command: ShellCommand
    format: FormatName | None = None


class BenchBudget(Section):
    """The most to spend on one benchmark. `runs` counts measured samples, both sides together."""

    runs: Annotated[int, Ge(6), Le(2000)] = 60
    time: Duration | None = None

    @property
    def pairs(self) -> int:
        return self.runs // 2


class Benchmark(Section):
    """A command that is run in separate checkouts of the base and the head."""

    command: ShellCommand | None = None
    workloads: dict[str, Workload] = field(default_factory=dict)
    format: FormatName | None = None
    metrics: dict[str, Metric] = field(default_factory=dict)
    guards: dict[str, Guard] = field(default_factory=dict)
    margin: Percentage = 0.03
    warmup: Annotated[int, Ge(0), Le(100)] = 1
    timeout: Duration = 1800.0
    budget: BenchBudget = field(default_factory=BenchBudget)
    setup: ShellCommand | None = None
    setup_timeout: Duration = 3600.0
    setup_cache: tuple[Pattern, ...] = ()
    teardown: ShellCommand | None = None
    server: Server | None = None
    folder: Folder = "."
    paths: tuple[Pattern, ...] = ()
    python_path: tuple[Folder, ...] = ()
    env: dict[Variable, str] = field(default_factory=dict)
    pass_env: tuple[Variable, ...] = ()
    gpus: Annotated[int, Ge(0)] | None = None  # None: every visible GPU, if there is any
    gpu_wait: Duration = 300.0

    def __post_init__(self) -> None:
        if (self.command is None) == (not self.workloads):
            raise ValueError("needs either a `command` or `workloads`")
        if self.setup_cache and not self.setup:
            raise ValueError("has a `setup-cache` but no `setup`")
        if not all(margin is None or 0 < margin < 1 for margin in self._margins()):
            raise ValueError("needs every `margin` to be above 0% and below 100%")
        if any("\0" in value for value in self.env.values()):
            raise ValueError("has a NUL character in `env`")

    def _margins(self) -> list[float | None]:
        return [self.margin, *(metric.margin for metric in self.metrics.values())]

    @property
    def clients(self) -> dict[str, Workload]:
        """The commands of one sample, in order, by the prefix of their metrics' names."""
        if self.command is not None:
            return {"": Workload(command=self.command, format=self.format)}
        return {
            f"{name}/": Workload(command=workload.command, format=workload.format or self.format)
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
    def takes_args(self) -> bool:
        """Whether `{args}` appears in a command, so that a variant's flags would reach it."""
        return any(map(ARGS_PLACEHOLDER.search, self.commands))
