"""One benchmark over several shapes."""

import json
import random
import subprocess
import sys

import pytest

from pawlbot.bench.judging import Findings
from pawlbot.bench.pairs import RunPair
from pawlbot.bench.sample import Reading
from pawlbot.config.loading import ConfigError, parse_config
from pawlbot.config.matrix import in_command, with_args
from tests.support.benchmarks import SPEED, bench, change, classed, config, verdicts

GRID = 'matrix = { batch = [1, 32], dtype = ["fp16", "int 8"] }'


def speeds(value):
    return {f"{batch}-{dtype}.json": json.dumps({"speed": value}) for batch in (1, 32) for dtype in ("fp16", "int 8")}


def grid(repo, edits):
    toml = config(SPEED, GRID, 'env.DTYPE = "{dtype}"', command='cp {batch}-"$DTYPE".json "$PAWL_OUT"')
    repo.change({"pawl.toml": toml} | speeds(100), edits)


def test_every_cell_is_judged_and_shown_in_one_table(repo):
    grid(repo, {"32-int 8.json": '{"speed": 50}'})
    outcome = repo.pawl("bench", "--format", "markdown")
    rows = [[cell.strip() for cell in line.split("|")[1:6]] for line in outcome.stdout.splitlines() if line[:1] == "|"]
    assert (outcome.status, rows[0]) == (1, ["batch", "dtype", "demo", "Base", "Head"])
    assert rows[2:] == [
        ["1", "fp16", "speed", "100", "100"],
        ["1", "int 8", "speed", "100", "100"],
        ["32", "fp16", "speed", "100", "100"],
        ["32", "int 8", "speed", "100", "50"],
    ]


def test_the_cells_share_one_error_rate():
    def interval(cells):
        toml = config(SPEED, f"matrix.n = {list(range(cells))}", command="run {n}")
        sides = [(100, 101), (102, 99), (98, 100), (101, 103), (99, 98)]
        runs = [[{f"n={n}/speed": Reading(v, "", "higher") for n in range(cells)} for v in pair] for pair in sides]
        return (
            Findings(parse_config(toml.encode()).bench["demo"], [RunPair(*pair) for pair in runs]).metrics()[0].interval
        )

    assert interval(16)[0] < interval(1)[0] < interval(1)[1] < interval(16)[1]


def test_a_failure_names_its_cell(repo):
    grid(repo, {"32-fp16.json": None})
    status, benchmark = bench(repo)
    assert (status, benchmark["failure"]["message"][:26]) == (1, "At `batch=32,dtype=fp16`: ")


def test_a_cell_that_lacks_the_metric_does_not_pass(repo):
    command = 'echo \'{"{key}": 1}\' > "$PAWL_OUT"'
    change(repo, {}, {"edit": 1}, SPEED, 'matrix.key = ["speed", "other"]', command=command)
    status, benchmark = bench(repo)
    assert (status, classed(benchmark)[2:]) == (2, ("no-metric", "harness"))


def test_a_server_boots_again_only_for_its_own_axes(repo):
    server = json.dumps(f"echo {{tp}} > tp; exec {sys.executable} -m http.server -b 127.0.0.1 $PAWL_PORT")
    settings = SPEED, "warmup = 0", "matrix = { users = [1, 2, 3], tp = [4, 5] }", f"server.command = {server}"
    guard = 'guards."users=1,tp=5/speed" = { min = 15 }'
    change(repo, {}, {"edit": 1}, *settings, guard, command='echo "{\\"speed\\": {users}$(cat tp)}" > "$PAWL_OUT"')
    status, benchmark = bench(repo)
    assert (status, set(verdicts(benchmark).values())) == (0, {"same"})
    assert [metric["head"] for metric in benchmark["metrics"]] == [14, 15, 24, 25, 34, 35]
    assert (benchmark["boots"], benchmark["runs"]) == (4 * benchmark["pairs"], 12 * benchmark["pairs"])


@pytest.mark.parametrize(
    "template", ["{v}", "'{v}'", '"{v}"', '"$(printf %s {v})"', "'' \\\n{v} # it's\n", "\"${v:-}\"''{v}"]
)
def test_a_value_stays_one_literal_word(template):
    rng = random.Random(1)
    for _ in range(15):
        value = "".join(rng.choices("a '\"\\$`();*#{v}", k=8))
        command = in_command(f"# don't\nprintf '<%s>' {template}", {"v": value})
        printed = subprocess.run(["/bin/sh", "-c", command], capture_output=True, text=True, check=True).stdout
        assert printed.removeprefix("<>") == f"<{value}>"


@pytest.mark.parametrize("template", ["printf %s, {args}", "sh -c 'printf %s, {args}'", 'sh -c "printf %s, {args}"'])
def test_flags_arrive_whole_even_from_inside_quotes(template):
    command = with_args(template, ["--config", '{"level": 3}', "it's $HOME"])
    printed = subprocess.run(["/bin/sh", "-c", command], capture_output=True, text=True, check=True).stdout
    assert printed == '--config,{"level": 3},it\'s $HOME,'


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("matrix.b = [1]", "in none of its commands"),
        ("matrix.a = []", "one or more values"),
        ('matrix.a = [1, "1"]', "all different"),
        ("matrix.a = [[1]]", "should be text"),
        ("matrix.args = [1]", "other than `args`"),
        (f"matrix.a = {list(range(65))}", "over the limit of 64"),
        ('matrix.a = [1]\nsetup = "make {a}"', "runs once"),
    ],
)
def test_a_bad_matrix_is_refused(setting, message):
    with pytest.raises(ConfigError, match=message):
        parse_config(config(setting, command="run {a} {args}").encode())


def test_the_plan_shows_each_server_as_it_would_be_started(repo):
    server = 'server = { command = "serve --tp {tp}", ready = "/health" }'
    repo.commit({"pawl.toml": config("matrix = { tp = [1, 2], batch = [8] }", server, command="load {batch}")})
    (planned,) = repo.pawl("bench", "demo", "--plan", "--format", "json").json["plan"]
    assert planned["commands"][:2] == ["server tp=1: serve --tp 1", "server tp=2: serve --tp 2"]
