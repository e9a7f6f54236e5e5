import json
import subprocess
import sys
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.bench.formats import ResultError, file, read_results
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import FormatName

SERVING = {"completed": 8, "total_output_tokens": 800, "output_throughput": 410.5, "median_ttft_ms": 31.0}


@pytest.fixture
def read(tmp_path):
    def read(format_name, content, **options):
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        (tmp_path / "out.json").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_results(tmp_path / "out.json", format_name, **options)

    return read


def values(readings):
    return {name: pytest.approx(reading.value) for name, reading in readings.items()}


def test_flat_json_gives_only_its_numbers(read):
    found = read("json", {"rate": 3, "loss": -0.5, "key": "secret", "ok": True, "nested": {"a": 1}})
    assert found == {"rate": Reading(3, primary=False), "loss": Reading(-0.5, primary=False)}


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read("json", b'\xef\xbb\xbf{\r\n"d\xc3\xa9bit": 3\r\n}\r\n\r\n') == read("json", {"débit": 3})


@pytest.mark.parametrize(
    ("format_name", "content", "cause"),
    [
        ("json", " \n", "empty"),
        ("json", "{}", "no measurement"),
        ("json", {"rate": "3.5"}, "without quotes"),
        ("json", '{"rate": NaN}', "`rate` is nan"),
        ("json", '{"rate": 1e999}', "`rate` is inf"),
        ("json", '{"rate": 1', "not in the json format"),
        ("json", '{"rate": 1}'.encode("utf-16"), "not UTF-8"),
        ("pyperf", {"benchmarks": [{"runs": [{"values": [1, float("nan"), 2]}]}]}, "finite"),
        ("pyperf", {"metadata": {"name": "sum"}, "benchmarks": [{"runs": [{}]}]}, "`sum` has calibration runs"),
        ("hyperfine", {"results": [{"command": "x", "median": 1, "exit_codes": [0, None, 1]}]}, "failed in 2 of"),
        ("google-benchmark", {"benchmarks": [{"name": "x", "error_occurred": True, "real_time": 0}]}, "an error"),
        ("pytest-benchmark", {"benchmarks": []}, "no measurement"),
        ("vllm", SERVING | {"completed": 0, "median_ttft_ms": 0}, "No request completed"),
        ("sglang", {"rate": 3}, "`completed`"),
        ("sglang", "[" * 100_000, "not in the sglang format"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_failed_result_is_no_number(read, format_name, content, cause):
    with pytest.raises(ResultError, match=cause):
        read(format_name, content)


def test_a_missing_result_names_the_variable(tmp_path):
    with pytest.raises(ResultError, match="PAWL_OUT"):
        read_results(tmp_path / "out.json", "json")


def test_limits(read, monkeypatch):
    with pytest.raises(ResultError, match="20,000 metrics"):
        read("json", {f"m{number}": 1 for number in range(20_001)})
    monkeypatch.setattr(file, "MAX_RESULT_BYTES", 2**20)
    with pytest.raises(ResultError, match="limit of 1 MB"):
        read("json", " " * 2**21)


def test_pytest_benchmark_as_the_real_tool_writes_it(tmp_path):
    (tmp_path / "test_sum.py").write_text("def test_sum(benchmark):\n    benchmark(sum, range(100))\n")
    command = [sys.executable, "-m", "pytest", "-q", "--benchmark-max-time=0.01", "--benchmark-json=out.json"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    written = json.loads((tmp_path / "out.json").read_text())["benchmarks"][0]["stats"]["median"]
    found = read_results(tmp_path / "out.json", "pytest-benchmark")
    assert found == {"test_sum.py::test_sum": Reading(written, "s", "lower")}


def test_pyperf_takes_shared_metadata_from_the_top_and_skips_calibration(read):
    runs = [{"warmups": [[1, 99.0]]}, {"values": [1024, 4096]}, {"values": [2048]}]
    found = read("pyperf", {"metadata": {"name": "load", "unit": "byte"}, "benchmarks": [{"runs": runs}]})
    assert found == {"load": Reading(2048, "B", "lower")}


def test_hyperfine_names_match_across_checkouts(read, tmp_path):
    results = [{"command": f"{tmp_path}/base/run --fast", "median": 0.5, "stddev": None, "exit_codes": [0]}]
    assert values(read("hyperfine", {"results": results}, folders=[tmp_path / "base"])) == {"./run --fast": 0.5}


def test_hyperfine_names_hold_no_secret_and_nothing_that_is_new_in_each_run(read):
    env = {"PAWL_URL": "http://127.0.0.1:4711", "PAWL_PORT": "4711", "PAWL_SEED": "99", "HF_TOKEN": "made-up-value"}
    results = [{"command": "load http://127.0.0.1:4711/v1 -p4711 -s 99 -n 990 made-up-value", "median": 1}]
    (name,) = read("hyperfine", {"results": results}, env=env)
    assert name == "load $PAWL_URL/v1 -p$PAWL_PORT -s $PAWL_SEED -n 990 ***"


def test_google_benchmark_converts_each_row_and_leaves_aggregates_out(read):
    def row(name, time, unit="ms", **fields):
        return {"name": name, "run_name": name.split("_")[0], "real_time": time, "time_unit": unit} | fields

    found = read(
        "google-benchmark",
        {
            "benchmarks": [
                *(row("copy", time, threads=1, bytes_per_second=time * 10) for time in (1, 2, 9)),
                row("copy_mean", 4, aggregate_name="mean"),
                row("copy_cv", 0.9, aggregate_name="cv"),
                {"name": "copy_BigO", "run_name": "family", "aggregate_name": "BigO", "real_coefficient": 6.0},
                row("sort_median", 7, "us", aggregate_name="median"),
                row("absent", 0, skipped=True),
            ]
        },
    )
    assert values(found) == {"copy": 2e-3, "copy bytes_per_second": 20, "sort": 7e-6}
    assert [name for name, reading in found.items() if reading.primary] == ["copy", "sort"]


def test_nvbench_keys_on_benchmark_state_and_device(read):
    def state(device, seconds):
        data = [{"name": "value", "type": "float64", "value": seconds}]
        tags = ("nv/cold/sample_size", "nv/batch/time/gpu/mean", "nv/cold/time/gpu/mean")
        return {"name": "T=F32", "device": device, "summaries": [{"tag": tag, "data": data} for tag in tags]}

    states = [state(0, "0.002"), state(1, "0.003"), {"name": "T=F64", "is_skipped": True, "summaries": None}]
    found = read("nvbench", {"benchmarks": [{"name": "copy", "states": states}]})
    primary = {name: reading.value for name, reading in found.items() if reading.primary}
    assert primary == {"copy T=F32 Device=0": 0.002, "copy T=F32 Device=1": 0.003}


def test_serving_marks_what_decides_and_what_counts_work(read):
    found = read("vllm", SERVING | {"request_rate": "inf", "p99_ttft_ms": 90.0, "median_itl_ms": 0, "burstiness": 1})
    assert {name: reading.better for name, reading in found.items() if reading.primary} == {
        "output_throughput": "higher",
        "median_ttft_ms": "lower",
    }
    assert {name for name, reading in found.items() if reading.work} == {"completed", "total_output_tokens"}
    assert set(found) == {*SERVING, "p99_ttft_ms"}


def test_appended_serving_rows_are_workloads_named_by_what_differs(read):
    rows = [SERVING | {"dataset_name": "random", "request_rate": rate} for rate in (4.0, float("inf"), 4.0)]
    found = read("sglang", "\r\n\r\n".join(map(json.dumps, rows)))
    assert [name for name in found if "throughput" in name] == [
        "request_rate=4.0 output_throughput",
        "request_rate=inf output_throughput",
        "request_rate=4.0 output_throughput (2)",
    ]


def test_server_keys_reach_neither_readings_nor_errors(read):
    secrets = {"server_info": {"api_key": "hunter2", "port": 30000}}
    assert set(read("sglang", SERVING | secrets)) == set(SERVING)
    with pytest.raises(ResultError) as raised:
        read("sglang", secrets)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("written", ["out_2027-01-02T10-00-00.1.json", "out.json/model/results_2027-01-02T10.json"])
def test_lm_eval_is_found_under_the_name_that_the_harness_chose(tmp_path, written):
    scores = {"alias": "gsm8k", "sample_len": 50, "acc,none": 0.8, "acc_stderr,none": 0.01, "match,strict": 0.7}
    (tmp_path / written).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / written).write_text(
        json.dumps({"results": {"gsm8k": scores}, "higher_is_better": {"gsm8k": {"acc": 1}}})
    )
    found = read_results(tmp_path / "out.json", "lm-eval")
    assert values(found) == {"gsm8k/samples": 50, "gsm8k/acc": 0.8, "gsm8k/match,strict": 0.7}
    assert found["gsm8k/acc"].better == "higher"


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("ms", Reading(0.002, "s", "lower")),
        ("ns/op", Reading(2e-9, "s/op", "lower")),
        ("Megabytes", Reading(2e6, "B")),
        ("GiB/s", Reading(2.0**31, "B/s", "higher")),
        ("requests per minute", Reading(2 / 60, "requests/s", "higher")),
        ("Mb", Reading(2, "Mb")),
    ],
)
def test_known_units_convert_and_others_stay(read, unit, expected):
    assert read("github-action-benchmark", [{"name": "m", "unit": unit, "value": "2"}]) == {"m": expected}


def test_the_tool_name_gives_the_direction(read):
    assert read("customBiggerIsBetter", [{"name": "uptime", "unit": "s", "value": 2}])["uptime"].better == "higher"


KEYS = st.sampled_from(["benchmarks", "results", "name", "value", "runs", "values", "states", "samples", *SERVING])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(content=ANY_JSON)
def test_any_json_is_read_as_finite_numbers_or_refused(tmp_path, content):
    (tmp_path / "out.json").write_text(json.dumps(content))
    for format_name in get_args(FormatName):
        try:
            readings = read_results(tmp_path / "out.json", format_name)
        except ResultError:
            continue
        assert readings
        assert all(abs(reading.value) < float("inf") for reading in readings.values())
