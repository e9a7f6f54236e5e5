import json
import math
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
    found = read("json", {"rate": 3, "loss": -0.5, "key": "secret", "ok": True, "nested": {"a": 1}}, declared=["rate"])
    assert found == {"rate": Reading(3, primary=False), "loss": Reading(-0.5, primary=False)}


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read("json", b'\xef\xbb\xbf{\r\n"d\xc3\xa9bit": 3\r\n}\r\n\r\n') == read("json", {"débit": 3})


@pytest.mark.parametrize(
    ("format_name", "content", "cause"),
    [
        ("json", " \n", "empty"),
        ("json", "{}", "no measurement"),
        ("json", {"rate": "3.5"}, "without quotes"),
        ("csv", "N;time (ms)\n1;2,5\n", "`2,5` is ambiguous"),
        ("csv", "1,2.5\n2,3.5\n", "should name the columns"),
        ("csv", "N,time\n1,2,5\n", "3 cells for 2 headings"),
        ("json", '{"rate": 1', "not in the json format"),
        ("json", '{"rate": 1}'.encode("utf-16"), "not UTF-8"),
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


def test_a_nan_among_repeats_is_not_sorted_away(read):
    [reading] = read("pyperf", {"benchmarks": [{"runs": [{"values": [float("nan"), 1, 2]}]}]}).values()
    assert math.isnan(reading.value)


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
    options = ["-p", "benchmark", "--benchmark-max-time=0.01", "--benchmark-json=out.json"]
    subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, check=True, capture_output=True)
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


def serving_rows(*settings):
    return "\r\n\r\n".join(json.dumps(SERVING | {"dataset_name": "random"} | each) for each in settings)


def test_appended_serving_rows_are_workloads_named_by_what_differs(read):
    found = read("sglang", serving_rows({"request_rate": 4.0}, {"request_rate": float("inf")}))
    assert [name for name in found if "throughput" in name] == [
        "request_rate=4.0 output_throughput",
        "request_rate=inf output_throughput",
    ]


def test_rows_are_paired_by_their_model_and_not_by_their_place(read):
    small, large = {"model_id": "small", "output_throughput": 900}, {"model_id": "large", "output_throughput": 90}
    assert read("vllm", serving_rows(small, large)) == read("vllm", serving_rows(large, small))


def google_row(time, family, **fields):
    return {"name": "BM_copy", "family_index": family, "real_time": time, "time_unit": "s"} | fields


@pytest.mark.parametrize(
    ("format_name", "content"),
    [
        ("vllm", serving_rows({}, {"output_throughput": 5})),
        ("google-benchmark", {"benchmarks": [google_row(1, 0), google_row(100, 1)]}),
        ("github-action-benchmark", [{"name": "m", "value": 1}, {"name": "m", "value": 2}]),
        ("hyperfine", {"results": [{"command": "x", "median": 1}, {"command": "x", "median": 2}]}),
        ("csv", "N,time (s)\n1,0.5\n1,0.7\n"),
    ],
)
def test_namesakes_are_neither_averaged_nor_paired_by_place(read, format_name, content):
    with pytest.raises(ResultError, match="Two results are called"):
        read(format_name, content)


def test_google_benchmarks_of_one_name_are_told_apart_by_their_labels(read):
    rows = [google_row(1, 0, label="host"), google_row(3, 0, label="host"), google_row(100, 1, label="device")]
    assert values(read("google-benchmark", {"benchmarks": rows})) == {"BM_copy host": 2, "BM_copy device": 100}


def test_embeddings_are_judged_without_output_tokens(read):
    row = {"completed": 8, "total_input_tokens": 80, "request_throughput": 9.5, "median_e2el_ms": 3.0}
    assert [name for name, one in read("vllm", row).items() if one.primary] == ["request_throughput", "median_e2el_ms"]


def test_an_older_lm_eval_file_counts_its_samples_elsewhere(read):
    content = {"results": {"arc": {"acc,none": 0.5}}, "n-samples": {"arc": {"original": 900, "effective": 50}}}
    assert read("lm-eval", content)["arc/samples"] == Reading(50, better="higher", primary=False, work=True)


def hyperfine_2(seconds, exit_code=0, **fields):
    summary = {"time_wall_clock": {"unit": "second", "median": seconds}, "instructions": {"median": 900}}
    return {"command": "run", "measurements": [{"exit_code": exit_code}], "summary": summary} | fields


def test_hyperfine_2(read):
    results = [
        hyperfine_2(1, name="quick"),
        hyperfine_2(2, environment={"MODE": "a"}),
        hyperfine_2(3, parameters={"n": {"value": "8"}}),
    ]
    found = read("hyperfine", {"schema_version": 2, "results": results})
    assert {name: one.value for name, one in found.items() if one.primary} == {
        "quick": 1,
        "MODE=a run": 2,
        "n=8 run": 3,
    }
    with pytest.raises(ResultError, match="failed in 1 of"):
        read("hyperfine", {"schema_version": 2, "results": [hyperfine_2(1, exit_code=1)]})


TRITON = "M,dropout,Torch (TFLOPS),Triton (TFLOPS)\n256.000000,0.100000,2.000000,3.500000\n"


def test_triton_saves_a_folder_with_a_table_for_each_plot(tmp_path):
    (tmp_path / "matmul.csv").write_text(TRITON)
    (tmp_path / "norm.csv").write_text("N,Triton (time (us)),Torch (fused)\n8.000000,4.000000,1.500000\n")
    assert read_results(tmp_path, "csv") == {
        "matmul M=256 dropout=0.1 Torch": Reading(2e12, "FLOP/s", "higher"),
        "matmul M=256 dropout=0.1 Triton": Reading(3.5e12, "FLOP/s", "higher"),
        "norm N=8 Triton": Reading(4e-6, "s", "lower"),
        "norm N=8 Torch (fused)": Reading(1.5, primary=False),
    }


@pytest.mark.parametrize(
    ("text", "declared", "expected"),
    [
        ("M,N,cuBLAS,Triton\n8.0,16.0,1.5,2.5\n", ["Triton"], {"M=8 N=16 cuBLAS": 1.5, "M=8 N=16 Triton": 2.5}),
        ("batch,rate,p99\n1,100,5\n", ["rate"], {"batch=1 rate": 100, "batch=1 p99": 5}),
        ("batch,rate\n1,100\n", ["*"], {"batch=1 rate": 100}),
        (",op,time\n0,add,1.5\n", [], {"op=add time": 1.5}),
        ("N; time [ms]; dtype\r\n\r\n4; 2; bf16\r\n", [], {"N=4 dtype=bf16 time": 0.002}),
    ],
)
def test_a_tables_settings_are_its_text_and_the_columns_before_its_first_measurement(read, text, declared, expected):
    assert values(read("csv", text, declared=declared)) == expected


@given(st.permutations(range(4)), st.integers(1, 4))
def test_a_rows_name_depends_on_neither_its_place_nor_the_other_rows(read, order, count):
    rows = "".join(f"{size},{size}.5\n" for size in order[:count])
    assert values(read("csv", f"N,t (s)\n{rows}")) == {f"N={size} t": size + 0.5 for size in order[:count]}


def test_nested_json_is_read_where_it_is_declared(read):
    content = {
        "steps": 9,
        "latency": {"p50": 1.0, "p99": 2.0},
        "rows": [{"batch": 1, "rate": 5.5}],
        "log": [{"t": 1}] * 2,
    }
    found = read("json", content, declared=["latency.p99", "rate"])
    assert values(found) == {"steps": 9, "latency.p99": 2, "rows batch=1 rate": 5.5}
    lines = '{"op": "add", "us": 1.5}\n{"op": "mul", "us": 2.5}\n'
    assert values(read("json", lines)) == {"op=add us": 1.5, "op=mul us": 2.5}


def test_llama_bench_names_tests_as_its_own_table_does(read):
    def test(prompt, generated, **fields):
        common = {"n_threads": 2, "test_time": str(fields), "avg_ts": 9, "stddev_ts": prompt, "samples_ts": [1, 2, 24]}
        return common | {"n_prompt": prompt, "n_gen": generated} | fields

    found = read("llama-bench", [test(512, 0), test(0, 128, n_depth=64), test(8, 4)])
    assert values(found) == {"pp512": 2, "tg128 @ d64": 2, "pp8+tg4": 2}
    lines = "\n".join(json.dumps(test(0, 8, n_threads=threads)) for threads in (1, 2))
    assert list(read("llama-bench", lines)) == ["n_threads=1 tg8", "n_threads=2 tg8"]


def guidellm_run(strategy, **config):
    fields = "prompt_token_count output_token_count requests_per_second output_tokens_per_second request_latency"
    fields += " time_to_first_token_ms time_per_output_token_ms inter_token_latency_ms"
    summary = {"successful": {"mean": 3, "median": 2, "total_sum": 30, "percentiles": {"p99": 9}}}
    metrics = dict.fromkeys(fields.split(), summary) | {"request_totals": {"successful": 10, "errored": 0}}
    return {"config": {"strategy": strategy, **config}, "metrics": metrics}


def test_guidellm_gets_vllms_names_and_counts_work_only_where_it_is_fixed(read):
    found = read("guidellm", {"benchmarks": [guidellm_run({"type_": "concurrent", "streams": 4})]})
    assert {name: one.value for name, one in found.items() if one.primary} == {
        "output_throughput": 3,
        "median_ttft_ms": 2,
    }
    assert found["p99_e2el_ms"].value == 9000 and found["completed"].work
    sweep = {"profile": {"kind": "sweep"}, "constraints": {"max_duration": {}}}
    strategies = [{"type_": "synchronous"}, {"type_": "throughput"}, {"type_": "constant", "rate": 1.2345}]
    found = read("guidellm", {"benchmarks": [guidellm_run(strategy, **sweep) for strategy in strategies]})
    assert [name for name, one in found.items() if one.work] == [
        "strategy=synchronous failed",
        "strategy=throughput failed",
    ]


def test_asv_spells_out_parameters_and_tells_skipped_from_failed(read):
    def file(**results):
        return {"result_columns": ["result", "params", "version"], "results": results}

    sizes = [[1, 2, 3, float("nan")], [["1", "2"], ["'a'", "'b'"]]]
    found = read("asv", file(**{"m.S.time_sum": sizes, "m.peakmem_all": [[9], []], "m.track_n": [[4]]}))
    assert {name: (one.value, one.unit) for name, one in found.items()} == {
        "m.S.time_sum(1, 'a')": (1, "s"),
        "m.S.time_sum(1, 'b')": (2, "s"),
        "m.S.time_sum(2, 'a')": (3, "s"),
        "m.peakmem_all": (9, "B"),
        "m.track_n": (4, ""),
    }
    with pytest.raises(ResultError, match="`time_sum` failed"):
        read("asv", file(time_sum=[None, []]))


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
        ("TFLOPS", Reading(2e12, "FLOP/s", "higher")),
        ("TFLOPs/s", Reading(2e12, "FLOP/s", "higher")),
        ("GFLOP", Reading(2e9, "FLOP")),
        ("TOPS", Reading(2e12, "OP/s", "higher")),
        ("GBps", Reading(2e9, "B/s", "higher")),
        ("Gbps", Reading(2, "Gb/s", "higher")),
        ("tok/sec", Reading(2, "tokens/s", "higher")),
        ("tokens_per_second", Reading(2, "tokens/s", "higher")),
        ("QPS", Reading(2, "queries/s", "higher")),
        ("qps", Reading(2, "queries/s", "higher")),
        ("RPS", Reading(2, "requests/s", "higher")),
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
def test_any_json_is_read_as_numbers_or_refused(tmp_path, content):
    (tmp_path / "out.json").write_text(json.dumps(content))
    for format_name in get_args(FormatName):
        try:
            readings = read_results(tmp_path / "out.json", format_name)
        except ResultError:
            continue
        assert readings
        assert all(isinstance(reading.value, float) for reading in readings.values())
