from dataclasses import replace
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.report.measurements import interval_plot, percent, quantity
from pawlbot.report.render import render
from pawlbot.results.bench import BenchmarkResult, BenchResult, GuardResult, MetricResult
from pawlbot.results.common import Commits
from pawlbot.results.failure import Failure
from tests.support.benchmarks import SPEED, change

HOSTILE = "<script>alert(1)</script>|@team"
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def metric(name, verdict, change, **details):
    values = {"base": 100, "head": 100 + 100 * change, "base_samples": (99, 100, 101), "head_samples": (90, 91, 92)}
    interval = (change - 0.01, change + 0.01)
    return MetricResult(name=name, verdict=verdict, change=change, interval=interval, **values | details)


def result(*metrics, name="decode", **details):
    benchmark = BenchmarkResult(name=name, verdict="fail", metrics=metrics, **details)
    return BenchResult(verdict="fail", commits=Commits(base="a" * 40, head="b" * 40), benchmarks=(benchmark,))


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_more_pairs_are_not_advised_for_a_benchmark_that_has_failed():
    failed = result(metric("speed", "inconclusive", 0.1))
    still_open = replace(failed, benchmarks=(replace(failed.benchmarks[0], verdict="inconclusive"),))
    assert ["/pawl retry" in render(each, "text") for each in (failed, still_open)] == [False, True]


def test_a_long_name_on_the_page_wraps_between_its_words():
    page = render(result(metric("rate=4.5/median_ttft[a&b]", "worse", 0.1)), "html")
    assert "rate=<wbr>4.5/<wbr>median_<wbr>ttft<wbr>[a&amp;b]" in page


def test_the_page_says_that_the_harness_was_edited_before_any_number():
    page = render(result(metric("speed", "better", 0.9), harness_edits=("runner",)), "html")
    assert "runner" in page.partition("<h2>")[2].partition("<table>")[0]


def test_a_test_is_named_with_its_file_only_beside_a_namesake():
    names = ["bench/test_a.py::TestLoad::test_big[x.py::y]", "bench/test_a.py::test_save", "bench/test_b.py::test_save"]
    text = render(result(*(metric(name, "worse", 0.1) for name in names)), "text")
    assert all(f"decode · {name} " in text for name in ["TestLoad::test_big[x.py::y]", *names[1:]])


def test_the_worst_comes_first_and_the_unchanged_are_folded():
    metrics = [
        metric("size", "same", 0),
        metric("memory", "better", -0.2),
        metric("latency", "worse", 0.05),
        metric("tokens_per_s", "worse", -0.08),
        metric("load", "inconclusive", 0.025, more_runs=14),
    ]
    text = render(result(*metrics), "markdown")
    assert text.startswith("### Benchmarks: 2 slower, 1 inconclusive, 1 better, 1 unchanged\n")
    places = [text.index(word) for word in ("tokens_per_s", "latency", "load", "memory", "<details>", "size")]
    assert places == sorted(places)
    assert "| **−8.0%** | −9.0% to −7.0% |" in text
    assert "needs about 14 more runs" in text


def test_two_thousand_metrics_fit_one_comment_and_keep_the_worst():
    metrics = [metric(f"tests/test_kernels.py::test_matmul[{n}]", "worse", 0.05 + n / 1e4) for n in range(2000)]
    text = render(result(*metrics), "markdown")
    assert len(text.encode()) <= 65_000
    assert "2,000 worse" in text.splitlines()[0]
    assert "1999" in text.splitlines()[4]
    assert "left out to fit" in text


def test_the_page_plots_every_sample_fetches_nothing_and_keeps_text_as_text():
    guard = GuardResult(name=HOSTILE, held=False, base=1, head=0, reason=HOSTILE)
    failure = Failure(side=HOSTILE, stage="run", error=HOSTILE, cause="change", message=HOSTILE, excerpt=HOSTILE)
    details = {"guards": (guard,), "failure": failure, "notes": (HOSTILE,), "definition": {"command": HOSTILE}}
    found = tags(render(result(metric(HOSTILE, "worse", -0.1, unit=HOSTILE), name=HOSTILE, **details), "html"))
    assert [tag for tag, _ in found].count("circle") == 6 + 1
    assert not [tag for tag, attributes in found if tag == "script" or {"src", "href"} & attributes.keys()]


def test_a_saved_result_gives_the_same_report(repo, tmp_path):
    change(repo, {"speed": 100}, {"speed": 90}, SPEED)
    (tmp_path / "saved.json").write_text(repo.pawl("bench", "--format", "json").stdout)
    for output_format in ("text", "markdown", "html"):
        shown = repo.pawl("report", tmp_path / "saved.json", "--format", output_format)
        assert shown.status == 1
        assert "Benchmarks: 1 slower" in shown.stdout


@given(FINITE, FINITE, FINITE, FINITE)
def test_any_finite_numbers_render(base, head, change, margin):
    odd = metric("m", "worse", 0, base=base, head=head, base_samples=(base,), head_samples=(head,), unit="s")
    odder = MetricResult(name="n", verdict="worse", change=change, interval=(base, head), margin=margin)
    for output_format in ("markdown", "html"):
        assert "1 worse" in render(result(odd, odder), output_format)


def test_a_plot_touches_zero_only_if_the_interval_does():
    assert interval_plot(-0.04, (-0.06, -0.001), 0.07) == "▕ ━━●━━━┊       ▏"
    assert interval_plot(0.02, (-0.01, 0.5), 0.07) == "▕      ━┿━●━━━━━▸"
    assert interval_plot(0.05, (0.02, 0.06), 1) == "▕       ┊●      ▏"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (quantity(4112.4, ""), "4,112"),
        (quantity(0.00098, "s", like=0.0012), "0.9800 ms"),
        (quantity(3 * 2**30, "B"), "3 GiB"),
        (quantity(-0.5, "tokens/s"), "−0.5000 tokens/s"),
        (quantity(3.125e14, "FLOP/s"), "312.5 TFLOP/s"),
        (quantity(9.001e11, "B/s"), "900.1 GB/s"),
        (quantity(2.5e-8, "s/op"), "25.00 ns/op"),
        (percent(-0.0001), "0.0%"),
    ],
)
def test_numbers_read_well(text, expected):
    assert text == expected
