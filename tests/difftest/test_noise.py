"""Two runs of the base say what to ignore, and nothing more than that is ignored."""

import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.config.difftest import ProbeConfig
from pawlbot.difftest.probes.observations import Observation, compare_observations, read_arrays, read_content
from pawlbot.jsondiff.numbers import EXACT, Closeness
from pawlbot.jsondiff.reading import array_format


def content(run):
    probe = ProbeConfig(command="x")
    raw = run if type(run) is bytes else (run if type(run) is str else json.dumps(run)).encode()
    return read_arrays(raw, "npy", "out", probe) if array_format(raw, "out") else read_content(raw, "out", probe)


def compared(*runs, closeness=EXACT):
    *bases, head = (Observation(0, {"out": content(run)}) for run in runs)
    return compare_observations("probe", bases, head, (), closeness)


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
def test_a_head_that_repeats_the_first_run_does_not_differ(first, second):
    assert not compared(first, second, first).differs


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


FORMS = {
    "list": lambda values: values.tolist(),
    "field": lambda values: {"logits": values.tolist()},
    "rows": lambda values: [{"name": f"r{n}", "update_norm": value} for n, value in enumerate(values.tolist())],
    "lines": lambda values: "\n".join(map(str, values.tolist())),
    "labelled": lambda values: "\n".join(f"step {n}: loss {value:.9f}" for n, value in enumerate(values)),
    "padded": lambda values: np.array2string(values, precision=9, floatmode="fixed", max_line_width=999),
    "string": lambda values: {"log": f"got {values.tolist()}"},
    "array": npy,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [1, 40])
def test_jitter_sets_a_tolerance_and_hides_no_field(form, size):
    rng = np.random.default_rng(size)
    truth = rng.normal(size=size)
    bases = [FORMS[form](truth + rng.normal(0, 1e-7, size)) for _ in range(3)]

    def outcome(values, closeness=EXACT):
        return compared(*bases, FORMS[form](values + rng.normal(0, 1e-7, size)), closeness=closeness).outcome

    assert [outcome(truth) for _ in range(10)] == ["identical"] * 10
    assert [outcome(truth * factor) for factor in (1000, np.nan, np.inf, 1.001)] == ["different"] * 4
    assert outcome(truth * 1.001, Closeness(rtol=0.01)) == "identical"
    assert outcome(truth * 1.1, Closeness(rtol=0.01)) == "different"


@pytest.mark.parametrize("form", FORMS)
def test_rounding_may_reach_a_float_that_was_steady_by_chance(form):
    first, second, head = (FORMS[form](np.array(v)) for v in ([1.5, 2.5], [1.5000001, 2.5], [1.5, 2.5000001]))
    assert compared(first, second, head).identical
    assert compared(first, first, head).differs


def test_many_fields_of_one_number_each_raise_no_false_difference():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=2000)
    runs = [{f"token{n}": value for n, value in enumerate(truth + rng.normal(0, 1e-7, 2000))} for _ in range(3)]
    assert compared(*runs).identical


@pytest.mark.parametrize(("base", "head"), [("0.1 s", "nan s"), ({"elapsed": 0.1}, {"elapsed": np.nan})])
def test_a_time_may_be_anything_but_nan(base, head):
    second, slow = (json.loads(json.dumps(base).replace("0.1", time)) for time in ("0.1001", "50.0"))
    assert compared(base, second, slow).identical
    assert compared(base, second, head).differs


@pytest.mark.parametrize(("head", "differs"), [(1.8e9 + 5000, False), (1.8e12, True), (0.0, True)])
def test_a_timestamp_may_not_change_its_unit(head, differs):
    assert compared(*({"id": 1, "created_at": at} for at in (1.8e9, 1.8e9 + 2, head))).differs == differs


@pytest.mark.parametrize("form", [FORMS["list"], FORMS["lines"], npy, np.ndarray.tobytes, lambda v: v.tobytes().hex()])
def test_what_is_all_noise_is_not_compared(form):
    rng = np.random.default_rng(0)
    assert compared(*(form(rng.normal(size=40)) for _ in range(3))).outcome == "noisy"
