"""How a GPU's time is divided."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.profiles import host
from pawlbot.profiles.events import Trace
from pawlbot.profiles.merging import profile_of
from pawlbot.profiles.reading import read_profile
from tests.support.traces import Event, loop, profile_diff, rows_of, write_kineto


def microseconds(path, source="gpu"):
    timings = read_profile(path).sources[source]
    return {frame.name: round(time / timings.count * 1e6, 3) for frame, time in timings.by_frame().items()}


def test_hidden_work_and_waiting_for_a_busy_gpu_cost_nothing(tmp_path):
    events = [
        Event("kernel", "a", 0, 100),
        Event("kernel", "b", 50, 100),
        Event("gpu_memcpy", "Memcpy HtoD", 140, 30),
        Event("kernel", "ncclDevKernel_AllReduce(Args)", 20, 180),
        Event("cuda_runtime", "cudaStreamSynchronize", 10, 195),
        Event("gpu_user_annotation", "forward", 0, 310),
        Event("kernel", "a", 300, 10),
    ]
    assert microseconds(write_kineto(tmp_path / "trace", events)) == {
        "a": 110,
        "b": 100,
        "overlap of kernels": -50,
        "Memcpy HtoD": 20,
        "ncclDevKernel_AllReduce": 30,
        "cudaStreamSynchronize": 5,
        "GPU idle": 95,
    }


@given(
    st.lists(
        st.tuples(st.sampled_from(["k", "nccl", "copy"]), st.integers(0, 99), st.integers(1, 30)),
        min_size=1,
        max_size=20,
    ),
    st.sampled_from([3, 1000]),
)
def test_the_parts_add_up_to_the_whole_and_idle_time_is_what_nothing_covers(events, block):
    trace = Trace(seconds=1)
    for name, start, length in events:
        trace.add("copy" if name == "copy" else "kernel", name, 0, start, length)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(host, "BLOCK", block)
        times = {frame.name: time for frame, time in profile_of(trace).sources["gpu"].by_frame().items()}
    busy = {moment for _, start, length in events for moment in range(start, start + length)}
    whole = max(busy) + 1 - min(busy)
    assert (sum(times.values()), times["GPU idle"]) == pytest.approx((whole, whole - len(busy)))


def test_a_kernel_belongs_to_the_step_that_launched_it(tmp_path):
    events = [
        Event("user_annotation", "ProfilerStep#3", 0, 100),
        Event("user_annotation", "ProfilerStep#4", 100, 1),  # opened by the last `step()`
        Event("kernel", "from_before_the_trace", 5, 55, launch=4),
        Event("cuda_runtime", "cudaLaunchKernel", 10, 1, launch=7),
        Event("kernel", "late", 60, 200, launch=7),
        Event("kernel", "launch_not_recorded", 260, 40, launch=8),
        Event("cuda_runtime", "cudaLaunchKernel", 150, 1, launch=9),
        Event("kernel", "after_the_steps", 300, 10, launch=9),
    ]
    assert microseconds(write_kineto(tmp_path / "trace", events)) == {
        "late": 200,
        "launch_not_recorded": 40,
        "GPU idle": 0,
    }


def test_an_operators_own_time_leaves_out_what_it_calls(tmp_path):
    events = [Event("cpu_op", "aten::mm", 10, 70), Event("cpu_op", "aten::linear", 0, 100)]
    assert microseconds(write_kineto(tmp_path / "trace", events), "operators") == {"aten::linear": 30, "aten::mm": 70}


def test_one_ranks_slow_kernel_is_not_put_down_to_the_collective_in_which_the_others_wait(tmp_path):
    for rank in range(4):
        write_kineto(tmp_path / "base" / f"{rank}.json", loop({"moe": 1000, "ncclAllReduce": 200}), rank)
        slower = {"moe": 1500, "ncclAllReduce": 200} if rank == 2 else {"moe": 1000, "ncclAllReduce": 700}
        write_kineto(tmp_path / "head" / f"{rank}.json", loop(slower), rank)
    rows = rows_of(profile_diff(tmp_path / "base", tmp_path / "head").json)
    added = {name: row["head"] - row["base"] for name, row in rows.items()}
    assert added == pytest.approx({"moe": 500e-6, "ncclAllReduce": 0, "GPU idle": 0})


def test_unmarked_windows_of_equal_length_are_compared_for_equal_work(tmp_path):
    base = write_kineto(tmp_path / "base", loop(steps=30, marked=False))
    head = write_kineto(tmp_path / "head", loop(steps=20, gap=5550, marked=False))
    result = profile_diff(base, head).json
    assert result["rows"][0]["name"] == "GPU idle"
    assert rows_of(result)["gemm"]["head"] == pytest.approx(rows_of(result)["gemm"]["base"])
    assert "0.667 times" in result["notes"][0]
