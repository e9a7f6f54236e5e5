import random

import pytest

from pawlbot.runner.failures import RunFailed
from scripts.benchmarks.explore import simulate, simulate_change
from tests.explore.simulated import Explorer, Machine, variants


def test_useless_variants_are_not_kept():
    quiet, noisy = simulate([], 0.01, None, 100), simulate([], 0.03, None, 50)
    assert quiet["useless"] <= 0.01 and quiet["runs"] <= 70 and noisy["useless"] <= 0.02


def test_real_gains_are_found_alone_and_reported_honestly():
    figures = simulate([0.05, 0.05], 0.01, None, 100)
    assert figures["found"] >= 0.98 and figures["useless"] <= 0.05 and figures["covered"] >= 0.9
    assert figures["runs"] <= 70


def test_twenty_four_runs_confirm_a_large_gain():
    figures = simulate([0.1], 0.01, 24, 100)
    assert figures["found"] >= 0.9 and figures["most runs"] <= 24


def test_a_harmless_change_never_fails_and_a_lost_gain_does():
    harmless, harmful = (simulate_change(loses_one, 0.01, None, 30)[0] for loses_one in (False, True))
    assert harmless["fail"] == 0 and harmful["fail"] >= 28


def test_a_large_grid_lets_no_more_useless_variants_ride_along():
    text = variants("real", *(f"idle{number}" for number in range(500)))
    rounds = [Explorer({"real": 0.1}, noise=0.01, rng=random.Random(seed))(text) for seed in range(6)]
    assert {result.kept for result in rounds} == {("real",)}


def test_the_stack_grows_and_a_crash_does_not_stop_it():
    explore = Explorer({"a": 0.1, "b": 0.2, "slow": -0.1})
    result = explore(variants("a", "crash", "slow", "idle", "b"))
    assert explore.causes == {"a": "gain", "crash": "crash", "slow": "worse", "idle": "no-gain", "b": "gain"}
    assert (result.kept, result.launch.args, result.cut_short) == (("a", "b"), ("--a", "--b"), None)
    assert result.gain.value == pytest.approx(0.32, abs=0.01)
    assert "--a --slow" in explore.machine.launched


@pytest.mark.parametrize("seed", range(4))
def test_a_broken_starting_launch_is_never_blamed_on_a_variant(seed):
    explore = Explorer({})
    explore.machine.warmup = 0
    with pytest.raises(RunFailed):
        explore(f'args = "--crash"\n{variants("a")}', seed=seed)


def test_each_variant_is_judged_at_its_turn():
    explore = Explorer({"a": 0.1})
    explore("""
        defaults = { args = "--n 1" }
        variants = [
          { name = "default", args = "--n=1" },
          { name = "early-undo", remove = "--a" },
          { name = "idle", args = "--x --y" },
          { name = "twin", args = "--y --x" },
          { name = "a", args = "--a" },
          { name = "again", args = "--a" },
          { name = "idle-later", args = "--x --y" },
          { name = "late-undo", remove = "--a" },
        ]
    """)
    assert list(explore.causes.values()) == [
        *("restates", "restates", "no-gain", "twin", "gain", "restates", "no-gain", "twin")
    ]


def test_a_twin_that_was_only_skipped_does_not_count():
    explore = Explorer({"a": 0.1})
    explore("""
        args = "--n 1"
        variants = [
          { name = "early", args = "--n 1" },
          { name = "a", args = "--a --n 2" },
          { name = "late", args = "--n 1" },
        ]
    """)
    assert explore.causes == {"early": "restates", "a": "gain", "late": "no-gain"}


def test_the_ledger_answers_a_repeated_round():
    explore = Explorer({"a": 0.1})
    first = explore(variants("idle", "a", "other"))
    rows = list(explore.ledger.rows)
    second = explore(variants("idle", "a", "other"))
    assert (explore.runs, set(explore.causes.values()), explore.ledger.rows) == (0, {"ledger"}, rows)
    assert (second.kept, second.gain, second.launch) == (first.kept, first.gain, first.launch)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_kill_at_any_run_loses_only_the_pair_in_hand(noise):
    def start():
        explore = Explorer({"a": 0.1, "b": 0.1}, noise=noise)
        explore.machine.warmup = 0
        return explore

    text, whole = variants("a", "idle", "b"), start()
    whole(text)
    for last_run in range(2, whole.runs, 2):
        explore = start()
        run, on_disk = explore.machine.run, []

        def run_until_killed(*arguments, explore=explore, run=run, on_disk=on_disk, last_run=last_run, **options):
            if len(explore.machine.launched) == last_run:
                on_disk += explore.ledger.rows
                raise KeyboardInterrupt
            return run(*arguments, **options)

        explore.machine.run = run_until_killed
        with pytest.raises(KeyboardInterrupt):
            explore(text)
        explore.machine.run, explore.ledger.rows = run, on_disk
        assert {"a", "b"} <= set(explore(text).kept)
        judged = [row for row in explore.ledger.rows if row.outcome]
        assert last_run + explore.runs == sum(2 * len(row.samples) for row in judged)


def test_a_verdict_holds_only_for_its_stack_and_a_failure_is_tried_again():
    explore = Explorer({"a": 0.1})
    explore(variants("crash", "idle"))
    explore(variants("crash", "a", "idle"))
    assert explore.causes["idle"] == "no-gain" and "--crash" in explore.machine.launched


def test_small_gains_are_tried_as_one_bundle():
    explore = Explorer({"a": 0.02, "b": 0.02, "c": 0.02, "slow": -0.02})
    result = explore(variants("a", "slow", "b", "c"))
    assert [explore.causes[name] for name in "abc"] == ["small-gain"] * 3
    assert result.kept == ("a+b+c",) and result.gain.value == pytest.approx(0.061, abs=0.01)


def test_a_keep_that_was_luck_is_undone_for_good():
    explore = Explorer({"a": 0.1})
    append = explore.ledger.append
    explore.ledger.append = lambda row: (append(row), row.outcome == "keep" and explore.machine.worth.clear())
    result = explore(variants("a"))
    assert (result.kept, result.gain, result.launch.args) == ((), None, ())
    assert explore.by_name["a"].outcome == "revert" and "undone" in explore.by_name["a"].reason
    assert explore(variants("a")).kept == () and explore.runs == 0


@pytest.mark.parametrize(
    ("held_out", "kept"),
    [({"--a": 0.02, "--b": 0.1}, ("a", "b")), ({"--a": -0.3, "--b": 0.1}, ("b",)), ({}, ())],
)
def test_the_holdout_undoes_what_does_not_carry_over(held_out, kept):
    result = Explorer({"a": 0.1, "b": 0.1})(variants("a", "b"), holdout=Machine(held_out))
    assert result.kept == kept and bool(result.holdout_gain) == bool(kept)


def test_a_disturbed_pair_is_repeated_a_few_times():
    explore = Explorer({})
    explore(variants("idle"))
    calm_runs = explore.runs
    explore = Explorer({})
    run = explore.machine.run
    explore.machine.run = lambda *arguments, **options: run(*arguments, **options)._replace(disturbance="shared")
    explore(variants("idle"))
    assert explore.causes == {"idle": "no-gain"} and calm_runs < explore.runs <= calm_runs + 10


def test_a_grid_and_the_seed_grid():
    explore = Explorer({})
    explore('grid = { "--n" = [1, 2], "--x" = [true], MODE = ["fast"] }\nseed-grid = { "--s" = [1] }')
    assert list(explore.causes) == ["n=1", "n=2", "x=true", "MODE=fast"]
    explore('seed-grid = { "--s" = [1] }')
    assert list(explore.causes) == ["s=1"]
    explore('space = { "--n" = { low = 1, high = 64, log = true } }')
    assert list(explore.causes) == ["n=1", "n=8", "n=64"]


LEVERS = """
    args = "--on"
    variants = [{ name = "listed", args = "--listed" }]
    levers = [
      { name = "graphs", args = "--graphs", requires = ["compile"] },
      { name = "compile", args = "--compile" },
      { name = "on", args = "--on" },
      { name = "fused", args = "--fused" },
    ]
"""


def test_levers_go_first_and_each_gets_its_own_gain():
    explore = Explorer({"on": 0.25, "graphs": 0.1, "fused": 0.05})
    result = explore(LEVERS)
    assert list(explore.causes) == ["compile", "without-on", "fused", "graphs", "listed"]
    assert explore.by_name["without-on"].gain.value == pytest.approx(-0.2, abs=0.01)
    assert set(result.launch.args) == {"--on", "--fused", "--compile", "--graphs"}
    truth = {"compile": 0, "on": 0.25, "fused": 0.05, "compile+graphs": 0.1}
    assert [lever.name for lever in result.levers] == list(truth)
    for lever in result.levers:
        low, high = lever.gain.interval
        assert low < truth[lever.name] < high < low + 0.15


def test_a_lever_is_never_left_without_what_it_requires():
    explore = Explorer({})
    result = explore("""
        args = "--compile --graphs"
        levers = [
          { name = "compile", args = "--compile" },
          { name = "graphs", args = "--graphs", requires = ["compile"] },
        ]
        variants = [{ name = "careless", remove = "--compile" }]
    """)
    assert explore.causes["careless"] == "unmet-need" and "--graphs" not in explore.machine.launched
    assert [(lever.name, lever.method) for lever in result.levers] == [
        ("graphs", "left-out"),
        ("graphs+compile", "left-out"),
    ]
