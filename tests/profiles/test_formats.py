import gzip
import io
import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.errors import PawlError
from pawlbot.profiles.formats import json_arrays
from pawlbot.profiles.reading import read_profile, read_runs
from tests.support import traces
from tests.support.traces import Event, kineto, loop, profile_diff, rows_of


def write_rocpd(file, events):
    """Tables stand in for the views, with the columns that are read."""
    shared = "guid, start, end, stack_id, name"
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(
            f"CREATE TABLE rocpd_string (id); CREATE TABLE kernels ({shared}, agent_abs_index);"
            f"CREATE TABLE memory_copies ({shared}, src_agent_abs_index, dst_agent_abs_index);"
            f"CREATE TABLE regions ({shared}, tid, category, extdata)"
        )
        for event in events:
            table, *rest = {
                "kernel": ("kernels", event.name, 2),
                "gpu_memcpy": ("memory_copies", "MEMORY_COPY_HOST_TO_DEVICE", 0, 2),
                "cuda_runtime": ("regions", event.name, 9, "HIP_RUNTIME_API_EXT", "{}"),
            }.get(event.category, ("regions", "roctx", 9, "MARKER_CORE_RANGE_API", json.dumps({"message": event.name})))
            row = ("process", event.start * 1000, (event.start + event.length) * 1000, event.launch, *rest)
            database.execute(f"INSERT INTO {table} VALUES (?{', ?' * (len(row) - 1)})", row)
    return file


WRITERS = [traces.write_kineto, traces.write_nsight, traces.write_rocprof_csv, traces.write_rocprof_json, write_rocpd]


@pytest.mark.parametrize("write", WRITERS)
def test_every_gpu_format_gives_the_same_times_for_a_step(write, tmp_path):
    base = write(tmp_path / "base", loop(steps=2))
    copy = Event("gpu_memcpy", "Memcpy HtoD", 100, 150)
    head = write(tmp_path / "head", [*loop({**traces.STEP, "fused_moe_kernel": 5300}, steps=3), copy])
    result = profile_diff(base, head).json
    rows = rows_of(result)
    assert (result["per"], result["rows"][0]["name"]) == ("step", "fused_moe_kernel")
    assert [rows["fused_moe_kernel"][side] for side in ("base", "head")] == pytest.approx([4.1e-3, 5.3e-3])
    assert rows["gemm"]["calls"] == pytest.approx([1, 1])
    assert [row["head"] for row in rows.values() if row["kind"] == "copy"] == pytest.approx([50e-6])
    assert [rows["GPU idle"][side] for side in ("base", "head")] == pytest.approx([300e-6, 250e-6])
    assert rows_of(result["others"][0])["load_batch"]["head"] == pytest.approx(299e-6)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: json.dumps(json.loads(text), indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: json.dumps(json.loads(text)["traceEvents"]).encode(),
        lambda text: text.replace('"args": {', '"args": {"stack": "é", "Input": [{}, {}], ').encode("latin-1"),
    ],
)
def test_a_trace_reads_alike_however_it_is_saved(save, tmp_path):
    (tmp_path / "saved").write_bytes(save(kineto(loop())))
    assert read_profile(tmp_path / "saved") == read_profile(traces.write_kineto(tmp_path / "plain", loop()))


_VALUES = st.recursive(
    st.sampled_from(["},{", "}]", '"', "é", 1]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)


@given(st.lists(st.fixed_dictionaries({"a": _VALUES})), st.integers(30, 200), st.sampled_from([None, 1]))
def test_streaming_finds_the_items_wherever_blocks_end(items, block, indent):
    text = json.dumps({"events": items, "é": [{}, {}], "more": [{"b": 1}]}, indent=indent, ensure_ascii=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_arrays, "_BLOCK", block)
        arrays = json_arrays.JsonArrays(io.StringIO(text), list[dict])
        found = {arrays.seek(["events", "more"]): list(arrays.items()) for _ in range(2)}
    assert found == {"events": items, "more": [{"b": 1}]}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "it is empty"),
        (b"\x89PNG\r\n\x00\x01", "no known format"),
        (b'{"benchmarks": []}', "no `traceEvents`"),
        (b'{"traceEvents": []}', "no trace with any time"),
        (b'{"traceEvents": [{"ph": "X", "ts": "noon"}]}', "not as its profiler writes it"),
        (b'{"traceEvents": [{"ph": oops}]}', "not valid JSON"),
        (b'{"traceEvents": [{"a": ' + b"[" * 100_000, "not valid JSON"),
        (kineto(loop()).encode()[:900], "cut short"),
        (gzip.compress(kineto(loop()).encode())[:200], "cut short"),
        (b'{"rocprofiler-sdk-tool": [{"kernel_symbols": [], "buffer_rec', "cut short"),
        (b"SQLite format 3\x00" + bytes(200), "damaged"),
        (b"Kernel_Name,Start_Timestamp\nk,1\n", "no column 'End_Timestamp'"),
        (b"Kernel_Name,Start_Timestamp,End_Timestamp\nk,1,2\nk,3", "line 3 is cut short"),
        (b"Kernel_Name,Start_Timestamp,End_Timestamp\nk,8.81933E+15,8.81933E+15", "line 2"),
        (b"Kernel_Name, Start_Timestamp, End_Timestamp\nk,1,2\n  \n,1,2", "line 4 is cut short, or names no kernel"),
        (b"main;work 5\nmain;wo", "line 2 does not end in a count"),
        (b"main;work 5\n" + b"x" * 2**21, "a line of over 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_file_and_cause(content, reason, tmp_path):
    (bad := tmp_path / "bad").write_bytes(content)
    outcome = profile_diff(bad, bad)
    assert outcome.status == 2
    assert reason in outcome.json["error"]
    assert str(bad) in outcome.json["error"]


def test_files_that_need_converting_say_how(tmp_path):
    (tmp_path / "report.nsys-rep").write_bytes(b"NVIDIA")
    with pytest.raises(PawlError, match="nsys export --type sqlite"):
        read_runs(tmp_path)
    with closing(sqlite3.connect(tmp_path / "results.db")) as database:
        database.execute("CREATE TABLE rocpd_string (id)")
    with pytest.raises(PawlError, match="--output-format csv"):
        read_runs(tmp_path)


def test_a_folder_is_dealt_into_runs_in_counting_order_with_ranks_together(tmp_path):
    for run in (2, 10):
        for rank in (0, 1):
            traces.write_kineto(tmp_path / f"rank{rank}.run{run}.json", loop({f"k{rank}": run}), rank)
    (tmp_path / "server.log").write_text("listening on port 8000\nready")
    first, second = read_runs(tmp_path)
    for profile, microseconds in ((first, 2), (second, 10)):
        times = {
            frame.name: time for frame, time in profile.sources["gpu"].by_frame().items() if frame.kind == "kernel"
        }
        assert times == pytest.approx({"k0": 4e-6 * microseconds, "k1": 4e-6 * microseconds})
    assert "`server.log` was passed over" in first.notes[0]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_csv_file_reads_alike_from_any_spreadsheet(delimiter, tmp_path):
    text = 'kernel_name|START_TIMESTAMP|End_Timestamp\n"add<1, 2>(int)"|1000|3000\n'
    (tmp_path / "saved.csv").write_text(text.replace("|", delimiter))
    times = read_profile(tmp_path / "saved.csv").sources["gpu"].by_frame()
    assert {frame.name: time for frame, time in times.items()} == pytest.approx({"add": 2e-6, "GPU idle": 0})


def test_a_second_name_for_a_trace_and_a_huge_file_of_another_kind_change_nothing(tmp_path, monkeypatch):
    (tmp_path / "run.folded").write_text("main;work 5\n")
    (tmp_path / "latest.folded").symlink_to("run.folded")
    (tmp_path / "core").write_bytes(bytes(200))
    monkeypatch.setattr("pawlbot.profiles.reading.MAX_FILE_BYTES", 100)
    assert list(read_profile(tmp_path).sources["stacks"].own.values()) == [5]
    (tmp_path / "run.folded").write_text("main;work 5\n" * 20)
    with pytest.raises(PawlError, match="over the limit"):
        read_profile(tmp_path)


def test_a_secret_in_a_name_is_hidden_before_folding_alters_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", secret := "swordfish-4417-x_0123abcd9")
    traces.write_kineto(tmp_path / "trace.json", [Event("cpu_op", f"GET /{secret}", 0, 9)])
    (tmp_path / "run.folded").write_text(f"main;{secret} 5\n")
    sources = read_profile(tmp_path).sources.values()
    assert {frame.name for timings in sources for frame in timings.by_frame()} == {"GET /***", "***"}


def test_a_damaged_trace_in_a_folder_is_not_passed_over(tmp_path):
    traces.write_runs(tmp_path, runs=2)
    (tmp_path / "run1.json").write_text(kineto(loop())[:500])
    with pytest.raises(PawlError, match=r"run1\.json: it is cut short"):
        read_runs(tmp_path)


def test_numbers_that_no_result_could_hold_are_refused(tmp_path):
    (huge := tmp_path / "huge").write_text(f"main;work {'9' * 18}\n")
    assert "too large to be times" in profile_diff(huge, huge).json["error"]


def test_sides_of_different_kinds_are_refused(tmp_path):
    (tmp_path / "head").write_text("main;work 5\n")
    outcome = profile_diff(traces.write_kineto(tmp_path / "base", loop()), tmp_path / "head")
    assert "no kind of trace in common" in outcome.json["error"]
