"""Running a probe on both sides."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pawlbot.definitions.difftest import Scenario
from pawlbot.difftest.probes.observations import Content, Observation, compare_observations, read_arrays, read_content
from pawlbot.difftest.side import DifftestSide, delete, files_matching
from pawlbot.difftest.tracing import Tracing
from pawlbot.errors import PawlError
from pawlbot.jsondiff.numbers import Closeness
from pawlbot.jsondiff.reading import array_format
from pawlbot.results.difftest import Probe, Problem
from pawlbot.results.durations import rough_duration
from pawlbot.runner import storage
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.process import MAX_LOG_BYTES, MAX_STDOUT_BYTES, Finished
from pawlbot.runner.readiness import HOST
from pawlbot.runner.server import RunningServer, new_address

_OUT = "$PAWL_OUT"
# In a warning or a traceback. Any edit above that line moves it.
_SOURCE_LINE = re.compile(rb'(<checkout>/[^\s":]{1,300}\.py(?::|\\?", line ))\d+(?=: \w*Warning|, in )')
_KEPT = ("__pycache__", ".git")


class _Incomparable(PawlError):
    def __init__(self, reason: str, excerpt: str = "") -> None:
        super().__init__(reason)
        self.excerpt = excerpt


class Probing:
    """Runs the probes on both sides. Its attributes hold what is known so far, should the run be cut short."""

    def __init__(self, base: DifftestSide, head: DifftestSide, scenarios: Sequence[Scenario]) -> None:
        self.base, self.head = base, head
        self.scenarios = scenarios
        self.probes: list[Probe] = []
        self.problems: list[Problem] = []
        self._pristine: dict[DifftestSide, Pristine] = {}

    def compare(self, tracing: Tracing) -> None:
        patterns = {pattern for scenario in self.scenarios for pattern in scenario.probe.files}
        self._pristine = {side: Pristine(side, patterns) for side in (self.base, self.head) if self.scenarios}
        for scenario in self.scenarios:
            try:
                self.probes.append(self._judge(scenario, tracing))
            except (_Incomparable, RecursionError) as error:
                failure = error if isinstance(error, _Incomparable) else _Incomparable("Its JSON is nested too deeply.")
                self.probes.append(Probe(name=scenario.name, identical=False, outcome="error"))
                self.problems.append(Problem(name=scenario.name, reason=str(failure), excerpt=failure.excerpt))

    def _judge(self, scenario: Scenario, tracing: Tracing) -> Probe:
        def observe(side: DifftestSide) -> Observation:
            return self._observe(side, scenario, tracing)

        def compare(head: Observation) -> Probe:
            closeness = Closeness(scenario.probe.rtol, scenario.probe.atol)
            return compare_observations(scenario.name, bases, head, scenario.probe.key, closeness)

        # With the head in the middle, any clock that moved before or after it has also moved between the base's runs.
        bases = [observe(self.base)]
        head = observe(self.head)
        bases.append(observe(self.base))
        _check_comparable(scenario, bases, head)
        if not (probe := compare(head)).differs:
            return probe
        # Two runs can agree by chance on a coarse time or a small random choice, so a difference must come twice.
        again = observe(self.head)
        bases.append(observe(self.base))
        probe, second = compare(head), compare(again)
        if probe.differs != second.differs:
            return replace(probe if probe.differs else second, outcome="unstable")
        working = {0, scenario.probe.status}
        if all(base.status in working for base in bases) and not working & {head.status, again.status}:
            changes = (replace(probe.changes[0], excerpt=head.excerpt),)
            return replace(probe, outcome="broken", changes=changes, records=())
        return probe

    def _observe(self, side: DifftestSide, scenario: Scenario, tracing: Tracing) -> Observation:
        folder = side.session.new_folder()
        lacking = {path: entry for path, entry in scenario.scripts.items() if not (side.root / path).exists()}
        side.place({**lacking, **scenario.inputs})
        try:
            # Runs can agree by chance on the order of a small set, which would then pass for a difference.
            seed = side.checkout.env.get("PYTHONHASHSEED", "0")
            env = {**tracing.environment(side), "PAWL_OUT": str(folder / "out"), "PYTHONHASHSEED": seed}
            env |= new_address() if scenario.probe.server else {}
            with _serving(side, scenario, env, tracing):
                finished = side.run(scenario.command, scenario.name, scenario.probe.timeout, env, folder / "stdout")
            if not finished.timed_out:
                outputs = dict(_outputs(side, scenario, folder, finished, env))
                unwritten = frozenset(p for p in scenario.probe.files if not files_matching(side.root, p))
                return Observation(finished.status, outputs, finished.excerpt, unwritten)
        except RunFailed as error:
            failure = error.failure
            if failure.cause != "change":
                raise _Incomparable(f"At the {side.name}: {failure.message}", failure.excerpt) from error
            return Observation(
                None, excerpt=f"{failure.message}\n{failure.excerpt}".strip(), ending="its server failed"
            )
        finally:
            self._pristine[side].restore()
            storage.remove(folder)
        if side is self.base:
            timeout = rough_duration(scenario.probe.timeout)
            raise _Incomparable(f"It timed out at the base, after {timeout}.", finished.excerpt)
        return Observation(None, excerpt=finished.excerpt)


@contextmanager
def _serving(side: DifftestSide, scenario: Scenario, env: Mapping[str, str], tracing: Tracing) -> Iterator[None]:
    """Each run has a fresh server, if the probe has one, so that none sees what an earlier one left."""
    if (config := scenario.probe.server) is None:
        yield
        return
    server = RunningServer(side.session, side.checkout, side.command(config.command, "server", env))
    try:
        server.wait_until_ready(config)
        yield
        server.require_alive()
    finally:
        server.stop()
    if server.process.status != 0:
        tracing.problems.add("a probe's server records its lines only if it exits by itself on SIGTERM")


def _outputs(
    side: DifftestSide, scenario: Scenario, folder: Path, finished: Finished, env: Mapping[str, str]
) -> Iterator[tuple[str, Content]]:
    if finished.truncated or (finished.log.exists() and finished.log.stat().st_size >= MAX_LOG_BYTES):
        limits = f"{MAX_STDOUT_BYTES >> 20} MB of stdout or {MAX_LOG_BYTES >> 20} MB of stderr"
        raise _Incomparable(f"At the {side.name} it printed over the limit of {limits}.")
    for name, path in _files(side, scenario, folder, finished).items():
        if path.exists() and path.stat().st_size > MAX_STDOUT_BYTES:
            raise _Incomparable(f"At the {side.name}, `{name}` is over the limit of {MAX_STDOUT_BYTES >> 20} MB.")
        raw = path.read_bytes() if path.exists() else b""
        try:
            yield name, _content(raw, name, side, scenario, env)
        except PawlError as error:
            if finished.ok:  # a probe that failed may have left half a file, and its status says more
                raise _Incomparable(f"At the {side.name}, {error}") from error


def _files(side: DifftestSide, scenario: Scenario, folder: Path, finished: Finished) -> dict[str, Path]:
    files = {"stdout": folder / "stdout", "stderr": finished.log}
    files |= {_OUT + str(path).removeprefix(str(folder / "out")): path for path in files_matching(folder, "out")}
    for pattern in scenario.probe.files:
        files |= {str(path.relative_to(side.root)): path for path in files_matching(side.root, pattern)}
    return files


def _content(raw: bytes, name: str, side: DifftestSide, scenario: Scenario, env: Mapping[str, str]) -> Content:
    if kind := array_format(raw, name):
        return read_arrays(raw, kind, name, scenario.probe)
    return read_content(_without_places(raw, side, env), name, scenario.probe)


def _without_places(raw: bytes, side: DifftestSide, env: Mapping[str, str]) -> bytes:
    """Without the paths, the address and the line numbers that differ between sides that behave the same."""
    stand_ins = {str(side.root): "<checkout>", env["PAWL_OUT"]: _OUT}
    if "PAWL_PORT" in env:
        stand_ins |= {f"{host}:{env['PAWL_PORT']}": f"{host}:$PAWL_PORT" for host in (HOST, "localhost")}
    for place, stand_in in stand_ins.items():
        raw = raw.replace(os.fsencode(place), stand_in.encode())
    return _SOURCE_LINE.sub(rb"\1N", raw)


def _check_comparable(scenario: Scenario, bases: Sequence[Observation], head: Observation) -> None:
    """Raise if the runs show nothing about the change: both sides fail or wrote nothing, or the base varies."""
    first, second = bases
    if not {0, scenario.probe.status} & {run.status for run in (*bases, head)}:
        fix = f"Repair it, or set `status = {first.status}` if failing is what it should show."
        raise _Incomparable(f"It fails on both sides. {fix}", first.excerpt)
    if first.status != second.status:
        raise _Incomparable(f"Two runs of the base exited with {first.status} and {second.status}.")
    if absent := first.unwritten & head.unwritten:
        raise _Incomparable(f"Neither side wrote `{min(absent)}`.", first.excerpt)


class Pristine:
    """Puts a checkout back as it was, so that no run of a probe sees what an earlier one left.

    It watches the folders that the commit has. Inside those that `setup` made, it watches only `patterns`.
    """

    def __init__(self, side: DifftestSide, patterns: Iterable[str]) -> None:
        self._side = side
        self._patterns = list(patterns)
        self._tree = side.repository.tree(side.commit)
        self._folders = {".", *(str(parent) for path in self._tree for parent in PurePosixPath(path).parents)}
        self._seeds = {path: (path.read_bytes(), path.stat().st_mode) for path in self._declared()}
        self._stamps = self._survey()

    def restore(self) -> None:
        root, now = self._side.root, self._survey()
        for path in [*(root / name for name in now.keys() - self._stamps.keys()), *self._declared()]:
            delete(path)
        edited = [path for path, stamp in self._stamps.items() if now.get(path) != stamp and path in self._tree]
        self._side.place({path: self._tree[path] for path in edited})
        for path, (content, mode) in self._seeds.items():
            self._side.write(str(path.relative_to(root)), content, mode)
        if edited or self._seeds:
            self._stamps = self._survey()

    def _declared(self) -> list[Path]:
        return [path for pattern in self._patterns for path in files_matching(self._side.root, pattern)]

    def _survey(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        for folder in self._folders:
            with suppress(OSError), os.scandir(self._side.root / folder) as entries:
                for entry in entries:
                    if entry.name not in _KEPT:
                        stat = entry.stat(follow_symlinks=False)
                        stamps[f"{folder}/{entry.name}".removeprefix("./")] = (stat.st_mtime_ns, stat.st_size)
        return stamps
