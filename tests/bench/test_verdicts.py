import json

import pytest

from pawlbot.bench.sample import Reading
from tests.support.benchmarks import COPY, SPEED, bench, change, classed, config, verdicts
from tests.support.processes import lines_of

# Alternately 20% above and below 100, with the sides out of step.
NOISY = 'echo >> count; echo "{\\"speed\\": $((80 + ($(wc -l < count) + $(cat result.json)) % 2 * 40))}" > $PAWL_OUT'
SERVING = {"completed": 100, "total_output_tokens": 5000, "output_throughput": 900.0, "median_ttft_ms": 40.0}


@pytest.mark.parametrize(("head", "verdict", "status"), [(90, "worse", 1), (110, "better", 0), (100, "same", 0)])
def test_the_change_and_its_interval(repo, tmp_path, head, verdict, status):
    change(repo, {"speed": 100}, {"speed": head}, SPEED, command=f"echo >> {tmp_path}/runs; {COPY} {{args}}")
    outcome, benchmark = bench(repo, "--no-profile")
    (metric,) = benchmark["metrics"]
    assert (outcome, metric["verdict"]) == (status, verdict)
    assert metric["change"] == pytest.approx(head / 100 - 1)
    assert metric["interval"][0] <= metric["change"] <= metric["interval"][1]
    assert metric["head_samples"] == [head] * benchmark["pairs"]
    assert benchmark["runs"] == len(lines_of(tmp_path / "runs")) == 2 * benchmark["pairs"] + 2 <= 12


def test_pairs_share_a_fresh_seed_in_balanced_order_after_discarded_warm_ups(repo, tmp_path):
    cold = 'test -e warm || echo \'{"speed": 1}\' > "$PAWL_OUT"; touch warm'
    command = f"echo $PAWL_SIDE $PAWL_SEED >> {tmp_path}/runs; {COPY}; {cold}"
    change(repo, {"speed": 100}, {"speed": 50}, SPEED, command=command)
    _, benchmark = bench(repo, "--no-profile")
    sides, seeds = zip(*map(str.split, lines_of(tmp_path / "runs")[2:]), strict=True)
    assert seeds[::2] == seeds[1::2]
    assert len(set(seeds)) == benchmark["pairs"]
    assert sorted(sides[0:4:2]) == sorted(sides[4:8:2]) == ["base", "head"]
    assert set(benchmark["metrics"][0]["base_samples"]) == {100}


def test_only_a_command_is_measured_by_its_wall_time(repo):
    change(repo, {}, {}, "budget.runs = 6", command="sleep 0.02")
    _, benchmark = bench(repo)
    (metric,) = benchmark["metrics"]
    assert (metric["name"], metric["unit"], metric["better"]) == ("wall_time", "s", "lower")
    assert min(metric["base_samples"]) >= 0.02
    assert not benchmark["notes"]


@pytest.mark.parametrize(("result", "advice"), [({"tps": 5}, '`metrics."tps" = {'), ([1], "the tool's `format`")])
def test_a_result_that_nothing_reads_is_an_error(repo, result, advice):
    repo.commit({"pawl.toml": config(command="sh run.sh"), "run.sh": COPY, "result.json": json.dumps(result)})
    status, benchmark = bench(repo)
    assert (status, benchmark["failure"]["cause"], benchmark["metrics"]) == (2, "harness", [])
    assert advice in benchmark["failure"]["message"]


def test_wall_time_can_be_chosen_over_a_result(repo):
    change(repo, {"tps": 5}, {"tps": 5}, "metrics.wall_time = {}", 'budget.time = "1ms"')
    assert [metric["name"] for metric in bench(repo)[1]["metrics"] if metric["primary"]] == ["wall_time"]


def test_a_spent_budget_is_inconclusive_and_says_what_it_would_take(repo):
    change(repo, 0, 1, SPEED, "budget.runs = 8", command=NOISY)
    status, benchmark = bench(repo)
    assert (status, benchmark["verdict"], benchmark["runs"]) == (0, "inconclusive", 10)
    assert benchmark["metrics"][0]["more_runs"] > 0
    strict = repo.pawl("bench", "--strict")
    assert strict.status == 2
    assert strict.stdout.startswith("Benchmarks: 1 inconclusive\n")


def test_a_spent_time_budget_stops_after_the_pair(repo):
    change(repo, 0, 1, SPEED, 'budget.time = "1ms"', command=NOISY)
    _, benchmark = bench(repo)
    assert (benchmark["verdict"], benchmark["pairs"]) == ("inconclusive", 1)


def test_the_time_limit_blames_no_one_and_passes_nothing(repo):
    repo.commit({"pawl.toml": config(command="sleep 300") + config(command="true", name="later")})
    result = repo.pawl("bench", "--time-limit", "1", "--format", "json").json
    assert result["verdict"] == "inconclusive"
    assert not any(benchmark["failure"] for benchmark in result["benchmarks"])
    assert result["skipped"][-1]["name"] == "later"


def test_only_primary_metrics_decide(repo):
    secondary = 'metrics."mem*" = { better = "lower", primary = false }'
    wide = 'metrics.load = { better = "lower", margin = "50%" }'
    base, head = {"speed": 9, "memory": 1, "load": 10, "size": 1}, {"speed": 18, "memory": 2, "load": 11, "size": 2}
    change(repo, base, head, SPEED, secondary, wide)
    status, benchmark = bench(repo)
    assert status == 0
    assert verdicts(benchmark) == {"speed": "better", "load": "same", "memory": "worse", "size": "incomparable"}


def test_a_primary_metric_that_vanished_fails_unless_waived(repo):
    change(repo, {"speed": 100}, {"pace": 100}, SPEED)
    status, benchmark = bench(repo)
    assert (status, verdicts(benchmark)) == (1, {"speed": "removed", "pace": "added"})
    status, benchmark = bench(repo, "--label", "baseline-raise")
    assert (status, benchmark["verdict"]) == (0, "waived")


def test_known_units_convert_and_others_are_incomparable(repo):
    base = [{"name": "a", "unit": "ms", "value": 2000}, {"name": "b", "unit": "ms", "value": 5}]
    head = [{"name": "a", "unit": "s", "value": 2}, {"name": "b", "unit": "ops/s", "value": 5}]
    change(repo, base, head, 'format = "github-action-benchmark"')
    _, benchmark = bench(repo)
    assert (benchmark["verdict"], verdicts(benchmark)) == ("inconclusive", {"a": "same", "b": "incomparable"})


@pytest.mark.parametrize(
    ("guard", "accuracy", "held"),
    [
        ("{ tolerance = 0.01 }", 0.79, True),
        ("{ tolerance = 0.01 }", 0.78, False),
        ('{ tolerance = "5%" }', 0.77, True),
        ("{}", 0.9, False),
        ('{ better = "higher" }', 0.9, True),
        ("{ min = 0.5 }", 0.5, True),
        ("{ min = 0.5 }", 0.4, False),
        ("{ max = 0.85 }", 0.9, False),
        ("{ min = 0.5, tolerance = 0.1 }", 0.6, False),
        ('{ better = "equal" }', 0.9, False),
        ('{ better = "lower" }', 0.9, False),
    ],
)
def test_faster_but_wrong_fails(repo, guard, accuracy, held):
    change(repo, {"speed": 1, "score": 0.8}, {"speed": 2, "score": accuracy}, SPEED, f"guards.score = {guard}")
    status, benchmark = bench(repo)
    assert (status, benchmark["guards"][0]["held"]) == (0 if held else 1, held)


def test_a_guard_with_no_direction_breaks_either_way_and_says_what_to_declare(repo):
    change(repo, {"speed": 1, "loss": 0.1}, {"speed": 2, "loss": 9.9}, SPEED, "guards.loss.tolerance = 0.01")
    outcome = repo.pawl("bench")
    assert (outcome.status, outcome.stdout.startswith("Benchmarks: 1 guard broken")) == (1, True)
    assert 'better = "higher"' in " ".join(outcome.stdout.split())


def test_an_undecided_guard_is_inconclusive(repo):
    change(
        repo,
        0,
        1,
        'guards.speed = { tolerance = "5%" }',
        "metrics.other.primary = false",
        "budget.runs = 8",
        command=NOISY,
    )
    outcome = repo.pawl("bench", "--strict")
    assert (outcome.status, outcome.stdout.splitlines()[0]) == (2, "Benchmarks: 1 guard undecided")


@pytest.mark.parametrize(("speed", "status"), [(1, 0), (9, 1)])
def test_a_limit_holds_for_a_benchmark_that_only_the_head_can_run(repo, speed, status):
    added = {"pawl.toml": config("guards.speed.max = 5"), "result.json": json.dumps({"speed": speed})}
    repo.change({"README": ""}, added)
    outcome, benchmark = bench(repo)
    assert (outcome, benchmark["guards"][0]["undecided"]) == (status, False)


@pytest.mark.parametrize(("settings", "sleep"), [("", 300), ("warmup = 0", 300), ('budget.time = "1ms"', 1)])
def test_a_head_that_uses_up_the_time_fails(repo, settings, sleep):
    change(repo, 0, sleep, settings, command="sleep $(cat result.json)")
    status, benchmark = bench(repo, "--time-limit", "3" if sleep > 1 else "5m")
    assert (status, classed(benchmark)) == (1, ("head", "run", "timeout", "change"))


def test_a_seed_on_which_the_head_is_wild_is_run_again_and_keeps_it_from_passing(repo):
    second = "echo >> runs; [ $(wc -l < runs) != 2 ] || echo $PAWL_SEED > hard"
    slow = """[ "$PAWL_SIDE $PAWL_SEED" != "head $(cat hard)" ] || echo '{"speed": 10}' > $PAWL_OUT"""
    change(
        repo,
        {"speed": 100},
        {"speed": 100},
        SPEED,
        "warmup = 0",
        "budget.runs = 20",
        command=f"{COPY}; {second}; {slow}",
    )
    (metric,) = bench(repo)[1]["metrics"]
    assert (metric["verdict"], metric["note"]) == ("inconclusive", "far worse in 2 of the head's runs")
    assert metric["interval"][0] < -metric["margin"]
    assert metric["head"] / metric["base"] - 1 == pytest.approx(metric["change"])


@pytest.mark.parametrize("name", ["case-$$", "case-$PAWL_SEED"])
def test_names_that_differ_between_runs_of_the_base_are_the_benchmarks_fault(repo, name):
    command = f"""echo '[{{"name": "'{name}'", "unit": "s", "value": 1}}]' > $PAWL_OUT"""
    change(repo, 0, 1, 'format = "customSmallerIsBetter"', command=command)
    status, benchmark = bench(repo)
    assert (status, classed(benchmark)) == (2, ("", "result", "unsteady-names", "harness"))


@pytest.mark.parametrize(
    ("settings", "status"), [("", 0), ("guards.ratio = {}", 1), ('metrics.ratio.better = "lower"', 1)]
)
def test_a_nan_stops_a_run_only_if_it_decides(repo, monkeypatch, settings, status):
    def read(path, *_):
        return {name: Reading(value, primary=False) for name, value in json.loads(path.read_text()).items()}

    monkeypatch.setattr("pawlbot.bench.formats.read_results", read)
    change(repo, {"speed": 1, "ratio": 1}, {"speed": 1, "ratio": float("nan")}, SPEED, settings)
    assert bench(repo)[0] == status


@pytest.mark.parametrize("verb", ["bench", "difftest", "explore"])
def test_a_head_that_the_base_contains_is_refused(repo, verb):
    change(repo, {"speed": 100}, {"speed": 200}, SPEED)
    outcome = repo.pawl(verb, "--base", "HEAD", "--head", "main")
    assert (outcome.status, "--exact" in outcome.stderr) == (2, True)


def test_exact_compares_two_commits_as_given(repo):
    change(repo, {"speed": 100}, {"speed": 200}, SPEED)
    status, benchmark = bench(repo, "--base", "HEAD", "--head", "main", "--exact")
    assert (status, benchmark["metrics"][0]["change"]) == (1, pytest.approx(-0.5))


def test_faster_by_doing_less_fails_with_no_guard_declared(repo):
    change(repo, SERVING, SERVING | {"completed": 99, "output_throughput": 1200.0}, 'format = "vllm"')
    status, benchmark = bench(repo)
    assert status == 1
    assert [guard["name"] for guard in benchmark["guards"] if not guard["held"]] == ["completed"]


def test_a_declared_guard_that_is_missing_fails(repo):
    change(repo, {"speed": 1, "score": 1}, {"speed": 2}, SPEED, "guards.score = {}")
    status, benchmark = bench(repo)
    assert (status, classed(benchmark)) == (1, ("head", "guard", "guard-missing", "change"))


@pytest.mark.parametrize(
    ("script", "status", "expected"),
    [
        ("exit 3", 1, ("warmup", "exit", "change")),
        ("kill -SEGV $$", 1, ("warmup", "signal", "change")),
        ("echo CUDA out of memory; exit 1", 1, ("warmup", "out-of-memory", "change")),
        ("echo No space left on device; exit 1", 2, ("warmup", "disk-full", "environment")),
        ("true", 1, ("result", "bad-result", "change")),
        ("""echo '{"speed": NaN}' > $PAWL_OUT""", 1, ("result", "bad-result", "change")),
    ],
)
def test_a_head_that_breaks_is_classed(repo, script, status, expected):
    files = {"pawl.toml": config(SPEED, command=". ./run.sh"), "run.sh": COPY, "result.json": '{"speed": 1}'}
    repo.change(files, {"run.sh": script})
    outcome, benchmark = bench(repo)
    assert (outcome, classed(benchmark)) == (status, ("head", *expected))


@pytest.mark.parametrize(
    ("settings", "command", "expected"),
    [
        ("warmup = 0", "exit 1", ("run", "exit")),
        ('timeout = "50ms"', "sleep 300", ("warmup", "timeout")),
        ('setup = "no-such-program"', "true", ("setup", "not-found")),
        ('folder = "absent"', "true", ("setup", "not-found")),
    ],
)
def test_failing_on_the_base_is_an_error(repo, settings, command, expected):
    change(repo, {}, {}, settings, command=command)
    status, benchmark = bench(repo)
    assert (status, classed(benchmark)) == (2, ("base", *expected, "harness"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [('metrics.sped = { better = "higher" }', "Did you mean `speed`?"), ('format = "json"', "which way is better")],
)
def test_a_definition_that_can_decide_nothing_is_an_error(repo, settings, message):
    change(repo, {"speed": 1}, {"speed": 1}, settings)
    status, benchmark = bench(repo)
    assert status == 2
    assert message in benchmark["failure"]["message"]


def test_no_secret_reaches_the_result_or_the_logs(repo, tmp_path):
    secret = "correct-horse-battery"
    settings = ('pass-env = ["HF_TOKEN"]', f'env.API_KEY = "{secret}-2"')
    change(repo, {}, {}, *settings, command="echo saw $HF_TOKEN $API_KEY [$OTHER_TOKEN]; exit 1")
    _, benchmark = bench(repo, "--logs", tmp_path / "logs", env={"HF_TOKEN": secret, "OTHER_TOKEN": "withheld"})
    assert benchmark["failure"]["excerpt"] == "saw *** *** []"
    assert secret not in json.dumps(benchmark) + "".join(log.read_text() for log in (tmp_path / "logs").iterdir())


def test_a_declared_metric_in_quotes_is_explained(repo):
    change(repo, {"speed": "1.5", "other": 1}, {"speed": "2.5", "other": 1}, SPEED)
    status, benchmark = bench(repo)
    assert status == 2
    assert "It has: other. A value that is quoted" in benchmark["failure"]["message"]


def test_a_declared_metric_that_the_base_lacks_is_no_pass(repo):
    change(repo, {"speed": None, "other": 1}, {"speed": 1, "other": 1}, SPEED)
    status, benchmark = bench(repo)
    assert status == 2
    assert "base's result has no metric `speed`" in benchmark["failure"]["message"]


@pytest.mark.parametrize(
    ("head", "settings", "verdict"),
    [(100, "", "pass"), (200, "", "inconclusive"), (200, 'metrics."*".better = "lower"', "fail")],
)
def test_a_move_in_no_named_direction_is_neither_passed_nor_waived(repo, head, settings, verdict):
    sides = ([{"name": "t", "unit": "s", "value": 1}, {"name": "m", "unit": "MB", "value": n}] for n in (100, head))
    change(repo, *sides, 'format = "github-action-benchmark"', settings)
    assert bench(repo, "--label", "baseline-raise")[1]["verdict"] == verdict


def test_a_plain_name_selects_that_metric_in_every_row(repo):
    slower = SERVING | {"median_ttft_ms": 80}
    files = {"pawl.toml": config('format = "vllm"', "metrics.median_ttft_ms.primary = false")}
    rows = [
        {"result.json": "\n".join(json.dumps(row | {"request_rate": rate}) for rate in (4, 8))}
        for row in (SERVING, slower)
    ]
    repo.change(files | rows[0], rows[1])
    status, benchmark = bench(repo)
    assert (status, len([metric for metric in benchmark["metrics"] if not metric["primary"]])) == (0, 2)


def test_a_result_error_holds_no_secret(repo):
    command = """echo '{"results": [{"command": "'$HF_TOKEN'", "median": 1, "exit_codes": [1]}]}' > $PAWL_OUT"""
    change(repo, {}, {}, 'format = "hyperfine"', 'pass-env = ["HF_TOKEN"]', command=command)
    _, benchmark = bench(repo, env={"HF_TOKEN": "made-up-value"})
    assert benchmark["failure"]["message"].startswith("`***` failed")


def test_trouble_in_one_benchmark_loses_no_other(repo):
    later = config('folder = "sub"', command="rm -r ../sub", name="later")
    repo.commit({"pawl.toml": config(SPEED) + later, "result.json": '{"speed": 1}', "sub/file": ""})
    outcome = repo.pawl("bench", "--format", "json")
    assert (outcome.status, [result["verdict"] for result in outcome.json["benchmarks"]]) == (2, ["pass", "error"])
