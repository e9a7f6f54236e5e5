"""Taking one sample of a benchmark. `pawl bench` and `pawl explore` both measure through this."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from pawlbot.bench.live_launch import LiveLaunch
from pawlbot.bench.sample import Launch, Sample, merged
from pawlbot.config.bench import Benchmark
from pawlbot.errors import PawlError
from pawlbot.git.repository import Repository
from pawlbot.results.failure import Stage
from pawlbot.runner.checkout import Checkout, Recipe
from pawlbot.runner.failures import RunFailed, full_disk
from pawlbot.runner.gpu.lease import Lease, lease_gpus
from pawlbot.runner.session import Session

_FRESH_CHECK_SECONDS = 1.0


class Sampler:
    """Sets up checkouts and takes single samples of one benchmark. Get one from `open_sampler`."""

    def __init__(self, session: Session, repository: Repository, benchmark: Benchmark, lease: Lease | None) -> None:
        self.devices = tuple(gpu.device for gpu in lease.gpus) if lease else ()
        self.warmups = benchmark.warmup_samples
        self._session = session
        self._repository = repository
        self._benchmark = benchmark
        self._recipe = Recipe(
            benchmark.setup,
            benchmark.setup_timeout,
            benchmark.setup_cache,
            benchmark.folder,
            benchmark.fixed_env,
            benchmark.pass_env,
            benchmark.python_path,
        )
        self._parts = benchmark.launches
        self._lease = lease
        self._spent: Counter[str] = Counter()
        self._only_set_up: dict[Checkout, LiveLaunch | None] = {}  # None once a sample has taken over its teardown
        self._free_at = self._started = time.monotonic()
        self.running: tuple[str, float] | None = None  # the side and start of a sample that has not finished

    @property
    def runs(self) -> int:
        """Benchmark commands executed so far, warm-ups included."""
        return self._spent["runs"]

    @property
    def boots(self) -> int:
        return self._spent["boots"]

    def prepare(self, side: str, commit: str) -> Checkout:
        """The side's checkout, set up. Benchmarks with the same setup share it. Raises `RunFailed`."""
        ready = self._session.once(self._key(side, commit), lambda: self._set_up(Launch(side, commit)))
        if isinstance(ready, RunFailed):
            raise ready
        if self._benchmark.setup and ready not in self._only_set_up:
            self._only_set_up[ready] = self._new_launch(ready, Launch(side, commit))
        return ready

    def release(self, side: str, commit: str) -> None:
        """Delete a checkout. A later sample of it builds it again."""
        if isinstance(checkout := self._session.forget(self._key(side, commit)), Checkout):
            if live := self._only_set_up.pop(checkout, None):
                with suppress(RunFailed):
                    live.close()
            checkout.discard()

    def take(self, launch: Launch, seed: int, *, warmup: bool = False) -> Sample:
        """Run the benchmark once. A failure is part of the sample; only `Cancelled` and `OutOfTime` are raised."""
        started = time.monotonic()
        try:
            checkout = self.prepare(launch.side, launch.commit)
            if time.monotonic() - self._free_at > _FRESH_CHECK_SECONDS:
                self._wait_for_gpus("gpu-busy", "Another program is using it.")
            started = time.monotonic()
            self._started = started
            stage: Stage = "warmup" if warmup else "run"
            sample = merged([self._take(checkout, part, launch, seed, stage) for part in self._parts])
        except RunFailed as error:
            sample, self.running = Sample(failure=error.failure), None
        except (OSError, PawlError):  # Pawl's own files need room too
            if not (full := full_disk("", "run", self._session.scratch, None)):
                raise
            sample, self.running = Sample(failure=full.failure), None
        return replace(sample, seconds=time.monotonic() - started)

    def abandon(self) -> None:
        """Quietly tear down each side that was set up and never got to run."""
        with ExitStack() as stack:
            for live in filter(None, self._only_set_up.values()):
                stack.enter_context(suppress(RunFailed))
                stack.callback(live.close)

    def _key(self, side: str, commit: str) -> str:
        return repr((side, commit, self._recipe))

    def _set_up(self, launch: Launch) -> Checkout | RunFailed:
        checkout = None
        try:
            checkout = Checkout(self._session, self._repository, launch.side, launch.commit, self._recipe)
            with self._torn_down_on_error(self._new_launch(checkout, launch)):
                checkout.set_up()
        except RunFailed as error:
            if checkout:
                checkout.discard()
            return error  # remembered, so that a broken setup runs once
        return checkout

    def _take(self, checkout: Checkout, part: Benchmark, launch: Launch, seed: int, stage: Stage) -> Sample:
        if self._lease:
            launch = replace(launch, env=self._lease.driver.selecting(self._lease.gpus) | dict(launch.env))
        live = LiveLaunch(self._session, checkout, part, launch, self._spent)
        self.running = launch.side, self._started
        self._only_set_up[checkout] = None
        self._free_at = 0
        with self._torn_down_on_error(live):
            live.make_ready(seed)
            watch = self._lease and self._lease.watch(containers=bool(self._benchmark.teardown))
            try:
                readings = live.measure(stage, seed)
            finally:
                use = watch.finish(self._session.cancellation.clip(5, spare=5)) if watch else None
            readings = live.with_gpu_usage(readings, use)
        live.close()
        self.running = None
        self._wait_for_gpus("gpu-not-freed", "If the benchmark starts a container, stop it in `teardown`.")
        return Sample(readings=readings, gpu=use, unread=live.unread)

    def _new_launch(self, checkout: Checkout, launch: Launch) -> LiveLaunch:
        return LiveLaunch(self._session, checkout, self._parts[0], launch, self._spent)

    def _wait_for_gpus(self, error: str, advice: str) -> None:
        if self._lease:
            self._lease.wait_until_free(error, advice)
            self._free_at = time.monotonic()

    @staticmethod
    @contextmanager
    def _torn_down_on_error(live: LiveLaunch) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(RunFailed):  # the first failure is the one to report
                live.close()
            raise


@contextmanager
def open_sampler(session: Session, repository: Repository, name: str, benchmark: Benchmark) -> Iterator[Sampler]:
    """Hold the benchmark's GPUs while the sampler is open. Raises `RunFailed` if they are missing or stay busy."""
    session.progress.show(f"{name}: starting")
    with lease_gpus(session, benchmark.gpus, benchmark.gpu_wait, benchmark.fixed_env) as lease:
        sampler = Sampler(session, repository, benchmark, lease)
        try:
            yield sampler
        finally:
            sampler.abandon()
