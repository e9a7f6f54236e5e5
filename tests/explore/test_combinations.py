import random

from scripts.benchmarks.explore import simulate
from tests.explore.simulated import Explorer

GRID = 'grid = { "--a" = [true], "--b" = [true], "--c" = [true], "--crash" = [true] }\n'


def test_a_gain_that_needs_two_flags_is_found_within_the_budget():
    without, unlimited, limited = (
        simulate([(1.0, 2)], 0.01, budget, 20, max_combinations=most)
        for budget, most in [(None, 0), (None, None), (140, None)]
    )
    assert (without["found"], unlimited["found"], unlimited["useless"]) == (0, 1, 0)
    assert limited["found"] >= 0.9 and limited["most runs"] <= 140


def test_useless_combinations_are_not_kept():
    assert simulate([], 0.03, None, 20, max_combinations=None)["useless"] == 0


def test_three_flags_and_a_repeated_round():
    explore = Explorer({"a --b --c": 1})
    result = explore(GRID)
    assert result.kept == ("a=true,b=true,c=true",) and (result.combinations, result.combinations_left) == (4, False)
    assert explore.machine.launched.count("--crash") == sum("--crash" in each for each in explore.machine.launched)
    assert explore(GRID).kept == result.kept and set(explore.machine.launched) <= {"--a --b --c", "--crash", ""}


def test_nothing_rides_along_with_a_combination():
    explore = Explorer({"c": 0.1, "a --b": 1, "a --b --c": 1 / 1.1 - 1})
    result = explore(GRID)
    assert (sorted(result.launch.args), explore.by_name["c=true"].outcome) == (["--a", "--b"], "revert")
    assert explore(GRID).kept == result.kept


def test_a_value_gets_another_turn_on_a_later_keep():
    assert Explorer({"b": 0.1, "a --b": 1})(GRID).kept == ("b=true", "a=true")


def test_combinations_that_are_left_do_not_cut_a_round_short():
    result = Explorer({})(GRID + "max-combinations = 2")
    assert (result.combinations, result.combinations_left, result.cut_short) == (2, True, None)


def test_a_huge_grid_is_not_enumerated():
    grid = "grid = { " + ", ".join(f'"--f{number}" = [true]' for number in range(60)) + " }"
    assert Explorer({}, rng=random.Random(1))(grid).combinations == 32
    explore = Explorer({})
    assert explore(f"{grid}\nbudget.runs = 1000").combinations > 100 and explore.runs < 750
