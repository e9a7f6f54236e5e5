"""Two runs of the base say what to ignore, and nothing more than that is ignored."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.config.difftest import ProbeConfig
from pawlbot.difftest.probes.observations import Observation, compare_observations, read_content


def compared(*runs):
    *bases, head = (
        Observation(
            0, {"out": read_content((r if type(r) is str else json.dumps(r)).encode(), "out", ProbeConfig(command="x"))}
        )
        for r in runs
    )
    return compare_observations("probe", bases, head, ())


def metrics(elapsed, count):
    return [{"name": "elapsed", "value": elapsed}, {"name": "count", "value": count}]


def timed(*seconds):
    return [{"name": f"step{n}", "seconds": value} for n, value in enumerate(seconds)]


@pytest.mark.parametrize(
    ("first", "second", "same", "different"),
    [
        ("5 rows in 0.12s", "5 rows in 0.31s", "5 rows in 10.2s", "6 rows in 0.12s"),
        ("/tmp/abc/a.txt", "/tmp/x_y/a.txt", "/tmp/q/a.txt", "/tmp/q/b.txt"),
        ("run-ab12:2", "run-1234:2", "run-12e4:2", "run-12e4:14"),
        ("tmpa1.json-ok", "tmp_b.json-ok", "tmpc.json-ok", "tmpc.csv-ok"),
        ("11:59:58.1 ok", "11:59:59.7 ok", "12:00:00.2 ok", "12:00:00.2 no"),
        (
            "2026-01-01T11:59:58Z n=1",
            "2026-01-01T11:59:59Z n=1",
            "2026-01-01T12:00:00Z n=1",
            "2026-01-01T12:00:00Z n=2",
        ),
        ("drift 0.2 of 5", "drift 0.3 of 5", "drift -1e-05 of 5", "drift -1e-05 of -5"),
        ("id Xk3 ok", "id p9Q ok", "id a-7 ok", "id a-7 no"),
        ("f81d\n42", "a3c0\n42", "77ab\n42", "77ab\n43"),
        ("a 1\nb 2\nc", "b 3\nc\na 4", "c\na 5\nb 6", "c\na 5\nd 6"),
        ("wait\ndone", "wait\nretry 1\ndone", "wait\nretry 1\nretry 2\ndone", "wait\nfailed\ndone"),
        ("key ab/c= ok", "key abcd ok", "key a+/ ok", "key abcd bad"),
        (metrics(0.1, 5), metrics(0.2, 5), metrics(0.3, 5), metrics(0.3, 6)),
        (timed(0, 0), timed(0.1, 0), timed(0, 0.1), timed(0, None)),
        ({"at": 1}, {"at": 2}, {"at": 3}, {}),
        ({"e": "no /t/a1"}, {"e": "no /t/b2"}, {"e": "no /t/c3"}, {"e": "bad /t/c3"}),
        ({"u1": {"n": 1}}, {"u2": {"n": 1}}, {"u3": {"n": 1}}, {"u3": {"n": 2}}),
        ([{"id": "a", "n": 0.5}], [{"id": "b", "n": 0.5}], [{"id": "c", "n": 0.5}], [{"id": "c", "n": 1.5}]),
        ([{"id": 1}, {"id": 2}], [{"id": 2}, {"id": 1}], [{"id": 2}, {"id": 1}], [{"id": 2}, {"id": 3}]),
        ({"s": ["a", "b"]}, {"s": ["b", "a"]}, {"s": ["b", "a"]}, {"s": ["b", "c"]}),
    ],
)
def test_noise_hides_itself_and_no_change_beside_it(first, second, same, different):
    quiet = compared(first, second, same)
    assert quiet.identical
    assert quiet.ignored
    assert not compared(first, second, different).identical


NAMES = st.sampled_from(["id", "name", "at"])
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from("ab"), lambda v: st.dictionaries(NAMES, v) | st.lists(v, max_size=3)
)
RUNS = st.text("ab1 \n", max_size=12) | st.dictionaries(NAMES, VALUES) | st.lists(st.dictionaries(NAMES, VALUES))


@given(RUNS, RUNS)
def test_a_steady_base_hides_nothing(base, head):
    assert compared(base, base, head).identical == (base == head)


@given(RUNS, RUNS)
def test_a_head_that_repeats_the_first_run_is_identical(first, second):
    assert compared(first, second, first).identical
