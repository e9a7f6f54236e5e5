"""The result of `pawl bench`."""

from dataclasses import field
from typing import Any, Literal

from pawlbot.results.common import Better, Commits, Data, Result, SideName, Skipped, Verdict
from pawlbot.results.failure import Failure
from pawlbot.results.labels import BASELINE_RAISE
from pawlbot.results.profile import ProfileDiff

MetricVerdict = Literal["better", "worse", "same", "inconclusive", "added", "removed", "incomparable"]


class Device(Data):
    """A GPU that a benchmark held."""

    vendor: Literal["nvidia", "amd"]
    id: str
    model: str
    driver: str
    memory_mib: float | None = None


class GpuUse(Data):
    """What a sample's GPUs did together. None where the driver would not say."""

    peak_memory_mib: float | None = None
    peak_power_w: float | None = None
    clock_mhz: float | None = None  # the median while in use
    memory_clock_mhz: float | None = None
    disturbance: Literal["throttled", "shared"] | None = None


class SampleRecord(Data):
    """One sample, in the order taken. The numbers of those that count are in the metrics."""

    side: SideName
    role: Literal["measured", "warmup", "discarded"]
    seed: int
    seconds: float
    gpu: GpuUse | None = None
    values: dict[str, float] = field(default_factory=dict)  # of a discarded sample


class MetricResult(Data):
    name: str
    verdict: MetricVerdict
    change: float | None = None  # head / base − 1
    interval: tuple[float, float] | None = None
    base: float | None = None  # a typical value, from which `change` leads to the head's
    head: float | None = None
    unit: str = ""
    better: Better | None = None
    primary: bool = True
    margin: float = 0.03
    more_runs: int | None = None  # when inconclusive: about how many more would decide
    waived: bool = False  # removed or incomparable, under the label that allows it
    note: str = ""
    cell: dict[str, str] = field(default_factory=dict)  # its place in the benchmark's matrix
    remembered_noise: bool = False  # the verdict rests on the noise of earlier comparisons
    base_samples: tuple[float, ...] = ()  # pair by pair
    head_samples: tuple[float, ...] = ()


class GuardResult(Data):
    name: str
    held: bool
    base: float | None  # the mean sample
    head: float | None
    reason: str = ""  # when it did not hold
    undecided: bool = False  # it was shown neither to hold nor to be broken
    better: Better | None = None  # as the format or `metrics` has it
    work: bool = False  # the format counts it as work done
    base_samples: tuple[float, ...] = ()
    head_samples: tuple[float, ...] = ()

    @property
    def broken(self) -> bool:
        return not (self.held or self.undecided)


class BenchmarkResult(Data):
    name: str
    verdict: Verdict
    runs: int = 0  # commands executed on both sides, warm-ups included
    pairs: int = 0
    boots: int = 0
    seconds: float = 0.0
    metrics: tuple[MetricResult, ...] = ()
    guards: tuple[GuardResult, ...] = ()
    usage: tuple[MetricResult, ...] = ()  # memory, CPU time and boot time, unless the definition names them
    failure: Failure | None = None
    harness_edits: tuple[str, ...] = ()  # files of its harness that the change edits, so the sides' work may differ
    notes: tuple[str, ...] = ()
    profile: ProfileDiff | None = None  # where the time went, from pairs of its own that count in no other field
    devices: tuple[Device, ...] = ()
    samples: tuple[SampleRecord, ...] = ()
    definition: dict[str, Any] = field(default_factory=dict)
    subject: str = ""  # a digest of both sides' code and the definition. Only the same subject can be resumed
    machine: str = ""  # the kind of device and its driver


class PlannedBenchmark(Data):
    """What `--plan` says of one benchmark. Each range is the least and the most."""

    name: str
    commands: tuple[str, ...]
    runs: tuple[int, int]
    boots: tuple[int, int]
    gpus: int | None = None
    seconds: tuple[float, float] | None = None  # None until it has been measured on this machine
    cost: tuple[float, float] | None = None  # given `budget.cost-per-hour`
    notes: tuple[str, ...] = ()


class BenchResult(Result):
    kind: Literal["bench"] = "bench"
    commits: Commits
    names: tuple[str, ...] | None = None  # as asked for; empty for all that the change affects. None if not recorded
    benchmarks: tuple[BenchmarkResult, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    plan: tuple[PlannedBenchmark, ...] | None = None  # set by --plan, when nothing ran
    labels: tuple[str, ...] = ()  # the waivers that were in force
    cancelled: bool = False
    seconds: float = 0.0

    def awaits_waiver(self, benchmark: BenchmarkResult) -> bool:
        """Whether its harness was edited, which no further run can put right."""
        return bool(benchmark.harness_edits) and BASELINE_RAISE not in self.labels
