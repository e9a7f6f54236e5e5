import pytest

from pawlbot.config.bench import Benchmark
from pawlbot.config.model import Config
from pawlbot.definitions.benchmarks import affected_benchmarks
from pawlbot.definitions.configs import Configs
from tests.support.benchmarks import SPEED, bench, change, config, verdicts

FAST, SLOW = '{"speed": 100}', '{"speed": 80}'


def test_a_change_cannot_loosen_a_benchmark_without_the_label(repo):
    repo.change(
        {"pawl.toml": config(SPEED), "result.json": FAST},
        {"pawl.toml": config(SPEED, 'margin = "50%"'), "result.json": SLOW},
    )
    status, benchmark = bench(repo)
    assert (status, benchmark["definition"]["margin"]) == (1, 0.03)
    assert "baseline-raise" in benchmark["notes"][0]
    status, benchmark = bench(repo, "--label", "baseline-raise")
    assert (status, benchmark["verdict"], verdicts(benchmark)) == (0, "waived", {"speed": "same"})


def test_the_label_waives_no_slowdown(repo):
    change(repo, {"speed": 100}, {"speed": 80}, SPEED)
    assert bench(repo, "--label", "baseline-raise")[0] == 1


def test_a_change_cannot_remove_a_benchmark_without_the_label(repo):
    repo.change({"pawl.toml": config(SPEED), "result.json": FAST}, {"pawl.toml": None, "result.json": SLOW})
    assert bench(repo)[0] == 1
    result = repo.pawl("bench", "--label", "baseline-raise", "--format", "json").json
    assert (result["verdict"], result["skipped"][0]["name"]) == ("waived", "demo")


@pytest.mark.parametrize(
    ("base", "head", "status", "expected"),
    [
        ({"result.json": FAST}, {"result.json": SLOW}, 1, {"speed": "worse"}),
        ({}, {"result.json": SLOW}, 0, {"speed": "added"}),
        ({}, {}, 1, {}),
    ],
)
def test_an_added_benchmark_is_compared_if_the_base_can_run_it(repo, base, head, status, expected):
    repo.change(base, {"pawl.toml": config(SPEED), **head})
    outcome, benchmark = bench(repo)
    assert (outcome, verdicts(benchmark)) == (status, expected)


def test_only_affected_benchmarks_run_unless_named(repo):
    change(repo, {"speed": 100}, {"speed": 80}, SPEED, 'paths = ["kernels/**"]')
    outcome = repo.pawl("bench", "--format", "json")
    assert (outcome.status, outcome.json["benchmarks"], outcome.json["skipped"][0]["name"]) == (0, [], "demo")
    assert bench(repo, "demo")[0] == 1


def test_paths_are_written_as_in_gitignore():
    benchmarks = {"all": Benchmark(command="x"), "some": Benchmark(command="x", paths=("src/", "!*.md"))}
    assert affected_benchmarks(Configs.of(Config(bench=benchmarks)), ["src/a/b.cu"]) == ["all", "some"]
    assert affected_benchmarks(Configs.of(Config(bench=benchmarks)), ["src/notes.md", "tools/a.py"]) == ["all"]
    assert affected_benchmarks(Configs.of(Config(bench=benchmarks)), ["src/notes.md", "docs/a.py"]) == []


def test_a_benchmark_runs_in_its_folder(repo):
    repo.commit({"pawl.toml": config(SPEED, 'folder = "./perf/"'), "perf/result.json": FAST})
    assert bench(repo)[0] == 0


def test_a_plan_runs_nothing_and_its_least_is_what_a_quiet_run_takes(repo, tmp_path):
    change(repo, {"speed": 1}, {"speed": 1}, SPEED, "gpus = 0", f'setup = "touch {tmp_path}/ran"')
    outcome = repo.pawl("bench", "--plan", "--strict", "--format", "json")
    assert (outcome.status, (tmp_path / "ran").exists()) == (0, False)
    assert outcome.json["plan"][0]["runs"] == [bench(repo)[1]["runs"], 62]
    assert repo.pawl("bench", "--plan").stdout.startswith("Plan: 1 benchmark, 8 to 62 runs")


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("", [], "No benchmark is configured"),
        (config(), ["dmeo"], "Did you mean `demo`?"),
        ("[bench.demo]\nwarmup = 1", [], "`bench.demo` needs either a `command` or `workloads`"),
        (config("warmups = 1"), [], "Did you mean `warmup`?"),
        (config('folder = "../out"'), [], "`bench.demo.folder` should be a folder inside the repository"),
        (config('margin = "0%"'), [], "above 0%"),
        (config("guards.x = { tolerance = -1 }"), [], "`bench.demo.guards.x.tolerance` should be a percentage"),
        (config('server = { command = "x", reuse = true }'), [], "a `reset` command"),
        (config('paths = ["!"]'), [], "`bench.demo.paths.0`"),
    ],
)
def test_bad_input_gets_a_clear_error(repo, text, arguments, message):
    repo.commit({"pawl.toml": text})
    outcome = repo.pawl("bench", *arguments)
    assert outcome.status == 2
    assert message in outcome.stderr


@pytest.mark.parametrize(("proposed", "status"), [(config('margin = "9%"'), 2), (config(command="true"), 0)])
def test_the_label_excuses_no_base_that_fails_its_own_command(repo, proposed, status):
    repo.change({"pawl.toml": config()}, {"pawl.toml": proposed, "result.json": FAST})
    assert bench(repo, "--label", "baseline-raise")[0] == status
