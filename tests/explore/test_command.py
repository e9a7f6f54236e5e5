"""`pawl explore` over real git, real processes and a real ledger."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pawlbot.explore.ledger.file import open_ledger
from pawlbot.results.loading import parse_result
from tests.support.repo import PAWL

# The speed is a sum over the flags, so that no test depends on the clock.
SCRIPT = """
    speed=1000 accuracy=90 work=10
    for flag; do
      case $flag in
        --fast) speed=$((speed + 200)) ;;
        --lossy*) speed=$((speed + 200)) accuracy=$((accuracy - 2)) ;;
        --lazy) speed=$((speed + 500)) work=5 ;;
        --fragile) ;;
        --unlucky) [ -e "$NOTES/dipped" ] || { touch "$NOTES/dipped"; accuracy=86; } ;;
        --crash) echo "out of memory" >&2; exit 3 ;;
        --hang) [ -e "$NOTES/released" ] || { touch "$NOTES/hanging"; sleep 600; } ;;
      esac
    done
    speed=$((speed + ${BOOST:-0}))
    printf '[%s]' "$@" >> "$NOTES/$PAWL_SIDE"; echo >> "$NOTES/$PAWL_SIDE"
    echo "{\\"speed\\": $speed, \\"accuracy\\": $accuracy, \\"work\\": $work}" > "$PAWL_OUT"
"""
BENCH = """
[bench.b]
command = "sh run.sh {args}"
warmup = 0
metrics.speed = { better = "higher" }
guards = { accuracy = { tolerance = 3 }, work = {} }
"""


def config(*names, extra="", bench=BENCH):
    variants = ", ".join(name if "{" in name else f'{{ name = "{name}", args = "--{name}" }}' for name in names)
    return f'{bench}\n[explore.tune]\nbench = "b"\nvariants = [{variants}]\n{extra}\n'


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("PAWL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PAWL_DATA_DIR", str(tmp_path / "data"))
    (tmp_path / "notes").mkdir()
    monkeypatch.setenv("NOTES", str(tmp_path / "notes"))
    return tmp_path / "notes"


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "ledger.jsonl"


def explore(repo, *arguments):
    return repo.pawl("explore", "tune", "--format", "json", *arguments)


def outcomes(outcome):
    return {variant["name"]: variant["outcome"] for variant in outcome.json["variants"]}


def test_a_round_keeps_what_helps_and_a_second_one_runs_nothing(repo, notes):
    boost = '{ name = "boost", env = { BOOST = 300 } }'
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("fast", "idle", "lazy", boost)})
    first = explore(repo)
    assert (first.status, first.json["verdict"], first.json["kept"]) == (0, "pass", ["fast", "boost"])
    assert outcomes(first) == {"fast": "keep", "idle": "revert", "lazy": "revert", "boost": "keep"}
    assert first.json["gain"]["interval"] == pytest.approx([0.5, 0.5])
    assert first.json["runs"] == len((notes / "head").read_text().splitlines())
    assert repo.git("status", "--porcelain", "--ignored") == ""
    parse_result(first.stdout, "the result")

    second = explore(repo)
    assert (second.status, second.json["runs"], second.json["kept"]) == (0, 0, ["fast", "boost"])
    assert set(outcomes(second).values()) == {"skipped"}
    report = repo.pawl("explore", "--format", "markdown").stdout
    assert report.startswith("### Explore `tune`: kept 2 of 4, +50.0% on speed")
    assert report.split("<sub>")[0].rstrip().endswith("```\nexport BOOST=300\nsh run.sh --fast\n```")

    shown = repo.pawl("ledger", "show", first.json["ledger"], "--format", "json").json
    assert [[row["name"] for row in shown[view]] for view in ("winners", "losers")] == [
        ["fast", "boost"],
        ["idle", "lazy"],
    ]
    assert "2 winners, 2 losers, 0 rejected" in repo.pawl("ledger", "show", first.json["ledger"]).stdout


def test_the_ledger_holds_until_the_code_the_benchmark_or_the_threshold_changes(repo):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("idle")})

    def idle_after(files):
        repo.write(files)
        return outcomes(explore(repo, "--ledger", "in-the-repository.jsonl"))["idle"]

    assert idle_after({}) == "revert"
    assert idle_after({"pawl.toml": config("idle", "other")}) == "skipped"
    assert idle_after({"pawl.toml": config("idle", extra='min-gain = "5%"')}) == "revert"
    assert idle_after({"pawl.toml": config("idle", bench=BENCH + 'env.X = "1"')}) == "revert"
    assert idle_after({"run.sh": SCRIPT + "    true"}) == "revert"


def test_a_ledger_left_in_the_cache_moves_on_and_outlives_it(repo, tmp_path):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("fast")})
    ledger = Path(explore(repo).json["ledger"])
    assert ledger.is_relative_to(tmp_path / "data")
    rows = ledger.read_bytes()
    (tmp_path / "data/ledgers").rename(tmp_path / "cache/ledgers")
    assert explore(repo).json["runs"] == 0
    shutil.rmtree(tmp_path / "cache")
    assert ledger.read_bytes() == rows


def test_another_primary_metric_is_protected_and_shown(repo):
    bench = (
        BENCH.replace("accuracy = { tolerance = 3 }, ", "") + 'metrics.accuracy = { better = "higher", margin = "1%" }'
    )
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("lossy", "fast", extra='objective = "speed"', bench=bench)})
    report = repo.pawl("explore", "--format", "markdown").stdout.split("<sub>")[0]
    assert "kept 1 of 2" in report and "`accuracy` fell from 90 to 88, past its tolerance of 1%" in report
    assert "| `accuracy` | 90 | 90 | 0.0% |" in report


def test_a_limit_that_the_start_breaks_is_met_at_a_loss_and_both_sides_agree(repo):
    bench = BENCH.replace("work = {}", "speed = { max = 900 }")
    cut = '{{ name = "{0}", env = {{ BOOST = -{0} }} }}'.format
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config(cut(500), cut(200), bench=bench)})
    assert "kept 1 of 2, −20.0% on speed" in repo.pawl("explore").stdout
    repo.change({}, {"notes.txt": "harmless"})
    result = explore(repo, "--base", "main").json
    assert (result["verdict"], result["kept"], result["diff"]["base"]["kept"]) == ("pass", ["200"], ["200"])


def test_lower_can_be_better(repo):
    cut = '{ name = "cut", env = { BOOST = -200 } }'
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("fast", cut, bench=BENCH.replace("higher", "lower"))})
    assert "kept 1 of 2, speed down 20.0%" in repo.pawl("explore").stdout


def test_accuracy_losses_cannot_pile_up(repo):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("lossy1", "lossy2")})
    result = explore(repo).json
    assert result["kept"] == ["lossy1"] and "`accuracy` fell from 90 to 86" in result["variants"][1]["reason"]


def test_one_low_accuracy_score_is_not_a_loss(repo):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config('{ name = "fast", args = "--fast --unlucky" }')})
    assert explore(repo).json["kept"] == ["fast"]


def test_crashes_and_hangs_are_recorded_and_the_round_goes_on(repo, ledger):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("crash", "hang", "fast", bench=BENCH + 'timeout = "3s"')})
    done = explore(repo, "--ledger", ledger)
    assert (done.status, outcomes(done)) == (0, {"crash": "failed", "hang": "failed", "fast": "keep"})
    crash, hang = (variant["failure"] for variant in done.json["variants"][:2])
    assert (crash["stage"], crash["error"], hang["error"]) == ("run", "out-of-memory", "timeout")
    assert crash["workspace"] and "out of memory" in Path(crash["log"]).read_text()
    rows = [json.loads(line) for line in ledger.read_text().splitlines()]
    assert len({tuple(row) for row in rows}) == 1 and {row["stage"] for row in rows} == {"trial", "confirm", "end"}


def test_arguments_are_never_shell(repo, notes):
    variant = """{ name = "odd", args = ["--x", "a b; touch $NOTES/ran", "$(id)", "é"] }"""
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config(variant)})
    explore(repo)
    assert "[--x][a b; touch $NOTES/ran][$(id)][é]" in (notes / "head").read_text() and not (notes / "ran").exists()


def test_a_short_budget_says_so(repo):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config(*"abcdefg", "fast", extra="budget.runs = 12")})
    done = explore(repo, "--strict")
    assert (done.status, done.json["verdict"], done.json["not_reached"]) == (2, "inconclusive", ["f", "g", "fast"])
    shown = repo.pawl("ledger", "show", done.json["ledger"]).stdout
    assert "0 losers, 5 undecided" in shown
    resumed = repo.pawl("explore")
    assert resumed.status == 0 and "kept 1 of 8, +20.0% on speed; cut short" in resumed.stdout


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_round_resumes_and_a_second_writer_is_refused(repo, ledger, notes, number):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("fast", "hang")})
    with subprocess.Popen([*PAWL, "explore", "--ledger", ledger], cwd=repo.path, stderr=subprocess.DEVNULL) as first:
        while not (notes / "hanging").exists():
            assert first.poll() is None
            time.sleep(0.02)
        second = explore(repo, "--ledger", ledger)
        first.send_signal(number)
    assert second.status == 2 and "Another Pawl is writing" in second.stderr
    sound = ledger.read_bytes()
    ledger.write_bytes(sound + (sound[:200] if number == signal.SIGKILL else bytes(9)))
    (notes / "released").touch()
    resumed = explore(repo, "--ledger", ledger)
    assert (outcomes(resumed), resumed.json["kept"]) == ({"fast": "skipped", "hang": "revert"}, ["fast"])
    assert ledger.read_bytes().startswith(sound) and all(map(json.loads, ledger.read_text().splitlines()))


def test_damage_stops_the_run_and_resaving_does_not(repo, ledger):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("idle", "other")})
    explore(repo, "--ledger", ledger)
    sound = ledger.read_bytes()
    rows = sound.count(b"\n")
    for damaged, message in [
        (sound[:100] + b"\n" + sound + sound[:50], "Line 1 of"),
        (sound + b"not a row\n", f"Line {rows + 1} of"),
        (b"my notes, with no line end", "Nothing was changed"),
        (sound.replace(b'"version": 1', b'"version": 2'), "Upgrade Pawl"),
        (sound.replace(b'{"speed"', b'{"sped"'), "samples are incomplete"),
    ]:
        ledger.write_bytes(damaged)
        done = explore(repo, "--ledger", ledger)
        assert (done.status, ledger.read_bytes()) == (2, damaged) and message in done.stderr
    ledger.write_bytes(b"\xef\xbb\xbf" + sound.replace(b"\n", b"\r\n\r\n").rstrip())
    assert explore(repo, "--ledger", ledger).json["runs"] == 0
    ledger.write_bytes(sound.replace(b"\n", b"\r"))
    with open_ledger(ledger) as opened:
        assert len(opened.rows) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (config(), "empty grid"),
        (config("a").replace("tune", "tuned"), "Did you mean `tuned`?"),
        (config("a").replace('bench = "b"', 'bench = "c"'), "no benchmark `c`"),
        (config("a").replace(" {args}", ""), "Put `{args}` in its command"),
        (config("a", extra='objective = "sped"'), "Did you mean `speed`?"),
        (config("a").replace("metrics.speed", "metrics.rate"), "`rate` is not in the result"),
        (config("a", extra='args = "--crash"'), "exited with status 3"),
        (config("a", "a"), "two variants or levers are named `a`"),
        (config("a", extra='args = "--x \'open"'), "explore.tune.args"),
        (config(extra='levers = [{ name = "a", args = "--a", requires = ["a"] }]'), "require each other"),
        (config(extra='proposer.command = "x"'), "needs `space`"),
        (config(extra='proposer.command = "echo hello"\nspace."--a" = {}'), "answer is not valid"),
        (config(extra='proposer = { command = "sleep 600", timeout = "0.2s" }\nspace."--a" = {}'), "no answer within"),
    ],
)
def test_clear_refusals(repo, text, message):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": text})
    done = repo.pawl("explore", "tune")
    assert done.status == 2 and message in done.stderr


def test_the_plan_runs_nothing(repo, notes, ledger):
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config(*"abcdefgh", extra="budget.runs = 24")})
    done = repo.pawl("explore", "--plan", "--ledger", ledger)
    assert "would try 8 variants, in 8 to 24 runs" in done.stdout and "screened once" in done.stdout
    assert "run.sh" in done.stdout
    assert not list(notes.iterdir()) and not ledger.exists()


def test_a_proposer_is_a_command_and_the_winner_is_held_out(repo, notes):
    proposer = """
        cat > "$NOTES/question"
        echo "{\\"variants\\": [{\\"name\\": \\"$MODEL_API_KEY\\", \\"args\\": \\"--fast\\"}], \\"cost\\": 0.5}"
    """
    extra = """
        holdout = "secret"
        space."--fast" = {}
        proposer = { command = "sh propose.sh", proposals = 1, pass-env = ["MODEL_API_KEY"] }
    """
    text = config(extra=extra, bench=BENCH + BENCH.replace("bench.b", "bench.secret"))
    repo.commit({"run.sh": SCRIPT, "propose.sh": proposer, "pawl.toml": text})
    result = repo.pawl("explore", "--format", "json", env={"MODEL_API_KEY": "passed"}).json
    assert (result["kept"], result["cost"], result["holdout_gain"]["value"]) == (["passed"], 0.5, pytest.approx(0.2))
    assert "secret" not in (notes / "question").read_text()


def test_the_optuna_proposer_runs_as_a_process(repo):
    extra = 'proposer = { builtin = "optuna", proposals = 1 }\nspace.BOOST = { low = 200, high = 900 }'
    repo.commit({"run.sh": SCRIPT, "optuna.py": "raise SystemExit(1)", "pawl.toml": config(extra=extra)})
    result = explore(repo).json
    assert result["verdict"] == "pass" and result["kept"] == [f"BOOST={result['launch']['env']['BOOST']}"]


def test_a_server_is_booted_for_each_run_with_the_variants_flags(repo, notes):
    bench = BENCH.replace("sh run.sh {args}", "sh run.sh $(cat flags)").replace("warmup = 0", "warmup = 1")
    serve = f"echo {{args}} > flags; echo >> $NOTES/boots; exec {sys.executable} -S serve.py"
    listen = """
        import os, socket, time
        listening = socket.create_server(("127.0.0.1", int(os.environ["PAWL_PORT"])))
        time.sleep(600)
    """
    text = config("fast", bench=f'{bench}server.command = "{serve}"', extra="budget.runs = 24")
    repo.commit({"run.sh": SCRIPT, "serve.py": listen, "pawl.toml": text})
    result = explore(repo).json
    assert result["kept"] == ["fast"] and result["runs"] == (notes / "boots").read_text().count("\n")


def changed(repo, base_config, head, *arguments):
    repo.change({"run.sh": SCRIPT, "pawl.toml": base_config}, head)
    done = explore(repo, "--base", "main", *arguments)
    return done, {each["name"]: each["status"] for each in done.json["diff"]["differences"]}


def test_a_harmless_change_passes_and_only_leaders_get_a_trial_at_the_base(repo, notes):
    head = {"README": "", "pawl.toml": config("fast", "idle", "crash", "added")}
    done, differences = changed(repo, config("fast", "idle", "crash", "dropped"), head)
    assert (done.status, done.json["verdict"], done.json["diff"]["best"]) == (0, "pass", "same")
    assert differences == {"added": "new", "dropped": "gone"}
    assert (notes / "base").read_text().count("--idle") == 1
    assert "idle" not in {variant["name"] for variant in done.json["diff"]["base"]["variants"]}


def test_a_lost_gain_is_found_while_others_still_win(repo):
    boost = '{ name = "boost", env = { BOOST = 300 } }'
    head = {"run.sh": SCRIPT.replace("+ 200", "+ 0", 1)}
    done, differences = changed(repo, config(*"abcd", "fast", boost), head)
    assert (done.status, done.json["kept"], differences["fast"]) == (1, ["boost"], "flipped")
    again = repo.pawl("explore", "--base", "main").stdout
    assert "the best stack got worse (−13.3%); 1 verdict flipped" in again and " 0 runs" in again


def test_a_change_that_breaks_a_variant_fails(repo):
    done, differences = changed(
        repo, config("fast", "fragile"), {"run.sh": SCRIPT.replace("--fragile)", "--fragile) exit 1")}
    )
    assert (done.status, differences) == (1, {"fragile": "broken"})
    report = repo.pawl("explore", "--base", "main", "--format", "markdown").stdout
    assert report.startswith("### Explore `tune`: the change breaks 1 variant")
    assert report.split("<sub>")[0].rstrip().endswith("```\nsh run.sh --fast\n```")


@pytest.mark.parametrize(("gain", "status"), [(0, "flipped"), (80, "moved")])
def test_a_change_that_costs_the_best_stack_fails(repo, gain, status):
    done, differences = changed(repo, config("fast", "idle"), {"run.sh": SCRIPT.replace("+ 200", f"+ {gain}", 1)})
    assert (done.status, done.json["diff"]["best"], differences) == (1, "worse", {"fast": status})
    again = explore(repo, "--base", "main")
    assert (again.status, again.json["runs"]) == (1, 0)


def test_two_full_rounds_share_one_budget(repo, notes):
    done, _ = changed(repo, config("fast", "idle", extra="budget.runs = 70"), {"README": ""}, "--full")
    assert done.status == 0 and done.json["runs"] <= 70 and (notes / "base").read_text().count("--idle") > 1


def test_a_head_that_does_not_start_fails(repo):
    done, _ = changed(repo, config("fast"), {"run.sh": "exit 1"})
    assert done.status == 1 and "breaks the launch" in repo.pawl("explore", "--base", "main").stdout


def test_a_limit_bounds_what_is_kept(repo):
    limited = BENCH.replace("tolerance = 3", "min = 87")
    repo.commit({"run.sh": SCRIPT, "pawl.toml": config("lossy", "lossy2", bench=limited)})
    done = explore(repo)
    assert (done.json["kept"], done.json["variants"][1]["cause"]) == (["lossy"], "guard")


def test_a_starting_launch_outside_its_limit_is_no_answer(repo):
    repo.commit(
        {"run.sh": SCRIPT, "pawl.toml": config("idle", "fast", bench=BENCH.replace("tolerance = 3", "min = 95"))}
    )
    done = explore(repo).json
    assert (done["verdict"], done["kept"]) == ("inconclusive", [])
    assert "under its `min` of 95" in done["cut_short"]


def test_a_gain_is_not_kept_while_a_guard_is_undecided(repo):
    wobbling = SCRIPT.replace("--fragile)", "--fast2) speed=2000; echo >> n; accuracy=$((77 + $(wc -l < n) % 2 * 20))")
    repo.commit({"run.sh": wobbling, "pawl.toml": config("fast2", extra="max-pairs = 4")})
    (variant,) = explore(repo).json["variants"]
    assert (variant["outcome"], "the guard `accuracy`" in variant["reason"]) == ("inconclusive", True)


def test_a_change_cannot_loosen_the_guards(repo):
    done, _ = changed(repo, config("lazy"), {"pawl.toml": config("lazy").replace(", work = {}", "")})
    assert done.json["kept"] == [] and "baseline-raise" in done.json["skipped"][0]["reason"]


def test_a_new_benchmark_is_explored_at_the_head_alone(repo):
    repo.change({"README": ""}, {"run.sh": SCRIPT, "pawl.toml": config("fast")})
    result = explore(repo, "--base", "main").json
    assert (result["kept"], result["diff"], result["skipped"][0]["name"]) == (["fast"], None, "the base")


def test_only_a_new_round_may_fail_at_the_base(repo):
    repo.change({"run.sh": "exit 1", "pawl.toml": BENCH}, {"run.sh": SCRIPT, "pawl.toml": config("fast")})
    done = explore(repo, "--base", "main")
    assert (done.status, done.json["kept"], done.json["skipped"][0]["name"]) == (0, ["fast"], "the base")
    broken = repo.commit({"run.sh": "exit 1"})
    repo.commit({"run.sh": SCRIPT})
    assert explore(repo, "--base", broken).status == 2


def test_the_sqlite_example(repo):
    shutil.copytree(Path(__file__).parents[2] / "examples" / "sqlite", repo.path, dirs_exist_ok=True)
    repo.commit()
    done = repo.pawl("explore", "pragmas", "--format", "json")
    causes = {variant["name"]: variant["cause"] for variant in done.json["variants"]}
    assert done.status == 0 and "failed" not in outcomes(done).values()
    assert (causes["usual-cache"], causes["fewer-rows"]) == ("restates", "guard")
