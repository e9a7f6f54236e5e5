import random
from math import exp

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.bench.decision import DEFAULT_MOST_PAIRS, Rule, decide
from pawlbot.bench.decision_pooled import assess, pool
from pawlbot.estimates import Spread
from scripts.benchmarks import memory
from scripts.benchmarks import verdicts as cases
from scripts.benchmarks.decision import SYNTHETIC, pawl, recorded, replay

RULE = Rule(margin=0.03)


def run_until_stop(draw, better="lower", rule=RULE):
    base, head = [], []
    while not (decision := decide(base, head, better, rule)).stop:
        before, after = draw(len(base))
        base.append(before)
        head.append(after)
    return decision, len(base)


def noisy(rng, factor, noise=0.005, level=100):
    return lambda _: (level * rng.gauss(1, noise), level * factor * rng.gauss(1, noise))


@pytest.mark.parametrize("shape", ["heavy tails 0.5%", "normal 1%"])
def test_a_quiet_machine_needs_few_runs(shape):
    (alarms, caught, _), runs = replay(pawl, SYNTHETIC[shape], 300)
    assert alarms <= 0.01 and caught >= 0.98 and sum(runs) / 3 <= 10


@pytest.mark.parametrize("shape", ["normal 4%", "skewed 5%", "two speeds, 8% apart", "bursts", "random walk"])
def test_a_noisy_machine_raises_few_alarms_and_shows_a_slowdown(shape):
    (alarms, _, caught), runs = replay(pawl, SYNTHETIC[shape], 300)
    assert alarms <= 0.02 and caught >= 0.9 and runs[2] <= 20


def test_remembered_noise_halves_the_runs_and_survives_a_tripling():
    rng = random.Random(0)
    found = memory.replay(memory.generated(memory.SHAPES["normal 0.5%"], rng), 150, rng)
    assert (found["alarms"], found["caught"]) == (0, [1, 1])
    assert max(found["runs"]) <= 5
    assert found["tripled alarms"] < 0.05 and found["tripled misses"] < 0.05


def test_pairs_that_contradict_the_remembered_noise_stand_alone():
    quiet = Spread(0.005**2, 30)
    assert decide([100, 100], [108.1, 108], "lower", RULE, quiet).verdict == "worse"
    assert decide([100, 100], [112, 104], "lower", RULE, quiet) == decide([100, 100], [112, 104], "lower", RULE)


@pytest.mark.parametrize(
    ("case", "wrong", "most"),
    [
        ("Guard, 8% noise, 5% tolerance: identical code", ["fail"], 0.02),
        ("The same guard, 20% worse", ["pass", "inconclusive"], 0.05),
        ("`max`, 8% noise: 10% over it", ["pass", "inconclusive"], 0.05),
        ("Reused server, 3% between boots: identical code", ["better", "worse"], 0.04),
        ("Ten times slower on one seed in seven", ["same", "better"], 0),
        ("Ten times slower in one run in seven, at random", ["same", "better"], 0.1),
    ],
)
def test_cases_that_mislead_a_simple_rule(case, wrong, most):
    found, _ = cases.shares(cases.CASES[case], 50)
    assert sum(found[verdict] for verdict in wrong) <= most


def test_resuming_for_ever_adds_a_third_to_the_error_rate():
    def spent(doubling):  # a doubling's looks count for about 7
        return 7 * RULE._replace(pairs=DEFAULT_MOST_PAIRS * 2**doubling).level

    assert RULE._replace(pairs=DEFAULT_MOST_PAIRS).level == RULE.level
    assert sum(map(spent, range(1, 500))) == pytest.approx(RULE.error_rate / 3, rel=0.01)


def test_recorded_series_are_replayed(tmp_path):
    (tmp_path / "times.txt").write_text("\n".join(str(100 + run % 7 / 10) for run in range(200)))
    rows = (f"{100 * machine + run % 7 / 10},1,{run:03},{machine}" for run in range(80) for machine in (1, 2))
    (tmp_path / "rates.csv").write_text("\n".join(["value,runtime,starttime,VM_id", *rows]))
    for path in tmp_path.iterdir():
        assert replay(pawl, recorded(path), 20)[0] == [0, 1, 1]


@pytest.mark.parametrize("rule", [Rule(0.03, 4), Rule(0.03, 10), Rule(0.03, 60)])
def test_the_error_rate_holds_under_any_budget(rule):
    rng = random.Random(1)
    verdicts = [run_until_stop(noisy(rng, 1, 0.15), rule=rule)[0].verdict for _ in range(400)]
    assert verdicts.count("better") + verdicts.count("worse") <= 0.025 * 400


def test_a_slowdown_just_past_the_margin_is_seldom_called_the_same():
    rng = random.Random(8)
    verdicts = [run_until_stop(noisy(rng, 1.035, 0.015))[0].verdict for _ in range(400)]
    assert verdicts.count("same") <= 0.02 * 400


def test_other_metrics_do_not_delay_same():
    def pairs_taken(metrics):
        return run_until_stop(noisy(random.Random(9), 1, 0.01), rule=Rule(0.03, metrics=metrics))[1]

    assert pairs_taken(2000) == pairs_taken(1)


def test_metrics_share_the_error_rate():
    rng = random.Random(2)
    rule = Rule(0.03, 8, metrics=20)
    alarmed = [
        any(run_until_stop(noisy(rng, 1, 0.15), rule=rule)[0].verdict != "inconclusive" for _ in range(20))
        for _ in range(100)
    ]
    assert sum(alarmed) <= 4


@pytest.mark.parametrize(
    ("level", "factor", "better", "verdict"),
    [
        (100, 1.1, "lower", "worse"),
        (100, 1.1, "higher", "better"),
        (100, 0.9, "higher", "worse"),
        (100, 1.01, "lower", "same"),
        (-100, 1.1, "higher", "worse"),
        (-100, 1.1, "lower", "better"),
        (1e-12, 1.1, "lower", "worse"),
    ],
)
def test_direction_and_sign(level, factor, better, verdict):
    decision, _ = run_until_stop(noisy(random.Random(3), factor, level=level), better)
    assert decision.verdict == verdict
    assert decision.interval[0] < factor - 1 < decision.interval[1]


@pytest.mark.parametrize(
    ("base", "head", "verdict", "change", "pairs"),
    [
        (5, 5, "same", 0, 3),
        (100, 110, "worse", 0.1, 5),
        (100, 102, "same", 0.02, 5),
        (0, 0, "same", 0, 3),
        (0, 0.001, "worse", None, 5),
        (4, 0, "better", -1, 5),
        (-1, 1, "worse", -2, 5),
    ],
)
def test_constants(base, head, verdict, change, pairs):
    decision, taken = run_until_stop(lambda _: (base, head))
    assert (decision.verdict, decision.change, taken) == (verdict, pytest.approx(change), pairs)


def test_a_coarse_timer_raises_no_more_alarms():
    rng = random.Random(4)
    draw = lambda _: (round(rng.gauss(10.5, 0.1)), round(rng.gauss(10.5, 0.1)))  # noqa: E731
    verdicts = [run_until_stop(draw)[0].verdict for _ in range(400)]
    assert verdicts.count("better") + verdicts.count("worse") <= 0.02 * 400


def test_drift_cancels_within_pairs():
    rng = random.Random(5)
    decision, _ = run_until_stop(lambda pair: noisy(rng, 1, level=100 * exp(pair / 5))(pair))
    assert decision.verdict == "same"


@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("wild", [(1, 50), (50, 1)])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "same"), (1.08, "worse")])
def test_one_wild_run_changes_no_verdict(noise, wild, factor, verdict):
    usual = noisy(random.Random(6), factor, noise)
    decision, _ = run_until_stop(lambda pair: (100 * wild[0], 100 * wild[1]) if pair == 1 else usual(pair))
    assert (decision.verdict, decision.change) == (verdict, pytest.approx(factor - 1, abs=0.015))


def test_a_spent_budget_is_inconclusive_and_says_what_it_would_take():
    decision, pairs = run_until_stop(noisy(random.Random(7), 1, 0.08))
    assert (decision.verdict, pairs) == ("inconclusive", DEFAULT_MOST_PAIRS)
    assert 60 < decision.more_pairs < 3000


@given(
    st.lists(st.tuples(*[st.integers(-3, 3) | st.floats(-1e9, 1e9).filter(lambda x: abs(x) > 1e-9)] * 2), max_size=12)
)
def test_verdicts_mean_what_they_say(pairs):
    decision = decide([base for base, _ in pairs], [head for _, head in pairs], "lower", RULE)
    assert (decision.verdict == "inconclusive") == (decision.more_pairs > 0)
    if decision.interval:
        low, high = decision.interval
        assert low <= decision.change <= high < float("inf")
        assert decision.verdict != "same" or -0.03 <= low <= high <= 0.03
        assert decision.verdict not in ("better", "worse") or (low * high > 0 and abs(decision.change) > 0.03)


def test_pooled_noise_settles_a_variant_in_two_pairs():
    base, head = [100.0, 101.0], [106.5, 106.1]
    assert assess(base, head, "higher", RULE, pool([])).standing == "noise"
    assert assess(base, head, "higher", RULE, Spread(0.01**2, 20)).standing == "gain"
    assert assess(base, [100.2, 100.1], "higher", RULE, Spread(0.01**2, 20)).standing == "no-gain"


def test_a_noisy_variant_does_not_borrow_the_calm_of_others():
    assert assess([100.0, 101.0], [140.0, 95.0], "higher", RULE, Spread(0.01**2, 20)).standing == "noise"


def test_a_wild_trial_stays_out_of_the_pool():
    assert pool([Spread(1.0, 2), Spread(2.0, 2), Spread(900.0, 2)]) == Spread(1.5, 4)
