"""From a run's output to the metrics that are compared, through `pawl bench`."""

import json
import shlex
import sys

import pytest

from tests.support.benchmarks import COPY, SPEED, bench, change, classed, config, verdicts

PYTHON = shlex.quote(sys.executable)
LINES = "pattern = '^(?P<name>\\w+): (?P<value>[\\d.,]+) (?P<unit>\\S+)$'"


def printing(repo, base, head, *settings):
    repo.change({"pawl.toml": config(*settings, "warmup = 0", command="cat out"), "out": base}, {"out": head})


def test_a_pattern_reads_standard_output(repo):
    printing(repo, "loading\nadd: 2 ms\n\x1b[1mmul: 1,200 GB/s\x1b[0m\n", "mul: 1.2 TB/s\nadd: 4000 us\n", LINES)
    status, benchmark = bench(repo)
    assert (status, verdicts(benchmark)) == (1, {"add": "worse", "mul": "same"})


@pytest.mark.parametrize(
    ("head", "cause"),
    [("nothing", "matches nothing"), ("speed 5 speed 5", "Two results"), ("speed 1.2.3", "not a number")],
)
def test_output_that_a_pattern_cannot_read_is_a_bad_result(repo, head, cause):
    printing(repo, "speed 5", head, "pattern = 'speed (?P<speed>[0-9.]+)'", SPEED)
    status, benchmark = bench(repo)
    assert (status, benchmark["failure"]["error"]) == (1, "bad-result") and cause in benchmark["failure"]["message"]


@pytest.mark.parametrize("pattern", ["'(unclosed'", "'speed ([0-9]+)'"])
def test_a_pattern_that_names_no_number_is_refused(repo, pattern):
    printing(repo, "1", "2", f"pattern = {pattern}")
    outcome = repo.pawl("bench")
    assert outcome.status == 2 and "bench.demo.pattern" in outcome.stderr


@pytest.mark.parametrize(
    ("base", "head", "guard", "status"),
    [
        ("150 ms", "0.25 s", 'max = 200, unit = "ms"', 1),
        ("150 ms", "0.2 s", 'max = 200, unit = "ms"', 0),
        ("150 ms", "160 ms", 'tolerance = 5, unit = "ms"', 1),
        ("310 TFLOPS", "290 TFLOPS", 'min = 300, unit = "TFLOP/s"', 1),
        ("150 ms", "151 ms", 'tolerance = "5%"', 0),
        ("150 ms", "250 ms", "max = 200", 2),
        ("150 ms", "250 ms", "tolerance = 5", 2),
        ("310 TFLOPS", "290 TFLOPS", "min = 300", 2),
        ("150 ms", "250 ms", 'max = 200, unit = "GB"', 2),
    ],
)
def test_a_guards_amounts_are_never_taken_in_a_unit_that_nobody_wrote(repo, base, head, guard, status):
    printing(repo, f"step: {base}", f"step: {head}", LINES, f"guards.step = {{ {guard} }}")
    found, benchmark = bench(repo)
    assert found == status
    assert classed(benchmark) == ("base", "guard", "guard-unit", "harness") if status == 2 else not benchmark["failure"]


def test_a_guard_does_not_hold_across_units_that_do_not_convert(repo):
    printing(repo, "step: 8 ms", "step: 0.001 it/s", LINES, 'guards.step = { tolerance = "5%" }', "budget.runs = 6")
    benchmark = bench(repo)[1]
    assert benchmark["verdict"] == "inconclusive" and "does not convert" in benchmark["guards"][0]["reason"]


def test_output_for_a_pattern_keeps_its_numbers_and_has_no_secret_on_disk(repo, monkeypatch, tmp_path):
    monkeypatch.setenv("SERVICE_PASSWORD", "made-up-value")
    stdout, copy = "$(dirname $PAWL_OUT)/stdout", tmp_path / "copy"
    command = f"echo $SERVICE_PASSWORD; echo per_token: 1.25ms; until grep -q 25ms {stdout}; do sleep 0.01; done"
    settings = "pattern = 'token: (?P<step>[\\d.]+)(?P<unit>ms)'", 'pass-env = ["SERVICE_PASSWORD"]', 'timeout = "20s"'
    repo.change({"pawl.toml": config(*settings, "warmup = 0", command=f"{command}; cp {stdout} {copy}")}, {"a": "1"})
    assert verdicts(bench(repo)[1]) == {"step": "same"}
    assert copy.read_text() == "***\nper_token: 1.25ms\n"


def test_a_round_takes_its_objectives_direction_and_its_limit_from_a_pattern(repo):
    script = (
        'case "$*" in *big) echo rate: 200 tok/s; echo p99: 1.2 s;; *mid) echo rate: 150 tok/s; echo p99: 190 ms;; '
    )
    script += "*) echo rate: 100 tok/s; echo p99: 150 ms;; esac"
    settings = config(LINES, 'guards.p99 = { max = 200, unit = "ms" }', "warmup = 0", command="sh run.sh {args}")
    settings += '[explore.tune]\nbench = "demo"\ngrid = { "--size" = ["big", "mid"] }\n'
    repo.commit({"pawl.toml": settings, "run.sh": script})
    assert "objective" in repo.pawl("explore", "--plan").stderr
    repo.commit({"pawl.toml": settings + 'objective = "rate"\n'})
    assert "sh run.sh --size mid" in repo.pawl("explore").stdout


def test_a_limit_on_memory_takes_a_unit(repo):
    change(repo, {"speed": 1}, {"speed": 1, "other": 1}, SPEED, 'guards.peak_memory = { max = 1, unit = "GB" }')
    status, benchmark = bench(repo)
    assert status == 0 and 0 < benchmark["guards"][0]["head"] < 1


def test_a_limit_on_pawls_own_measure_needs_a_unit_that_converts(repo):
    change(repo, {"speed": 1}, {"speed": 2}, SPEED, 'guards.cpu_time = { max = 500, unit = "millis" }')
    assert classed(bench(repo)[1]) == ("base", "guard", "guard-unit", "harness")


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        ({"model_id": "small"}, "incomparable"),
        ({"request_rate": 40}, "incomparable"),
        ({"label": "head", "burstiness": 1.0}, "better"),
    ],
)
def test_a_lone_row_is_not_compared_with_one_of_another_model_or_load(repo, head, verdict):
    row = {"completed": 8, "label": "base", "model_id": "big", "request_rate": 4, "output_throughput": 100}
    change(repo, row, row | head | {"output_throughput": 200}, 'format = "vllm"', "warmup = 0")
    assert verdicts(bench(repo)[1]) == {"output_throughput": verdict}


def test_a_head_in_another_unit_is_not_shown_in_the_bases(repo):
    printing(repo, "step: 20 it/s", "step: 2 s/it", LINES)
    [metric] = bench(repo)[1]["metrics"]
    assert (metric["verdict"], metric["base"], metric["head"]) == ("incomparable", 20, None)


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ("M,Triton\n1,2.5\n2,3.5", '"Triton" = { better = "higher" }'),
        ("M,latency_ms\n1,2.5", '"latency_ms" = { better = "lower" }'),
        ("M,tokens_per_s\n1,2.5", '"tokens_per_s" = { better = "higher" }'),
    ],
)
def test_the_suggested_metric_covers_every_row_and_points_the_right_way(repo, table, advice):
    repo.change({"pawl.toml": config('format = "csv"', "warmup = 0"), "result.json": table}, {"code": "1"})
    assert advice in bench(repo)[1]["failure"]["message"]


def test_adding_a_workload_does_not_hide_another_ones_slowdown(repo):
    def rows(*workloads):
        fields = [{"completed": 8, "request_rate": rate, "output_throughput": speed} for rate, speed in workloads]
        return "\n".join(map(json.dumps, fields))

    files = {"pawl.toml": config('format = "vllm"', "warmup = 0"), "result.json": rows((4, 100))}
    repo.change(files, {"result.json": rows((8, 100), (4, 50))})
    status, benchmark = bench(repo)
    speeds = {name: verdict for name, verdict in verdicts(benchmark).items() if "throughput" in name}
    assert (status, speeds) == (1, {"output_throughput": "worse", "request_rate=8 output_throughput": "added"})


@pytest.mark.parametrize(
    ("name", "settings", "status"),
    [
        ("p99_latency", "", 1),
        ("ttft_ms", "", 1),
        ("step", ', unit = "s"', 1),
        ("loss", "", 0),
        ("time_delta_ms", "", 0),
    ],
)
def test_a_negative_time_is_a_bad_result_and_not_an_improvement(repo, name, settings, status):
    change(repo, {name: 5}, {name: -5}, f'metrics.{name} = {{ better = "lower"{settings} }}', "warmup = 0")
    found, benchmark = bench(repo)
    assert found == status and (not status or classed(benchmark) == ("head", "result", "bad-result", "change"))


def test_memory_is_always_measured_and_decides_only_when_declared_by_name(repo):
    command = f"{PYTHON} -SE hold.py; {COPY}"
    files = {"result.json": '{"speed": 1}', "hold.py": "held = b'x' * 30_000_000"}
    star = config('metrics."*" = { better = "higher" }', "warmup = 0", command=command)
    named = config("metrics.peak_memory = {}", "warmup = 0", command=f"{PYTHON} -SE hold.py", name="named")
    repo.change(files | {"pawl.toml": star + named}, {"hold.py": "held = b'x' * 60_000_000"})
    status, benchmark = bench(repo, "demo")
    [memory] = [metric for metric in benchmark["usage"] if metric["name"] == "peak_memory"]
    assert (status, memory["primary"]) == (0, False)
    assert memory["head"] - memory["base"] == pytest.approx(30e6, rel=0.1)
    status, benchmark = bench(repo, "named")
    assert (status, verdicts(benchmark)["peak_memory"]) == (1, "worse")


def test_a_star_guards_no_usage_and_a_large_move_is_in_the_headline(repo):
    settings = config(SPEED, 'guards."*o*" = {}', "warmup = 0", command=f"{PYTHON} -SE hold.py; {COPY}")
    files = {"pawl.toml": settings, "result.json": '{"speed": 1, "score": 1}', "hold.py": ""}
    repo.change(files, {"hold.py": "held = b'x' * 90_000_000"})
    outcome = repo.pawl("bench")
    assert (outcome.status, outcome.stdout.startswith("Benchmarks: 1 unchanged; peak memory +")) == (0, True)


SERVER = """
import os, socket, time
held = b"x" * {megabytes} * 1_000_000
time.sleep({seconds})
with socket.create_server(("127.0.0.1", int(os.environ["PAWL_PORT"]))):
    time.sleep(300)
"""


def test_a_servers_memory_and_boot_are_measured_and_can_be_guarded(repo):
    settings = [SPEED, "warmup = 0", f'server.command = "exec {PYTHON} -SE serve.py"', "guards.peak_memory.max = 6e7"]
    files = {"pawl.toml": config(*settings), "result.json": '{"speed": 1}'}
    base, head = SERVER.format(megabytes=1, seconds=0), SERVER.format(megabytes=80, seconds=0.2)
    repo.change(files | {"serve.py": base}, {"serve.py": head})
    status, benchmark = bench(repo)
    [guard] = benchmark["guards"]
    assert (status, guard["held"]) == (1, False) and guard["head"] > 80e6 > 4 * guard["base"]
    assert next(metric["head"] for metric in benchmark["usage"] if metric["name"] == "boot_time") > 0.2


def test_a_guard_on_gpu_memory_does_not_hold_without_a_gpu(repo):
    change(repo, {"speed": 1}, {"speed": 1}, SPEED, "guards.peak_gpu_memory.max = 1e9")
    status, benchmark = bench(repo)
    assert (status, benchmark["failure"]["error"]) == (2, "guard-missing")


def test_a_checkout_has_the_branches_that_asv_looks_up(repo):
    change(repo, {"speed": 1}, {"speed": 1}, SPEED, command=f"git rev-parse main published; {COPY}")
    repo.git("update-ref", "refs/remotes/origin/published", "main")
    assert bench(repo)[0] == 0
