import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.config.explore import LaunchSettings, Round
from pawlbot.explore.launch import Launches
from pawlbot.results.explore import Edit, LaunchRecord

LAUNCHES = Launches(
    Round(bench="b", repeatable=("--lora",), defaults=LaunchSettings(args=("--batch", "8"), env={"GRAPHS": "0"})),
    inherited={"OUTER": "1"},
)


def words(text):
    return tuple(shlex.split(text))


def fingerprint(text="", **env):
    return LAUNCHES.fingerprint(LaunchRecord(args=words(text), env=env))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("--a 1 --b 2", "--b=2 --a 1"),
        ("--a -1 --b", "--b --a=-1"),
        ("--a -1e-3", "--a=-1e-3"),
        ("--x --no-x", "--no-x"),
        ("--a 1 --a 2", "--a 2"),
        ("--batch=8", ""),
        ("--lora a --b --lora b", "--b --lora=a --lora b"),
    ],
)
def test_the_same_launch(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("--a 1 --b 2", "--a 2 --b 1"),
        ("--sizes 1 2", "--sizes 2 1"),
        ("--a -1 --b", "--a --b -1"),
        ("--x", "--no-x"),
        ("--no-x", ""),
        ("--lora a --lora b", "--lora b"),
        ("--a '1 2'", "--a 1 2"),
        ("--a ''", "--a"),
        ("-- --a --b", "-- --b --a"),
    ],
)
def test_different_launches(one, other):
    assert fingerprint(one) != fingerprint(other)


def test_variables_are_resolved_against_defaults_and_the_environment():
    assert fingerprint() == fingerprint(GRAPHS="0") == fingerprint(OUTER="1") == fingerprint(ABSENT=None)
    assert len({fingerprint(), fingerprint(GRAPHS="1"), fingerprint(OUTER=None), fingerprint(ABSENT="")}) == 4


@pytest.mark.parametrize(
    ("start", "args", "remove", "expected"),
    [
        ("--a=1 --b", "--a 2", "", "--b --a 2"),
        ("--x", "--no-x", "", "--no-x"),
        ("--a 1 2 --b", "", "--a", "--b"),
        ("--lora a", "--lora b --lora a", "", "--lora a --lora b"),
        ("--lora a --lora b", "", "--lora a", "--lora b"),
        ("model --a -- rest", "--b 'x; y'", "", "model --a --b 'x; y' -- rest"),
        ("-6 --fast", "-9", "", "-9 --fast"),
    ],
)
def test_applying_a_variant(start, args, remove, expected):
    assert LAUNCHES.apply(LaunchRecord(args=words(start)), Edit(args=words(args), remove=words(remove))).args == words(
        expected
    )


def test_only_real_changes_count_towards_the_trust_region():
    edit = Edit(args=words("--a 1 --b 2 --batch 8"), remove=("--c",), env={"X": "1", "GRAPHS": "0"}, unset=("OUTER",))
    assert LAUNCHES.settings_changed(LaunchRecord(args=words("--a 1")), edit) == 3


flags = st.lists(st.sampled_from(["--a 1", "--a=2", "--b", "--no-b", "--lora x", "--lora y", "--c -1 3"]), max_size=3)
edits = st.builds(
    Edit,
    args=flags.map(" ".join).map(words),
    remove=st.lists(st.sampled_from(["--a", "--b", "--lora"]), max_size=1).map(tuple),
    env=st.dictionaries(st.just("X"), st.sampled_from("01")),
    unset=st.sampled_from([(), ("OUTER",)]),
)


@given(edits, st.lists(edits, max_size=4))
def test_a_bundle_does_what_its_members_do_in_turn(first, rest):
    bundled = LAUNCHES.stacked([first, LAUNCHES.combine(rest)])
    assert LAUNCHES.fingerprint(bundled) == LAUNCHES.fingerprint(LAUNCHES.stacked([first, *rest]))


@given(edits, edits)
def test_a_variant_applied_twice_restates_the_stack(first, second):
    assert LAUNCHES.restates(LAUNCHES.stacked([first, second]), second)
