"""What `pawl profile diff` blames, and how it says so."""

import json
import re

import numpy as np
import pytest

from pawlbot.profiles.blame import ERROR_RATE, Blame
from tests.support.repo import invoke_pawl
from tests.support.traces import STEP, loop, profile_diff, rows_of, write_kineto, write_runs


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return write_runs(tmp_path_factory.mktemp("traces") / "base")


def blamed(result):
    return [row["name"] for row in result["rows"] if row["blamed"]]


def without(*names):
    return {name: time for name, time in STEP.items() if name not in names}


def test_a_slower_kernel_is_named_with_its_interval(base, tmp_path):
    head = write_runs(tmp_path / "head", {**STEP, "fused_moe_kernel": 5300}, steps=7)
    result = profile_diff(base, head).json
    low, high = result["rows"][0]["interval"]
    assert blamed(result) == ["fused_moe_kernel"]
    assert blamed(result["others"][0]) == []
    assert 0.2 < low < 5300 / 4100 - 1 < high < 0.4
    assert re.search(
        r"of the added time is in `fused_moe_kernel`: 4\.\d+ → 5\.\d+ ms a step \(\+2\S+% to \+3\S+%\), "
        "with the same number of launches",
        markdown := profile_diff(base, head, "markdown").stdout,
    )
    assert "\N{NO-BREAK SPACE}ms |" in markdown


@pytest.mark.parametrize(
    ("kernels", "name", "words"),
    [
        ({**STEP, "norm": [700] * 3}, "norm", "with more launches (1 → 3), each as fast as before"),
        ({**STEP, "cast": 800}, "cast", "and it is new"),
        ({**without("softmax"), "online_v2": 1900}, "online_v2", "online_v2 (in place of softmax): 0.9"),
        ({**without("norm", "rope"), "fused_norm_rope": 2000}, "fused_norm_rope", "(in place of norm, rope): 1.2"),
    ],
)
def test_the_sentence_tells_what_happened_to_the_kernel(base, tmp_path, kernels, name, words):
    head = write_runs(tmp_path / "head", kernels)
    assert blamed(profile_diff(base, head).json) == [name]
    assert words in profile_diff(base, head, "text").stdout


def test_a_gpu_that_waits_for_the_host_names_what_the_host_did(base, tmp_path):
    head = write_runs(tmp_path / "head", gap=1300)
    assert blamed(profile_diff(base, head).json) == ["GPU idle"]
    assert "It waits for the host. There, load_batch takes" in profile_diff(base, head, "text").stdout


def test_one_slow_run_neither_hides_the_cause_nor_adds_one(base, tmp_path):
    for name, kernels, expected in (("same", STEP, []), ("slower", {**STEP, "rope": 1100}, ["rope"])):
        head = write_runs(tmp_path / name, kernels)
        write_kineto(head / "run2.json", loop(kernels, seed=0, speed=1.6))
        assert blamed(profile_diff(base, head).json) == expected


def test_when_everything_is_slower_nothing_is_blamed(base, tmp_path):
    text = profile_diff(base, write_runs(tmp_path / "head", speed=1.2), "text").stdout
    assert re.search("Nothing stands out: most of the profile is slower alike, by about (19|20|21)%", text)


def test_one_trace_a_side_gets_no_interval_and_no_blame(base, tmp_path):
    head = write_runs(tmp_path / "head", {**STEP, "rope": 5000}, runs=1)
    result = profile_diff(base, head).json
    assert [(row["interval"], row["blamed"]) for row in result["rows"]] == [(None, False)] * 6
    assert "The base has 5 runs and the head 1" in result["notes"][0]
    assert "One trace a side gives no interval" in profile_diff(base, head, "text").stdout


@pytest.mark.parametrize(("rows", "pairs"), [(1, 5), (3, 4), (8, 2), (60, 6)])
def test_identical_code_is_rarely_blamed_however_many_rows_there_are(rows, pairs):
    rng, alarms = np.random.default_rng(rows), 0
    for _ in range(100):
        noise = rng.normal(0, 0.06, (2, pairs, rows)) + rng.normal(0, 0.05, (2, pairs, 1))
        judgement = Blame(*rng.lognormal(0, 1, rows) * np.exp(noise), np.zeros(rows, bool), tick=0)
        alarms += any(change.blamed for change in judgement.changes(list(range(rows)), ERROR_RATE / judgement.tests))
    assert alarms <= 5


def write_folded(folder, stacks):
    folder.mkdir()
    for run in range(4):
        (folder / f"{run}.txt").write_text("".join(f"{stack} {count + run}\n" for stack, count in stacks.items()))
    return folder


def test_a_slow_callee_is_blamed_and_not_its_caller_in_whichever_checkout(tmp_path):
    def stacks(root, parse):
        main, load = f"main ({root}/app.py:3)", f"load ({root}/app.py:{parse})"
        return {main: 500, f"{main};{load}": 900, f"{main};{load};parse ({root}/io.py:9)": parse}

    base, head = write_folded(tmp_path / "a", stacks("/a", 1000)), write_folded(tmp_path / "b", stacks("/b", 1600))
    result = profile_diff(base, head).json
    assert blamed(result) == ["parse"]
    assert rows_of(result)["load"]["with_callees"] == pytest.approx([1903, 2503], rel=0.01)


def test_a_few_samples_that_agree_by_luck_blame_nothing(tmp_path):
    base, head = write_folded(tmp_path / "a", {"main;f": 20}), write_folded(tmp_path / "b", {"main;f": 26})
    assert blamed(profile_diff(base, head).json) == []


def test_a_small_steady_row_is_not_blamed_for_what_a_noisy_one_added(tmp_path):
    base = write_folded(tmp_path / "a", {"main;cast": 2_000, "main;multiply": 50_000, "main;tiny": 1_500})
    (head := tmp_path / "b").mkdir()
    for run, clamp in enumerate((200, 900_000, 300, 700_000)):
        (head / f"{run}.txt").write_text(f"main;cast 6000\nmain;multiply 50000\nmain;tiny 1500\nmain;clamp {clamp}\n")
    result = profile_diff(base, head).json
    assert blamed(result) == []
    assert rows_of(result)["clamp"]["added_interval"][0] == 0
    assert "tiny" not in profile_diff(base, head, "text").stdout


def test_a_new_function_is_blamed_though_its_runs_differ_ninefold(tmp_path):
    times = {"base": [0] * 6, "head": [5165, 7701, 9801, 3599, 1130, 3506]}
    for side, runs in times.items():
        (tmp_path / side).mkdir()
        for run, time in enumerate(runs):
            (tmp_path / side / f"{run}.txt").write_text(f"main;multiply {12_000 + run}\nmain;clamp {time}\n")
    result = profile_diff(tmp_path / "base", tmp_path / "head").json
    assert blamed(result) == ["clamp"]
    assert 0 < rows_of(result)["clamp"]["added_interval"][0] < 2000
    assert "more calls or slower" not in profile_diff(tmp_path / "base", tmp_path / "head", "text").stdout


def test_names_stay_text_and_a_saved_result_is_bounded_and_shows_alike(base, tmp_path):
    name = '<img src=x onerror="a()"> @team `|' + "x" * 2000
    head = write_runs(tmp_path / "head", {**STEP, name: 3000, **{f"k{number}": 9 for number in range(120)}}, steps=1)
    result = profile_diff(base, head).json
    assert (len(result["rows"]), len(result["rows"][0]["name"]), result["unlisted"]) == (100, 300, 27)

    def report(output_format):
        (tmp_path / "saved").write_text(json.dumps(result))
        return invoke_pawl("report", "saved", "--format", output_format, cwd=tmp_path)

    page = report("html").stdout
    assert page == profile_diff(base, head, "html").stdout
    assert "<img" not in page
    assert re.search(r'<div class="more" style="[^"]*--tint:[45]\d%" title="&lt;img', page)
    assert '``<img src=x onerror="a()"> @team `|' in report("markdown").stdout
    result["rows"].append(result["rows"][0])
    assert "at most 100 items" in report("json").json["error"]
