"""One launch, live: its server if it has one, its clients, and its teardown."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import isfinite
from pathlib import Path
from statistics import fmean

from pawlbot.bench import metrics
from pawlbot.bench.guards import decides
from pawlbot.bench.sample import SEED_LIMIT, Launch, Profilers, Reading
from pawlbot.config.bench import USAGE_METRICS, WALL_TIME, Benchmark, Server, Workload
from pawlbot.config.matrix import cell_prefix, cells_of, in_command, in_text
from pawlbot.errors import did_you_mean
from pawlbot.profiles.sampling.timeline import QUIET_MICROSECONDS
from pawlbot.results.bench import GpuUse
from pawlbot.results.failure import Stage
from pawlbot.runner import storage
from pawlbot.runner.checkout import Checkout, Variables
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.process import Finished, ShellCommand
from pawlbot.runner.redaction import redact
from pawlbot.runner.server import RunningServer, new_address
from pawlbot.runner.session import Session
from pawlbot.runner.usage import ResourceUsage

_TEARDOWN_SECONDS = 300.0


class LiveLaunch:
    """A launch's server and clients. Every method can raise `RunFailed`, and `close` must always be called.

    The benchmark is one of `Benchmark.launches`.
    """

    def __init__(
        self, session: Session, checkout: Checkout, benchmark: Benchmark, launch: Launch, spent: Counter[str]
    ) -> None:
        self.launch = launch
        self.unread = ""
        self._session = session
        self._checkout = checkout
        self._benchmark = benchmark
        self._spent = spent
        self._cell = cells_of(benchmark.matrix)[0]  # the others differ only in the clients' commands
        varying = benchmark.env.keys() - benchmark.fixed_env.keys()
        self._env = {name: in_text(benchmark.env[name], self._cell) for name in varying} | dict(launch.env)
        self._server: RunningServer | None = None
        self._boot_seconds = 0.0
        self._client_usage: list[ResourceUsage] = []

    def make_ready(self, seed: int) -> None:
        """Boot and warm the server, if there is one."""
        self._env["PAWL_SEED"] = str(seed)
        if server := self._benchmark.server:
            with self._naming_the_cell(cell_prefix(self._cell)):
                self._boot(server)
                self._warm(server, seed)

    def measure(self, stage: Stage, seed: int) -> dict[str, Reading]:
        """One sample. The runs on a reused server share the luck of its boot, so only their mean counts as one."""
        before = self._server.process.usage() if self._server else ResourceUsage()
        runs = [self._measure_once(stage, (seed + run) % SEED_LIMIT) for run in range(self._benchmark.runs_a_sample)]
        readings = {
            name: reading._replace(value=fmean(run[name].value for run in runs))
            for name, reading in runs[0].items()
            if all(name in run for run in runs)
        }
        return metrics.with_usage(self._benchmark, readings, self._host_usage(before))

    def with_gpu_usage(self, readings: dict[str, Reading], use: GpuUse | None) -> dict[str, Reading]:
        """The sample's last reading. Only now can it be seen whether a guard on what Pawl measures has its number."""
        if use and use.peak_memory_mib is not None:
            readings = metrics.with_usage(self._benchmark, readings, {"peak_gpu_memory": use.peak_memory_mib * 2**20})
        self._require_guards(self._benchmark.guards.keys() & USAGE_METRICS, readings)
        return readings

    def _host_usage(self, before: ResourceUsage) -> dict[str, float]:
        """With a server, it is what is measured, and its clients only supply the load."""
        runs = self._benchmark.runs_a_sample
        if self._server:
            now = self._server.process.usage()
            cpu_time = (now.cpu_seconds - before.cpu_seconds) / runs
            return {"peak_memory": now.peak_bytes, "cpu_time": max(cpu_time, 0), "boot_time": self._boot_seconds}
        return {
            "peak_memory": max(usage.peak_bytes for usage in self._client_usage),
            "cpu_time": sum(usage.cpu_seconds for usage in self._client_usage),
        }

    def _require_guards(
        self, guards: Iterable[str], readings: dict[str, Reading], finished: Finished | None = None
    ) -> None:
        # A guard for one cell may be another launch's to report. The first pair shows whether any did.
        expected = [name for name in guards if not (self._benchmark.matrix and "=" in name)]
        if missing := metrics.unmatched(expected, readings):
            message = f"The guard `{min(missing)}` is missing from the result.{did_you_mean(min(missing), readings)}"
            raise self._checkout.failure("guard", "guard-missing", message, finished)

    def _measure_once(self, stage: Stage, seed: int) -> dict[str, Reading]:
        self._env["PAWL_SEED"] = str(seed)
        if self._benchmark.server and self._benchmark.server.reset:
            self._run(in_command(self._benchmark.server.reset, self._cell), "reset")
        readings: dict[str, Reading] = {}
        finished = None
        for prefix, client in self._benchmark.clients.items():
            with self._naming_the_cell(prefix):
                finished, found = self._run_client(prefix, client, stage)
            self._client_usage.append(finished.usage)
            readings |= _prefixed(prefix, found)
        self._require_guards(self._benchmark.guards.keys() - USAGE_METRICS, readings, finished)
        if fault := metrics.unit_fault(self._benchmark, readings):
            raise self._checkout.failure("guard", "guard-unit", fault, None)
        readings = metrics.configured(self._benchmark, readings)
        for name, reading in readings.items():
            if metrics.is_impossible(name, reading, decides=decides(self._benchmark, name, reading)):
                message = f"`{name}` is {reading.value:g}, which is no measurement."
                raise self._checkout.failure("result", "bad-result", message, finished)
        return {name: reading for name, reading in readings.items() if isfinite(reading.value)}

    def close(self) -> None:
        if self._server:
            self._server.stop()
        if teardown := self._benchmark.teardown:
            command = self._checkout.command(in_command(teardown, self._cell), "teardown", self._env)
            self._checkout.require(self._session.run_regardless(command, _TEARDOWN_SECONDS), "teardown")

    @contextmanager
    def _naming_the_cell(self, prefix: str) -> Iterator[None]:
        try:
            yield
        except RunFailed as error:
            if not self._benchmark.matrix:
                raise
            raise RunFailed(replace(error.failure, message=f"At `{prefix[:-1]}`: {error.failure.message}")) from error

    def _boot(self, server: Server) -> None:
        self._env |= new_address()
        text = self.launch.fill(in_command(server.command, self._cell))
        command = self._command(text, "server", self._env, None, self.launch.profilers)
        started = time.monotonic()
        self._server = RunningServer(self._session, self._checkout, command, may_detach=bool(self._benchmark.teardown))
        self._spent["boots"] += 1
        self._server.wait_until_ready(server)
        self._boot_seconds = time.monotonic() - started

    def _warm(self, server: Server, seed: int) -> None:
        text = in_command(server.warm or "", self._cell) or next(iter(self._benchmark.clients.values())).command
        for index in range(warming_runs(self._benchmark)):
            # With the sample's own seed, warming would fill the prefix cache with the very prompts to be measured.
            env = {"PAWL_SEED": str((seed + SEED_LIMIT // 2 + index) % SEED_LIMIT)}
            self._run(text, "warmup", env | {"PAWL_OUT": str(self._result_path())})

    def _run_client(self, prefix: str, client: Workload, stage: Stage) -> tuple[Finished, dict[str, Reading]]:
        path = self._result_path()
        output = path.with_name("stdout") if client.pattern else None
        with self._profiling(prefix) as profilers:
            finished = self._run(client.command, stage, {"PAWL_OUT": str(path)}, output, profilers)
        readings = {}
        if output or metrics.must_write(self._benchmark, prefix, client) or (self._wants_numbers() and path.exists()):
            readings = self._read(output or path, prefix, client, finished)
        elif path.is_file() and path.stat().st_size:
            self.unread = metrics.what_to_declare(self._names_in(path, prefix, client, finished))
        if metrics.is_timed(self._benchmark, prefix, client):
            readings.setdefault(WALL_TIME, Reading(finished.seconds, "s", "lower"))
        storage.remove(path.parent)
        return finished, readings

    @contextmanager
    def _profiling(self, client: str) -> Iterator[Profilers | None]:
        """What is to watch this client. A server has the sampler, which counts only while the client runs."""
        profilers = self.launch.profilers
        if not profilers or profilers.client != client:
            yield None
        elif self._server and profilers.recording:
            self._session.sleep(QUIET_MICROSECONDS / 1e6)
            with profilers.recording.under_load():
                yield profilers._replace(recording=None)
        else:
            yield profilers

    def _names_in(self, path: Path, prefix: str, client: Workload, finished: Finished) -> list[str]:
        try:
            return list(self._read(path, prefix, client, finished))
        except RunFailed:
            return []

    def _wants_numbers(self) -> bool:
        return bool(self._benchmark.guards or self._benchmark.metrics)

    def _read(self, path: Path, prefix: str, client: Workload, finished: Finished) -> dict[str, Reading]:
        from pawlbot.bench.formats import ResultError, read_output, read_results

        root, env = self._checkout.root, self._checkout.env | {k: v for k, v in self._env.items() if v is not None}
        folders = [root, root.parent, path.parent]
        try:
            if client.pattern:
                return read_output(path, client.pattern, folders, env)
            declared = metrics.declared_in(self._benchmark, prefix)
            return read_results(path, client.format or "json", folders, env, declared)
        except ResultError as error:
            self._require_live_server()
            raise self._checkout.failure("result", "bad-result", redact(str(error), env), finished) from error

    def _run(
        self,
        text: str,
        stage: Stage,
        env: dict[str, str] | None = None,
        stdout: Path | None = None,
        profilers: Profilers | None = None,
    ) -> Finished:
        self._session.check()
        self._spent["runs"] += stage != "reset"
        variables = self._env | (env or {})
        command = self._command(self.launch.fill(text), stage, variables, stdout, profilers)
        finished = self._session.run(replace(command, exact_stdout=False), self._benchmark.timeout)
        self._require_live_server()
        return self._checkout.require(finished, stage)

    def _command(
        self, text: str, name: str, env: Variables, stdout: Path | None, profilers: Profilers | None
    ) -> ShellCommand:
        if not profilers:
            return self._checkout.command(text, name, env, stdout)
        startup = profilers.recording.folder if profilers.recording else None
        env = {**env, "PAWL_PROFILE": str(profilers.traces)}
        return self._checkout.command(text, f"profiled-{name}", env, stdout, startup)

    def _result_path(self) -> Path:
        return self._session.new_folder() / "result.json"

    def _require_live_server(self) -> None:
        if self._server:
            self._server.require_alive()


def _prefixed(prefix: str, readings: dict[str, Reading]) -> dict[str, Reading]:
    return {
        prefix + name: reading._replace(identity=prefix + reading.identity) if reading.identity else reading
        for name, reading in readings.items()
    }


def warming_runs(benchmark: Benchmark) -> int:
    """The commands that warm a server after each boot."""
    return min(benchmark.warmup, 1) if benchmark.server and benchmark.server.warm else benchmark.warmup
