"""What `pawl bench` itself costs. The benchmark copies a ready-made result, so nearly all of the time is Pawl's.

A comparison is timed with no warm-ups and with many. The slope is the cost of a run, less that of the bare command,
and the rest is the comparison's.
"""

import json
import signal
import subprocess
import time

from timing.measuring import PAWL, Cost, measure, repeat
from timing.projects import new_repository
from timing.table import Row, Target

BENCH = [PAWL, "bench", "--format", "json"]
COPY = 'cp result.json "$PAWL_OUT"'
WARMUPS = 50
CANCEL_SECONDS = 7.5  # after which Actions kills a step


def rows(plan):
    for size, metrics in plan.scaled(1, 200):
        yield from _overhead(plan, size, metrics)
    if "small" in plan.sizes:
        seconds = _cancel(plan)
        case = "From SIGINT to exit, when the command and its teardown both hang"
        yield Row(case, "", Cost(seconds), targets=(Target(seconds, "<", CANCEL_SECONDS, " s"),))
    for project in plan.projects():
        (project.folder / "pawl.toml").write_text(_config("""command = '''echo '{"time": 1}' >"$PAWL_OUT"'''"""))
        cost = measure([*BENCH, "--base", "HEAD", "--label", "baseline-raise"], project.folder, statuses=(0,))
        project.clean()
        yield Row("A comparison, with its checkouts", project, cost)


def _config(settings):
    return f'[bench.copy]\nmetrics."*".better = "lower"\n{settings}\n'


def _repository(plan, metrics, settings):
    result = json.dumps({f"metric_{number}": 1.5 for number in range(metrics)})
    return new_repository(plan.scratch, {"result.json": result, "pawl.toml": _config(settings)})


def _comparison(plan, size, metrics, warmup):
    folder, saved = _repository(plan, metrics, f"command = '{COPY}'\nwarmup = {warmup}"), plan.scratch / "bench.json"
    cost = repeat(plan.runs_at(size), BENCH, folder, output=saved, statuses=(0,))
    return json.loads(saved.read_bytes())["benchmarks"][0]["runs"], cost


def _overhead(plan, size, metrics):
    (few, cheap), (many, dear) = (_comparison(plan, size, metrics, warmup) for warmup in (0, WARMUPS))
    bare = repeat(5, ["sh", "-c", COPY], _repository(plan, metrics, ""), env={"PAWL_OUT": plan.scratch / "out.json"})
    slope = (dear.wall - cheap.wall) / (many - few)
    targets = (
        Target(1000 * (slope - bare.wall), "<", 20, " ms a run"),
        Target(cheap.wall - few * slope, "<", 1, " s a comparison"),
    )
    yield Row(f"A comparison of {few} runs", f"{metrics:,} metrics", cheap, f"{many} runs: {dear.wall:.2f} s", targets)
    page = measure([PAWL, "report", plan.scratch / "bench.json", "--format", "html"])
    yield Row("`report`, as HTML", f"{metrics:,} metrics", page)


def _cancel(plan):
    stubborn, marker = 'trap "" TERM; sleep 600', plan.scratch / "started"
    folder = _repository(plan, 1, f"command = 'touch {marker}; {stubborn}'\nteardown = '{stubborn}'")
    with subprocess.Popen(BENCH, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as pawl:
        while not marker.exists():
            if pawl.poll() is not None:
                raise RuntimeError(f"`pawl bench` exited {pawl.returncode} before it could be cancelled.")
            time.sleep(0.05)
        started = time.perf_counter()
        pawl.send_signal(signal.SIGINT)
    return time.perf_counter() - started
