import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.config.explore import TrustRegion
from pawlbot.config.loading import ConfigError, parse_config
from pawlbot.explore.proposers.optuna_proposer import propose
from pawlbot.explore.proposers.proposals import region_size
from tests.explore.simulated import Explorer, Machine

SPACE = """
    space."--a" = { choices = [true, false] }
    space."--b" = { choices = [true, false] }
    space."--n" = { low = 1, high = 8 }
    space.MODE = { choices = ["fast", "exact"] }
"""


class Scripted:
    def __init__(self, *answers):
        self.answers = list(answers)
        self.questions = []

    def __call__(self, question, seconds):
        self.questions.append(json.loads(question))
        answer = self.answers.pop(0) if self.answers else {"variants": [], "cost": 0}
        return answer if isinstance(answer, bytes) else json.dumps(answer).encode()


def answer(*arguments, **extra):
    return {"variants": [{"name": args, "args": args} for args in arguments], "cost": 0.25} | extra


def test_a_proposer_sees_the_round_so_far_and_is_paid_once():
    explore, ask = Explorer({"a": 0.1}), Scripted(answer("--a"), answer("--n 3"))
    text = f'proposer = {{ command = "x", proposals = 2 }}\nbudget = {{ runs = 100, cost = 5 }}\n{SPACE}'
    assert explore(text, ask=ask).kept == ("--a",) and explore.meter.cost == 0.5
    second = ask.questions[1]
    assert (second["stack"]["args"], second["kept"], second["max_changes"]) == (["--a"], ["--a"], 6)
    assert (second["budget"]["cost"], second["budget"]["proposals"], second["space"]["--n"]["high"]) == (4.75, 1, 8)
    assert second["budget"]["runs"] < 90 and second["ledger"][-1]["outcome"] == "keep"
    assert explore(text, ask=ask).kept == ("--a",) and (explore.runs, len(ask.questions)) == (0, 2)


@pytest.mark.parametrize(
    "variant",
    [
        {"args": "--other"},
        {"args": "--n 9"},
        {"args": "--n 2.5"},
        {"args": "--n 2 3"},
        {"args": "--a value"},
        {"args": "word --a"},
        {"args": "--a -- word"},
        {"remove": "--other"},
        {"env": {"LD_PRELOAD": "x"}},
        {"env": {"MODE": "other"}},
        {"unset": ["PATH"]},
    ],
)
def test_a_proposal_outside_the_space_is_refused_and_recorded(variant):
    explore = Explorer({})
    explore(f'proposer.command = "x"\n{SPACE}', ask=Scripted({"variants": [{"name": "v", **variant}], "cost": 0}))
    assert explore.causes == {"v": "outside-space"} and set(explore.machine.launched) <= {""}
    assert "outside-space" in [row.cause for row in explore.ledger.rows]


@pytest.mark.parametrize("cost", [None, -1, "free", True, 1e999])
def test_without_a_cost_its_winner_is_refused(cost):
    explore = Explorer({"a": 0.1})
    text, ask = f'proposer.command = "x"\n{SPACE}', Scripted(answer("--a"), answer("--b", cost=cost), answer("--n 1"))
    result = explore(text, ask=ask)
    assert result.kept == () and "cost" in result.cut_short
    assert explore.causes == {"--a": "cost-unknown", "--b": "cost-unknown"}
    assert "cost-unknown" in [row.cause for row in explore.ledger.rows]
    assert explore(text, ask=ask).kept == ()


def test_a_proposer_that_overspends_is_not_asked_again():
    explore, ask = Explorer({"a": 0.1}), Scripted(answer("--a", cost=2), answer("--b"))
    result = explore(f'proposer.command = "x"\nbudget.cost = 1\n{SPACE}', ask=ask)
    assert (result.kept, result.not_reached, len(ask.questions)) == ((), ("--a",), 1)


@pytest.mark.parametrize(("budget", "asked"), [(0.6, 2), (0.75, 3)])
def test_a_proposer_is_not_asked_for_what_it_could_not_be_paid(budget, asked):
    explore, ask = Explorer({"a": 0.1}), Scripted(answer("--a"), *(answer(f"--n {n}") for n in range(1, 5)))
    result = explore(f'proposer.command = "x"\nbudget.cost = {budget}\n{SPACE}', ask=ask)
    assert (result.kept, len(ask.questions), result.cut_short) == (("--a",), asked, "The cost budget ran out.")


@pytest.mark.parametrize(
    "malformed", ["--b", {"args": "--b"}, {"name": "v", "why": "?"}, {"name": "v", "env": {"PAWL_OUT": "x"}}]
)
def test_a_malformed_proposal_is_refused_by_itself_and_still_paid_for(malformed):
    explore, ask = Explorer({"a": 0.1}), Scripted(answer(variants=[malformed, {"name": "a", "args": "--a"}]))
    result = explore(f'proposer.command = "x"\n{SPACE}', ask=ask)
    assert (result.kept, result.cut_short, explore.meter.cost) == (("a",), None, 0.25)
    assert any("is not valid" in row["reason"] for row in ask.questions[1]["ledger"])


@pytest.mark.parametrize("rubbish", [b"", b"Sure! Here are", b"\xff\xfe", b"[]", b'{"variants": 3}'])
def test_rubbish_ends_the_proposer_and_its_earlier_winner_is_still_confirmed(rubbish):
    result = Explorer({"a": 0.1})(f'proposer.command = "x"\n{SPACE}', ask=Scripted(answer("--a"), rubbish))
    assert result.kept == ("--a",) and "answer is not valid" in result.cut_short


def test_the_seed_grid_serves_when_the_proposer_has_nothing():
    explore = Explorer({"a": 0.1})
    assert explore(f'proposer.command = "x"\nseed-grid."--a" = [true]\n{SPACE}', ask=Scripted()).kept == ("a=true",)


def test_a_reversal_narrows_the_next_round_and_the_holdout_stays_unseen():
    explore, ask = Explorer({"a": 0.1}), Scripted(answer("--a"), answer(), answer("--b --n 2 --a", "--b --n 2"))
    text = f'proposer = {{ command = "x", trust-region.start = 4 }}\n{SPACE}'
    for _ in range(3):
        explore(text, ask=ask, holdout=Machine({"--a": -0.1}))
    assert [question["max_changes"] for question in ask.questions] == [4, 4, 2, 2, 2]
    assert explore.by_name["--b --n 2"].judged == ("revert", "no-gain")
    assert "too-large" in [row.cause for row in explore.ledger.rows]
    assert "hold" not in json.dumps(ask.questions)


def test_the_trust_region_moves_by_at_least_one():
    evidence = ["reversal", "reversal", *["kept", "not-kept"] * 10, *["too-large"] * 20]
    assert [region_size(TrustRegion(), evidence[:end]) for end in (0, 1, 2, 11, 12, 22, 32, 42)] == [
        *(6, 3, 2, 2, 3, 4, 5, 6)
    ]
    assert region_size(TrustRegion(), ["kept", "not-kept", "not-kept"] * 10) == 6


@given(
    st.builds(TrustRegion, window=st.integers(1, 3), tighten=st.floats(0.01, 0.99), widen=st.floats(1.01, 50)),
    st.lists(st.sampled_from(["kept", "too-large", "not-kept", "reversal"]), min_size=1),
)
def test_tightening_never_widens_and_widening_never_narrows(config, evidence):
    before, after = region_size(config, evidence[:-1]), region_size(config, evidence)
    assert 1 <= after <= 64
    assert (after < before or after == 1) if evidence[-1] == "reversal" else after >= before


@pytest.mark.parametrize(
    "setting",
    ["window = 0", "window = true", "widen = nan", "tighten = true", "tighten = 2", "widen = 0.5", "start = 65"],
)
def test_bad_trust_parameters_fail_when_the_configuration_loads(setting):
    text = f'[explore.t]\nbench = "b"\n{SPACE}\nproposer = {{ command = "x", trust-region = {{ {setting} }} }}'
    with pytest.raises(ConfigError, match="trust-region"):
        parse_config(text.encode())


def test_optuna_finds_the_good_region_within_the_space_and_the_trust_region():
    explore = Explorer({})
    speed_at = lambda n: 1 + 1 / (1 + ((n - 70) / 20) ** 2)  # noqa: E731
    explore.machine.true_speed = lambda launch: speed_at(int(launch.args[launch.args.index("--n") + 1]))
    text = """
        args = "--n 1"
        proposer = { builtin = "optuna", proposals = 24, trust-region = { start = 2, most = 2 } }
        space = { "--n" = { low = 1, high = 100 }, "--x" = { choices = [true, false] }, RATE = { low = 0.1, high = 1 } }
    """
    result = explore(text, ask=lambda question, _: json.dumps(propose(json.loads(question))).encode())
    assert result.gain.value > 0.7
    assert len(result.variants) >= 24 and not {"outside-space", "too-large"} & set(explore.causes.values())
