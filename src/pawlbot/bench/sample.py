"""What is launched, and what one launch of it measured."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from pawlbot.bench.units import convert
from pawlbot.config.matrix import with_args
from pawlbot.profiles.sampling.recording import PythonRecording
from pawlbot.results.bench import GpuUse
from pawlbot.results.common import Better
from pawlbot.results.failure import Failure

SEED_LIMIT = 2**31
# The settings in a serving result that say how much was asked of which model.
_LOAD = re.compile(
    r"\b(model_id|dataset_name|request_rate|burstiness|max_concurrency|streams|random_\w+|sharegpt_\w+)=(\S+)"
)


class Reading(NamedTuple):
    value: float  # in `unit`. Only a reader gives one that is not finite
    unit: str = ""  # one unit a quantity within a format, so two sides compare only if these are equal
    better: Better | None = None  # None where the format does not say
    primary: bool = True  # decides stopping and failure, unless the configuration says otherwise
    work: bool = False  # counts work done, such as completed requests: doing less of it is no speed-up
    usage: bool = False  # Pawl measured it, so no `*` in the configuration selects it
    identity: str = ""  # all that was run, where the name has only what tells the file's rows apart


def aligned(base: Mapping[str, Reading], head: Mapping[str, Reading]) -> Mapping[str, Reading]:
    """The head's readings under the base's names. One more row in a file can change how the others are named."""
    if base.keys() == head.keys():
        return head
    names = {reading.identity: name for name, reading in base.items() if reading.identity}
    matched = {names[reading.identity]: reading for reading in head.values() if reading.identity in names}
    others = {name: reading for name, reading in head.items() if reading.identity not in names}
    return {reading.identity if name in matched else name: reading for name, reading in others.items()} | matched


def other_load(base: Reading, head: Reading) -> str | None:
    """How two namesakes differ in what they ran. A setting that all of a file's rows share is in no name."""
    before, after = (dict(_LOAD.findall(reading.identity)) for reading in (base, head))
    differing = (key for key in before if after.get(key, before[key]) != before[key])
    return next((f"`{key}` was `{before[key]}` and is `{after[key]}`" for key in differing), None)


class Profilers(NamedTuple):
    """What watches a profiled launch: its server if it has one, and otherwise its client."""

    traces: Path  # `$PAWL_PROFILE`
    recording: PythonRecording | None
    client: str  # the prefix of the one that is profiled. The others run as ever


@dataclass(frozen=True)
class Launch:
    """One side's code, with extra arguments and variables. A variable that is None is unset."""

    side: str
    commit: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str | None] = field(default_factory=dict)
    profilers: Profilers | None = None

    def fill(self, command: str) -> str:
        return with_args(command, self.args)


@dataclass(frozen=True)
class Sample:
    seconds: float = 0.0  # all that it cost, a server's boot included
    readings: Mapping[str, Reading] = field(default_factory=dict)
    gpu: GpuUse | None = None
    failure: Failure | None = None
    unread: str = ""  # what to declare, if the command wrote a result that nothing reads

    @property
    def disturbance(self) -> Literal["throttled", "shared"] | None:
        return self.gpu.disturbance if self.gpu else None


def merged(parts: Sequence[Sample]) -> Sample:
    """One sample from a matrix's launches. Of what Pawl measured, times add up and the highest peak counts."""
    readings: dict[str, Reading] = {}
    for name, reading in (item for part in parts for item in part.readings.items()):
        values = [each.value for each in (reading, readings.get(name)) if each]
        readings[name] = reading._replace(value=sum(values) if convert(1, reading.unit)[1] == "s" else max(values))
    uses = [part.gpu for part in parts if part.gpu]
    gpu = max(uses, key=lambda use: (bool(use.disturbance), use.peak_memory_mib or 0), default=None)
    return Sample(readings=readings, gpu=gpu, unread=max(part.unread for part in parts))
