"""Profiled pairs: after a verdict, within its budget, and with no effect on it."""

import gzip
import json
import signal
import sqlite3
import subprocess
import sys
from collections import Counter, defaultdict

import pytest

from pawlbot.bench.pairs import RunPair
from pawlbot.bench.profiling import keeping
from pawlbot.bench.profiling.counts import with_counts
from pawlbot.bench.profiling.focus import focus_on
from pawlbot.bench.profiling.runs import CountedRun
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import Benchmark
from pawlbot.profiles.comparison import compare
from pawlbot.profiles.model import Frame, Profile, ProfiledPair, Timings
from pawlbot.profiles.sampling.records import SampledFunction
from pawlbot.results.bench import MetricResult
from tests.support.benchmarks import COPY, SPEED, bench, change, config, verdicts
from tests.support.processes import lines_of, wait_until
from tests.support.repo import PAWL

# It has a profiler of its own, which writes folded stacks, and it notes each run.
TRACING = f"""
echo "$PAWL_SIDE${{PAWL_PROFILE:+ profiled}}" >> "$RUNS"
{COPY}
if [ -n "$PAWL_PROFILE" ]; then . ./profiler.sh; fi
"""
STACKS = "printf 'main;parse 4000\\nmain;solve {}\\n' > $PAWL_PROFILE/perf.folded"


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", str(tmp_path / "runs"))
    return lambda: lines_of(tmp_path / "runs")


def slower(repo, *settings, profiler=None, speed=5):
    repo.change(
        {
            "pawl.toml": config(SPEED, "warmup = 0", *settings, command=TRACING),
            "result.json": '{"speed": 10}',
            "profiler.sh": STACKS.format(4000),
        },
        {"result.json": json.dumps({"speed": speed}), "profiler.sh": profiler or STACKS.format(9000)},
    )


def test_a_worse_verdict_is_explained_by_pairs_that_do_not_count(repo, runs, tmp_path):
    slower(repo)
    env = {"PAWL_PROFILE": "/inherited", "GITHUB_ACTIONS": "true"}
    status, benchmark = bench(repo, "--logs", tmp_path / "logs", env=env)
    profile = benchmark["profile"]
    assert "`pawl-logs` artifact), in `profiles/demo`" in profile["notes"][0]
    assert (status, profile["rows"][0]["name"], profile["rows"][0]["blamed"]) == (1, "solve", True)
    assert ["profiled" in run for run in runs()] == [False] * benchmark["runs"] + [True] * 12
    assert (len(benchmark["samples"]), profile["pairs"]) == (2 * benchmark["pairs"], 6)
    kept = tmp_path / "logs/profiles/demo"
    again = repo.pawl("profile", "diff", kept / "base", kept / "head", "--format", "json").json
    assert (again["pairs"], again["rows"][0]["name"]) == (6, "solve")
    saved = tmp_path / "result.json"
    saved.write_text(repo.pawl("bench", "--format", "json").stdout)
    for form in ("markdown", "text", "html"):
        assert "solve" in repo.pawl("report", saved, "--format", form).stdout


@pytest.mark.parametrize(
    ("speed", "setting", "flags", "profiled"),
    [
        (10, "", [], 0),
        (10, "", ["--profile"], 12),
        (5, "", ["--no-profile"], 0),
        (5, "profile = false", [], 0),
        (5, "budget.runs = 14", [], 4),
        (5, "budget.runs = 10", [], 0),
    ],
)
def test_when_it_profiles_and_for_how_long(repo, runs, speed, setting, flags, profiled):
    slower(repo, setting, speed=speed)
    status, benchmark = bench(repo, *flags)
    assert (status, sum("profiled" in run for run in runs())) == (int(speed == 5), profiled)
    assert bool(benchmark["profile"]) == bool(profiled)


@pytest.mark.parametrize(
    ("profiler", "reason"),
    [
        ("exit 3", "A profiled run failed on the head"),
        ("echo starting; echo 'nsys: not found' >&2; exit 127", "Its output ends: `nsys: not found`"),
        ("true", "It wrote no trace"),
        ('rmdir $PAWL_PROFILE; echo "a;b 1" > old.folded; ln -s "$PWD" $PAWL_PROFILE', "It wrote no trace"),
        ("""echo '{"traceEvents": [{"ph":' > $PAWL_PROFILE/cut.json""", "$PAWL_PROFILE/cut.json"),
    ],
)
def test_a_failure_in_profiling_changes_nothing(repo, runs, profiler, reason):
    slower(repo, profiler=profiler, speed=10)
    status, benchmark = bench(repo, "--profile")
    assert (status, benchmark["verdict"], benchmark["failure"], benchmark["profile"]) == (0, "pass", None, None)
    assert reason in benchmark["notes"][-1]


def test_cancelling_while_profiling_keeps_the_verdict_and_resuming_can_profile(repo, runs, tmp_path):
    slower(repo, profiler=f"${{HANG:-}}\n{STACKS.format(9000)}")
    command = ["env", "HANG=sleep 60", *PAWL, "bench", "--format", "json"]
    with subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as pawl:
        wait_until(lambda: "head profiled" in runs())
        pawl.send_signal(signal.SIGINT)
        (tmp_path / "saved.json").write_bytes(pawl.communicate()[0])
    assert pawl.returncode == 1
    status, benchmark = bench(repo, "--resume", tmp_path / "saved.json", "--profile")
    assert (status, benchmark["pairs"], benchmark["profile"]["rows"][0]["name"]) == (1, 5, "solve")
    assert benchmark["notes"] == []


def test_a_command_that_hangs_only_when_profiled_is_given_up(repo, runs, monkeypatch):
    monkeypatch.setattr("pawlbot.bench.profiling.explaining._LEAST_HUNG_SECONDS", 0)
    monkeypatch.setattr("pawlbot.bench.profiling.explaining._HUNG_SLOWDOWN", 2)
    slower(repo, profiler="sleep 600")
    status, benchmark = bench(repo)
    assert (status, benchmark["notes"][-1]) == (1, "There is no profile. The time for profiling ran out.")


def test_every_verdict_comes_before_any_profile(repo, runs):
    slower(repo, config(SPEED, command=TRACING, name="second"))
    repo.pawl("bench")
    profiled = ["profiled" in run for run in runs()]
    assert (profiled, sum(profiled)) == (sorted(profiled), 24)


def test_only_the_cell_that_got_worse_is_profiled(repo, runs):
    noting = 'echo "{n}${PAWL_PROFILE:+ profiled}" >> "$RUNS"; cp {n}.json "$PAWL_OUT"'
    command = f"{noting}; [ -z $PAWL_PROFILE ] || {STACKS.format(1)}"
    files = {"pawl.toml": config(SPEED, "matrix.n = [1, 2]", "budget.runs = 16", command=command)}
    repo.change(files | {"1.json": '{"speed": 9}', "2.json": '{"speed": 9}'}, {"2.json": '{"speed": 3}'})
    assert "`n=2`" in bench(repo)[1]["profile"]["notes"][0]
    assert {run for run in runs() if "profiled" in run} == {"2 profiled"}


SERVER = """
    import os, socket, threading, time
    from handling import handle

    def boot():
        time.sleep(0.03)

    def serve(client):
        with client:
            if b"load" in client.recv(1000):
                handle()
            client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n")

    boot()
    listener = socket.create_server(("127.0.0.1", int(os.environ["PAWL_PORT"])))
    while True:
        threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()
"""
HANDLING = """
    import time

    def look_up():
        time.sleep(0.02)

    def handle():
        for _ in range({}):
            look_up()
"""
CLIENT = """
    import os, socket
    with socket.create_connection(("127.0.0.1", os.environ["PAWL_PORT"])) as server:
        server.sendall(b"load")
        server.recv(1000)
"""


def test_a_python_server_is_profiled_under_load_with_no_configuration(repo):
    repo.write({"server.py": SERVER, "client.py": CLIENT, "handling.py": HANDLING.format(1)})
    server = f'server = {{ command = "{sys.executable} server.py", ready = "/", reuse = true, reset = "true" }}'
    change(
        repo, {"speed": 9}, {"speed": 3}, SPEED, "warmup = 0", server, command=f"{sys.executable} -S client.py; {COPY}"
    )
    repo.commit({"handling.py": HANDLING.format(3)})
    _, benchmark = bench(repo)
    rows = benchmark["profile"]["rows"]
    assert verdicts(benchmark) == {"speed": "worse"}
    assert (rows[0]["name"], rows[0]["blamed"], rows[0]["calls"]) == ("look_up", True, [1, 3])
    assert "boot" not in [row["name"] for row in rows]


def test_start_up_is_not_blamed_when_the_slower_side_does_less_work():
    load, step = (SampledFunction(name, "app.py", 1) for name in ("load", "step"))

    def sampled(work):
        own = {(Frame("function", "load", "app.py"),): 5.0, (Frame("function", "step", "app.py"),): 1.0}
        return Profile({"python": Timings(per="unit of work", count=work, own=defaultdict(float, own))})

    def counted(*works):
        return RunPair(*(CountedRun(None, Counter({load: 1, step: 3 * work}), work) for work in works))

    pairs = with_counts([ProfiledPair(sampled(100), sampled(80))] * 6, [counted(50, 40), counted(52, 39)])
    assert [(row.name, row.blamed, row.calls) for row in compare(pairs).rows] == [("step", True, (3, 3))]


def stack(*frames):
    return tuple(SampledFunction(*frame.split(), 1) for frame in frames)


def test_imports_count_only_where_the_metric_can_have_timed_them():
    loading = "_find_and_load <stdlib>/importlib/_bootstrap.py"
    at_top, lazy = stack("<module> run.py", loading), stack("<module> run.py", "step run.py", loading)
    stacks = {at_top: 1e6, lazy: 1e5}
    whole, part = (
        focus_on(Benchmark(command="run"), MetricResult(name=name, verdict="worse")) for name in ("wall_time", "speed")
    )
    assert (whole.timed(stacks, stacks), part.timed(stacks, stacks)) == (stacks, {lazy: 1e5})
    assert part.timed({at_top: 1e6, lazy: 1e3}, stacks) == {lazy: 1e3}
    assert part.timed(stacks, {at_top: 1e6, lazy: 1e3}) == stacks


def test_a_base_that_takes_next_to_no_time_is_profiled_too(repo):
    repo.write({"main.py": "import time\ndef work():\n    time.sleep(0.003)\nwork()\n"})
    command = f"{sys.executable} main.py; {COPY}"
    change(repo, {"speed": 9}, {"speed": 3}, SPEED, "warmup = 0", "budget.runs = 14", command=command)
    repo.commit({"main.py": "import time\ndef work():\n    time.sleep(0.2)\nwork()\n"})
    profile = bench(repo)[1]["profile"]
    assert (profile["pairs"], profile["rows"][0]["name"]) == (2, "work")


def test_a_harness_that_runs_for_a_fixed_time_is_counted_by_its_iterations():
    loop = "runner site-packages/pytest_benchmark/fixture.py"
    parsing = stack("test_parse t.py", loop, "parse a.py")
    stacks = {parsing: 1e6, stack("test_parse t.py", "make_input t.py"): 5e5, stack("test_dump t.py", loop): 1e6}
    name = "tests/t.py::test_parse[a.b]"
    focus = focus_on(Benchmark(command="pytest", format="pytest-benchmark"), MetricResult(name=name, verdict="worse"))
    assert focus.timed(stacks, stacks) == {parsing: 1e6}
    assert focus.work({name: Reading(0.004, "s"), "t.py::test_dump": Reading(1, "s")}, {parsing: 1e6}) == 250
    assert focus_on(Benchmark(command="run"), None).work({"iterations": Reading(40)}, stacks) == 40


def test_kept_traces_hold_no_secret_and_stay_within_their_limit(tmp_path, monkeypatch):
    def pair(padding=0):
        for side in RunPair._fields:
            (folder := tmp_path / side).mkdir()
            trace = json.dumps({"argv": "serve swordfish9", "is_key": True, "padding": " " * padding})
            (folder / "trace.json.gz").write_bytes(gzip.compress(trace.encode()))
            (folder / "opaque.nsys-rep").write_bytes(b"\0packed")
            (folder / "link").symlink_to(__file__)
            for name, value in {"clean": "/bin", "leaky": "swordfish9"}.items():
                database = sqlite3.connect(folder / f"{name}.sqlite")
                database.executescript(f"create table env (value); insert into env values ('{value}')")
                database.close()
        return RunPair(tmp_path / "base", tmp_path / "head")

    monkeypatch.setattr(keeping, "MOST_KEPT_BYTES", 100_000)
    keeper = keeping.TraceKeeper(tmp_path / "kept", {"HF_TOKEN": "swordfish9"})
    keeper.keep(pair())
    keeper.keep(pair(padding=50_000))
    kept = sorted(str(file.relative_to(keeper.folder)) for file in keeper.folder.rglob("*") if file.is_file())
    assert kept == [f"{side}/1/{name}" for side in RunPair._fields for name in ("clean.sqlite", "trace.json.gz")]
    trace = json.loads(gzip.decompress((keeper.folder / "head/1/trace.json.gz").read_bytes()))
    assert (trace["argv"], keeper.withheld) == ("serve ***", True)
