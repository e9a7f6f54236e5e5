"""One profiled run of one side, reduced as soon as it ends."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pawlbot.bench.profiling.focus import ProfileFocus, StackTimes
from pawlbot.bench.sample import Launch, Profilers, Sample
from pawlbot.bench.sampler import Sampler
from pawlbot.errors import PawlError
from pawlbot.profiles.model import Profile
from pawlbot.profiles.reading import read_profile
from pawlbot.profiles.sampling.recording import FOLDED_FILE, PythonRecording, folded
from pawlbot.profiles.sampling.records import SampledFunction, SourceNames
from pawlbot.runner import storage
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.session import Session

_LEAST_SECONDS = 0.02
NOTHING_RECORDED = (
    "It wrote no trace to `$PAWL_PROFILE`, and spent next to no time in a Python that reads `PYTHONPATH`."
)


@dataclass(frozen=True)
class ProfiledRun:
    disturbance: str | None
    traces: Path
    profile: Profile
    sampled: bool  # the profile is from Pawl's sampler, as the command wrote no trace
    seconds_in_python: float = 0

    @property
    def is_next_to_empty(self) -> bool:
        return self.sampled and self.seconds_in_python < _LEAST_SECONDS


class CountedRun(NamedTuple):
    disturbance: str | None
    calls: Counter[SampledFunction]
    work: float


class RunProfiler:
    """Its methods raise `RunFailed`, and `PawlError` if a run leaves nothing that can be read."""

    def __init__(self, session: Session, sampler: Sampler, focus: ProfileFocus) -> None:
        self.sampling = True  # it is turned off for a command that has a profiler of its own
        self._session = session
        self._sampler = sampler
        self._focus = focus
        self._first_run: StackTimes = {}

    def profile(self, launch: Launch, seed: int) -> ProfiledRun:
        traces, recording = self._session.new_folder(), self._new_recording(launch) if self.sampling else None
        sample = self._take(launch, seed, Profilers(traces, recording, self._focus.client))
        if traces.is_symlink() or not traces.is_dir():  # what a link leads to is not this run's, and is not to be kept
            traces = self._session.new_folder()
        try:
            profile = self._read(traces, self._focus.work(sample.readings, {}))
        except PawlError as error:
            run = self._sampled(recording, sample, traces) if recording else None
            return _in_place_of_traces(run, traces, error)
        finally:
            if recording:
                storage.remove(recording.folder)
        return ProfiledRun(sample.disturbance, traces, profile, sampled=False)

    def count(self, launch: Launch, seed: int) -> CountedRun:
        recording = self._new_recording(launch, counting=True)
        sample = self._take(launch, seed, Profilers(self._session.new_folder(), recording, self._focus.client))
        work = self._focus.work(sample.readings, {}) or self._focus.benchmark.runs_a_sample
        return CountedRun(None, recording.calls(), work)

    def _read(self, path: Path, work: float | None) -> Profile:
        profile = read_profile(path, work)
        for timings in profile.sources.values():
            if timings.per == "run":  # a reused server was under load several times
                timings.count *= self._focus.benchmark.runs_a_sample
        return profile

    def _sampled(self, recording: PythonRecording, sample: Sample, traces: Path) -> ProfiledRun | None:
        spent = recording.spent()
        total = sum(spent.microseconds.values())
        if not total:
            return None
        self._first_run = self._first_run or spent.microseconds
        timed, file = self._focus.timed(spent.microseconds, self._first_run), traces / FOLDED_FILE
        file.write_text(folded(timed, total / spent.samples), "utf-8")
        profile = self._read(file, self._focus.work(sample.readings, timed))
        return ProfiledRun(sample.disturbance, traces, profile, sampled=True, seconds_in_python=total / 1e6)

    def _new_recording(self, launch: Launch, *, counting: bool = False) -> PythonRecording:
        checkout = self._sampler.prepare(launch.side, launch.commit)
        names = SourceNames(checkout.root, checkout.import_roots)
        return PythonRecording(self._session.new_folder(), names, counting=counting)

    def _take(self, launch: Launch, seed: int, profilers: Profilers) -> Sample:
        sample = self._sampler.take(Launch(launch.side, launch.commit, profilers=profilers), seed)
        if sample.failure:
            raise RunFailed(sample.failure)
        return sample


def _in_place_of_traces(sampled: ProfiledRun | None, traces: Path, error: PawlError) -> ProfiledRun:
    """The samples, with why the command's own traces, if it wrote any, could not be read."""
    has_files = any(file.name != FOLDED_FILE for file in traces.iterdir())
    unread = [str(error).replace(str(traces), "$PAWL_PROFILE")] if has_files else []
    if not sampled or (unread and sampled.is_next_to_empty):
        raise PawlError(unread[0] if unread else NOTHING_RECORDED) from error
    sampled.profile.notes += unread
    return sampled
