"""One launch, live: its server if it has one, its clients, and its teardown."""

from collections import Counter
from math import isfinite
from pathlib import Path
from statistics import fmean

from pawlbot.bench import metrics
from pawlbot.bench.guards import is_guarded
from pawlbot.bench.sample import SEED_LIMIT, Launch, Reading
from pawlbot.config.bench import WALL_TIME, Benchmark, Server, Workload
from pawlbot.errors import did_you_mean
from pawlbot.results.failure import Stage
from pawlbot.runner import storage
from pawlbot.runner.checkout import Checkout
from pawlbot.runner.failures import RunFailed, command_failure
from pawlbot.runner.process import Finished, Process
from pawlbot.runner.readiness import HOST, free_port, wait_until_ready
from pawlbot.runner.redaction import redact
from pawlbot.runner.session import Session

_SERVER_GRACE_SECONDS = 15.0
_TEARDOWN_SECONDS = 300.0


class LiveLaunch:
    """A launch's server and clients. Every method can raise `RunFailed`, and `close` must always be called."""

    def __init__(
        self, session: Session, checkout: Checkout, benchmark: Benchmark, launch: Launch, spent: Counter[str]
    ) -> None:
        self.launch = launch
        self.unread = ""
        self._session = session
        self._checkout = checkout
        self._benchmark = benchmark
        self._spent = spent
        self._env = dict(launch.env)
        self._server: Process | None = None

    def make_ready(self, seed: int) -> None:
        """Boot and warm the server, if there is one."""
        self._env["PAWL_SEED"] = str(seed)
        if server := self._benchmark.server:
            self._boot(server)
            self._warm(server, seed)

    def measure(self, stage: Stage, seed: int) -> dict[str, Reading]:
        """One sample. The runs on a reused server share the luck of its boot, so only their mean counts as one."""
        runs = [self._measure_once(stage, (seed + run) % SEED_LIMIT) for run in range(self._benchmark.runs_a_sample)]
        return {
            name: reading._replace(value=fmean(run[name].value for run in runs))
            for name, reading in runs[0].items()
            if all(name in run for run in runs)
        }

    def _measure_once(self, stage: Stage, seed: int) -> dict[str, Reading]:
        self._env["PAWL_SEED"] = str(seed)
        if self._benchmark.server and self._benchmark.server.reset:
            self._run(self._benchmark.server.reset, "reset")
        readings: dict[str, Reading] = {}
        finished = None
        for prefix, client in self._benchmark.clients.items():
            finished, found = self._run_client(prefix, client, stage)
            readings |= {prefix + name: reading for name, reading in found.items()}
        if missing := metrics.unmatched(self._benchmark.guards, readings):
            message = f"The guard `{missing[0]}` is missing from the result.{did_you_mean(missing[0], readings)}"
            raise self._checkout.failure("guard", "guard-missing", message, finished)
        readings = metrics.configured(self._benchmark, readings)
        for name, reading in readings.items():
            if not isfinite(reading.value) and (reading.primary or is_guarded(self._benchmark, name, reading)):
                message = f"`{name}` is {reading.value}, and a number that decides has to be finite."
                raise self._checkout.failure("result", "bad-result", message, finished)
        return {name: reading for name, reading in readings.items() if isfinite(reading.value)}

    def close(self) -> None:
        self._stop_server()
        if teardown := self._benchmark.teardown:
            command = self._checkout.command(teardown, "teardown", self._env)
            self._checkout.require(self._session.run_regardless(command, _TEARDOWN_SECONDS), "teardown")

    def _boot(self, server: Server) -> None:
        port = free_port()
        self._env |= {"PAWL_PORT": str(port), "PAWL_URL": f"http://{HOST}:{port}"}
        command = self._checkout.command(self.launch.fill(server.command), "server", self._env)
        self._server = self._session.start(command)
        self._spent["boots"] += 1
        if wait_until_ready(self._session, port, server.ready, server.ready_timeout, self._server_is_lost):
            return
        self._require_live_server("boot")
        message = f"The server was not ready on `$PAWL_PORT` within its `ready-timeout` of {server.ready_timeout:g} s."
        raise self._checkout.failure("boot", "timeout", message, self._stop_server())

    def _warm(self, server: Server, seed: int) -> None:
        text = server.warm or next(iter(self._benchmark.clients.values())).command
        for index in range(warming_runs(self._benchmark)):
            # With the sample's own seed, warming would fill the prefix cache with the very prompts to be measured.
            env = {"PAWL_SEED": str((seed + SEED_LIMIT // 2 + index) % SEED_LIMIT)}
            self._run(text, "warmup", env | {"PAWL_OUT": str(self._result_path())})

    def _run_client(self, prefix: str, client: Workload, stage: Stage) -> tuple[Finished, dict[str, Reading]]:
        path = self._result_path()
        finished = self._run(client.command, stage, {"PAWL_OUT": str(path)})
        readings = {}
        if metrics.must_write(self._benchmark, prefix, client) or (self._wants_numbers() and path.exists()):
            readings = self._read(path, client, finished)
        elif path.is_file() and path.stat().st_size:
            self.unread = metrics.what_to_declare(self._names_in(path, client, finished))
        if metrics.is_timed(self._benchmark, prefix, client):
            readings.setdefault(WALL_TIME, Reading(finished.seconds, "s", "lower"))
        storage.remove(path.parent)
        return finished, readings

    def _names_in(self, path: Path, client: Workload, finished: Finished) -> list[str]:
        try:
            return list(self._read(path, client, finished))
        except RunFailed:
            return []

    def _wants_numbers(self) -> bool:
        return bool(self._benchmark.guards or self._benchmark.metrics)

    def _read(self, path: Path, client: Workload, finished: Finished) -> dict[str, Reading]:
        from pawlbot.bench.formats import ResultError, read_results

        root, env = self._checkout.root, self._checkout.env | {k: v for k, v in self._env.items() if v is not None}
        try:
            return read_results(path, client.format or "json", [root, root.parent, path.parent], env)
        except ResultError as error:
            self._require_live_server()
            raise self._checkout.failure("result", "bad-result", redact(str(error), env), finished) from error

    def _run(self, text: str, stage: Stage, env: dict[str, str] | None = None) -> Finished:
        self._session.check()
        self._spent["runs"] += stage != "reset"
        finished = self._checkout.run(self.launch.fill(text), stage, self._benchmark.timeout, self._env | (env or {}))
        self._require_live_server()
        return self._checkout.require(finished, stage)

    def _result_path(self) -> Path:
        return self._session.new_folder() / "result.json"

    def _server_is_lost(self) -> bool:
        """Whether the server has died. One that exits with 0 and leaves a daemon, or has a teardown, has not."""
        if not self._server or not self._server.wait(0):
            return False
        return self._server.status != 0 or (self._server.deserted and not self._benchmark.teardown)

    def _require_live_server(self, stage: Stage = "server") -> None:
        """Raise the server's failure if it has died, since its log explains more than the client's."""
        if self._server_is_lost() and (finished := self._stop_server()):
            raise command_failure(finished, self.launch.side, stage, self._checkout.cwd)

    def _stop_server(self) -> Finished | None:
        server, self._server = self._server, None
        return self._session.stop(server, _SERVER_GRACE_SECONDS) if server else None


def warming_runs(benchmark: Benchmark) -> int:
    """The commands that warm a server after each boot."""
    return min(benchmark.warmup, 1) if benchmark.server and benchmark.server.warm else benchmark.warmup
