"""A variant is the change's to answer for only when the other side has shown that it works."""

import pytest

from pawlbot.explore.differences import differences
from pawlbot.explore.sides import verdict_of
from pawlbot.results.explore import Edit, Gain, LaunchRecord, LedgerChange, RoundResult, VariantResult


def side(outcome, cause, gain):
    variant = VariantResult(name="few", outcome=outcome, reason="", cause=cause, source="list", edit=Edit(), gain=gain)
    return RoundResult(launch=LaunchRecord(), variants=(variant,), cut_short="time" if cause == "budget" else None)


@pytest.mark.parametrize(
    ("at_base", "ran", "at_head", "verdict"),
    [
        (("inconclusive", "budget"), True, ("revert", "guard"), "inconclusive"),
        (("inconclusive", "budget"), False, ("failed", "crash"), "inconclusive"),
        (("inconclusive", "budget"), True, ("failed", "crash"), "fail"),
        (("revert", "no-gain"), True, ("revert", "guard"), "fail"),
    ],
)
def test_a_base_that_ran_out_of_budget_blames_the_head_only_for_what_it_showed(at_base, ran, at_head, verdict):
    base, head = side(*at_base, Gain(value=0.0, interval=None) if ran else None), side(*at_head, None)
    found = tuple(differences(base, head, (), ()))
    change = LedgerChange(scope="leaders", base=base, differences=found, best="same", best_gain=None, best_reason="")
    assert verdict_of(head, change) == verdict
