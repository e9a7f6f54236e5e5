import pytest

from tests.explore.simulated import Explorer, Machine, variants

EIGHT = variants("v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7")


@pytest.mark.parametrize("holdout", [False, True])
def test_no_budget_of_runs_is_ever_exceeded_and_every_keep_is_confirmed(holdout):
    for runs in range(1, 70):
        explore = Explorer({"v1": 0.1, "v6": 0.2}, noise=0.01)
        other = Machine(explore.machine.worth)
        result = explore(f"budget.runs = {runs}\n{EIGHT}", holdout=other if holdout else None)
        assert explore.runs == len(explore.machine.launched) + len(other.launched) <= runs
        assert bool(result.kept) == bool(result.gain) and bool(result.holdout_gain) == bool(holdout and result.kept)
        assert sorted([*explore.causes, *result.not_reached]) == [f"v{number}" for number in range(8)]


@pytest.mark.parametrize("warmup", [0, 1])
def test_two_hours_of_five_minute_boots_find_the_leader(warmup):
    explore = Explorer({"v5": 0.1}, noise=0.01)
    explore.machine.warmup = warmup
    result = explore(f'budget.time = "2h"\n{EIGHT}')
    assert explore.machine.now <= 7200
    assert result.kept == ("v5",) and "time budget" in result.cut_short


def test_cost_is_counted_exactly():
    explore = Explorer({}, noise=0.2)
    result = explore(f"budget = {{ cost = 3.0, cost-per-run = 0.1 }}\n{variants('a', 'b')}")
    by_runs = Explorer({}, noise=0.2)
    by_runs(f"budget.runs = 30\n{variants('a', 'b')}")
    assert explore.runs == by_runs.runs and "cost budget" in result.cut_short


def test_a_price_by_the_hour_ends_a_hung_run_and_spares_the_confirmation():
    explore = Explorer({"a": 0.1})
    result = explore(f"budget = {{ cost = 20, cost-per-hour = 4 }}\n{variants('a', 'hang', 'b')}")
    assert explore.meter.cost <= 20
    assert (result.kept, explore.causes["hang"], result.not_reached) == (("a",), "crash", ("b",))


def test_a_budget_that_fits_nothing_spends_nothing():
    explore = Explorer({"v0": 0.1})
    result = explore(f"budget.runs = 7\n{EIGHT}")
    assert (explore.runs, result.variants, len(result.not_reached)) == (0, (), 8)
    assert "take 10 runs" in result.cut_short


@pytest.mark.parametrize("runs", [11, 12, 17, 24, 40])
def test_the_same_command_resumes_until_the_round_is_finished(runs):
    explore = Explorer({"v1": 0.1, "v6": 0.2})
    text = f"budget.runs = {runs}\n{EIGHT}".replace("--v3", "--crash")
    crashes = 0
    for _ in range(40):
        result = explore(text)
        crashes += sum("--crash" in launch for launch in explore.machine.launched)
        if not result.cut_short:
            break
    assert (sorted(result.kept), result.cut_short, crashes) == (["v1", "v6"], None, 1)
    verdicts = [row.name for row in explore.ledger.rows if row.stage == "trial" and row.outcome in ("keep", "revert")]
    assert len(verdicts) == len(set(verdicts))
