"""The one way to measure: a whole process, from its start to its exit."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

PROGRAMS = Path(sys.executable).parent
PAWL = str(PROGRAMS / "pawl")
SAMPLE_SECONDS = 0.1
SAMPLING_SHARE = 0.02  # of one core. Large processes take longer to sample, and so are sampled less often
IMPORT_EVERYTHING = """
import importlib, pkgutil, pawlbot, scipy.special
for module in pkgutil.walk_packages(pawlbot.__path__, "pawlbot."):
    if not module.name.endswith("__main__"):
        try:
            importlib.import_module(module.name)
        except ImportError:  # an extra that is not installed
            pass
"""


class Cost(NamedTuple):
    wall: float
    cpu: float | None = None
    megabytes: float | None = None


def prepare_environment(scratch):
    """Make every later process run as users have it, with bytecode, but without their cache or their GitHub."""
    for name in [name for name in os.environ if name.startswith(("PAWL_", "GITHUB_", "GH_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = os.pathsep.join([str(PROGRAMS), os.environ["PATH"]])
    os.environ["PAWL_CACHE_DIR"] = str(scratch / "cache")
    os.environ["PAWL_DATA_DIR"] = str(scratch / "data")
    subprocess.run([sys.executable, "-c", IMPORT_EVERYTHING], check=True)


def tree_megabytes(processes):
    """Proportional set size where there is one, since forked workers share most of their pages."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            info = process.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total / 2**20


def measure(command, folder=None, *, env=None, statuses=(0, 1), output=os.devnull):
    """One run. Its memory is the greater of its largest process's exact peak, and the sampled peak of them all."""
    with tempfile.TemporaryDirectory() as scratch:
        figures, errors = Path(scratch, "figures"), Path(scratch, "errors")
        launch = [sys.executable, "-IS", Path(__file__).with_name("launcher.py"), figures, *command]
        variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
        with Path(output).open("wb") as stdout, errors.open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            sampled = _watch(subprocess.Popen(launch, cwd=folder, env=variables, **streams))
        complaint = errors.read_text(errors="replace")[-2000:]
        status, wall, cpu, peak = map(float, figures.read_text().split() if figures.exists() else [127] * 4)
    # A crash exits 1 too, and would pass for a very quick verdict.
    if status not in statuses or "Traceback (most recent call last)" in complaint:
        raise RuntimeError(f"`{' '.join(map(str, command))[:300]}` exited {status:.0f}: {complaint}")
    return Cost(wall, cpu, max(sampled, peak / 2**20))


def measure_cold(command, folder=None, *, env=None, **options):
    """One run with an empty cache, as on a fresh runner."""
    with tempfile.TemporaryDirectory() as cache:
        return measure(command, folder, env=(env or {}) | {"PAWL_CACHE_DIR": cache}, **options)


def middle(costs):
    """The median times, and the highest memory."""
    walls, cpus, memories = zip(*costs, strict=True)
    return Cost(median(walls), median(cpus), max(memories))


def repeat(runs, command, folder=None, **options):
    return middle(measure(command, folder, **options) for _ in range(runs))


def in_sequence(costs):
    walls, cpus, memories = zip(*costs, strict=True)
    return Cost(sum(walls), sum(cpus), max(memories))


def _watch(launcher):
    peak, pause = 0, SAMPLE_SECONDS
    with launcher:
        while True:
            with suppress(subprocess.TimeoutExpired):
                launcher.wait(pause)
                return peak
            spent = time.thread_time()
            with suppress(psutil.Error):
                peak = max(peak, tree_megabytes(psutil.Process(launcher.pid).children(recursive=True)))
            pause = max(SAMPLE_SECONDS, (time.thread_time() - spent) / SAMPLING_SHARE)
