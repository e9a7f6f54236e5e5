"""Real benchmarks, and the real NVML bindings, against stand-ins for the vendors' library and program."""

import ctypes
import json
import os
import subprocess
from pathlib import Path

import pynvml
import pytest
from filelock import FileLock

from pawlbot.runner.gpu.amd import Amd
from pawlbot.runner.gpu.driver import GpuState
from pawlbot.runner.gpu.nvidia import Nvidia
from tests.support.benchmarks import COPY, SPEED, bench, change, classed
from tests.support.extras import need_program
from tests.support.processes import lines_of

IDLE = "500 0 0"
IMPATIENT = 'gpu-wait = "50ms"'
SAME = {"speed": 1}, {"speed": 1}, SPEED, "warmup = 0"


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("nvml") / "fake_nvml.so"
    source = Path(__file__).with_name("fake_nvml.c")
    subprocess.run([need_program("cc"), "-shared", "-fPIC", "-o", path, source], check=True)
    return ctypes.CDLL(str(path))


@pytest.fixture
def gpus(library, tmp_path, monkeypatch):
    """The folder that holds the state of two idle GPUs."""
    folder = tmp_path / "gpus"
    folder.mkdir()
    for index in "01":
        (folder / index).write_text(IDLE)
    monkeypatch.setattr(pynvml, "nvmlLib", library)
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
    monkeypatch.setattr(Nvidia, "poll_seconds", 0.01)
    monkeypatch.setenv("FAKE_GPUS", str(folder))
    monkeypatch.setenv("PAWL_LOCK_DIR", str(folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    return folder


def set_state(state):
    return f'echo "{state}" > $FAKE_GPUS/next; mv $FAKE_GPUS/next $FAKE_GPUS/0'


def using_gpu(state):
    """A benchmark that holds GPU 0 in this state until Pawl has taken a whole look at it."""
    seen = ": > $FAKE_GPUS/seen; until [ $(wc -l < $FAKE_GPUS/seen) -ge 2 ]; do sleep 0.01; done"
    return f"{set_state(state)}; {seen}; {set_state(IDLE)}; {COPY}"


def test_without_a_gpu_it_runs_and_says_so(repo):
    change(repo, *SAME)
    outcome = repo.pawl("bench")
    assert outcome.status == 0
    assert "no GPU" in outcome.stdout


def test_a_required_gpu_that_is_missing_is_an_error(repo):
    change(repo, *SAME, "gpus = 1")
    status, benchmark = bench(repo)
    assert (status, classed(benchmark)) == (2, ("", "gpu", "gpu-missing", "environment"))


def test_the_device_and_its_use_are_recorded(repo, gpus):
    change(repo, *SAME, "gpus = 1", command=using_gpu("30000 100 4 $$"))  # 4 is the power cap, which is normal
    _, benchmark = bench(repo)
    assert [(d["model"], d["driver"], d["memory_mib"]) for d in benchmark["devices"]] == [("Stand-in", "580.65", 81920)]
    use = {"peak_memory_mib": 30000, "peak_power_w": 670, "clock_mhz": 1980, "memory_clock_mhz": None}
    assert [sample["gpu"] for sample in benchmark["samples"]] == [use | {"disturbance": None}] * 6


@pytest.mark.parametrize(
    ("listed", "expected"),
    [("1", ["1"]), ("1,0", ["1", "0"]), ("GPU-abc1", ["1"]), ("0,-1,1", ["0"]), ("GPU-abc", []), ("", []), ("7", [])],
)
def test_visible_devices_are_respected(gpus, listed, expected):
    assert [gpu.selector for gpu in Nvidia().visible({"CUDA_VISIBLE_DEVICES": listed})] == expected


def test_a_benchmark_can_choose_its_own_visible_devices(repo, gpus):
    change(repo, *SAME, 'env.CUDA_VISIBLE_DEVICES = "1"', command=f'test "$CUDA_VISIBLE_DEVICES" = 1 && {COPY}')
    status, benchmark = bench(repo)
    assert (status, [device["id"] for device in benchmark["devices"]]) == (0, ["GPU-abc1-00"])


@pytest.mark.parametrize("state", ["500 0 0 4242", "40000 0 0", "500 95 0"])
def test_a_busy_gpu_is_passed_over_or_refused(repo, gpus, tmp_path, state):
    (gpus / "0").write_text(state)
    change(repo, *SAME, "gpus = 1", IMPATIENT, command=f"echo $CUDA_VISIBLE_DEVICES >> {tmp_path}/used; {COPY}")
    assert bench(repo)[0] == 0
    assert set(lines_of(tmp_path / "used")) == {"1"}
    status, benchmark = bench(repo, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert (status, benchmark["runs"], benchmark["failure"]["error"]) == (2, 0, "gpu-busy")


def test_a_busy_gpu_is_waited_for(repo, gpus):
    (gpus / "0").write_text("500 0 0 4242")
    change(repo, *SAME)
    with subprocess.Popen(f"until [ -e $FAKE_GPUS/seen ]; do sleep 0.01; done; {set_state(IDLE)}", shell=True) as other:
        status, benchmark = bench(repo)
        other.kill()
    assert (status, len(benchmark["devices"])) == (0, 2)


def test_gpus_are_locked_against_other_runs(repo, gpus):
    change(repo, *SAME, IMPATIENT, command=f"! flock --nonblock $FAKE_GPUS/pawl-GPU-abc1-00.lock true && {COPY}")
    with FileLock(gpus / "pawl-GPU-abc1-00.lock"):
        assert "held by another Pawl run" in bench(repo)[1]["failure"]["message"]
    assert bench(repo)[0] == 0


@pytest.mark.parametrize("order", [("base", "head"), ("head", "base")])
def test_memory_must_be_free_after_teardown(repo, gpus, monkeypatch, order):
    monkeypatch.setattr("pawlbot.bench.pairs.balanced_orders", lambda _: iter([order]))
    change(repo, *SAME, IMPATIENT, command=f"{set_state('9000 0 0')}; {COPY}")
    status, benchmark = bench(repo)
    assert (status, benchmark["failure"]["error"]) == (2, "gpu-not-freed")


NO_PERMISSION, MISMATCH, NOT_LOADED = "4", "18", "9"


def test_a_gpu_that_denies_permission_hides_no_other(repo, gpus):
    change(repo, *SAME, IMPATIENT, command=f'test "$CUDA_VISIBLE_DEVICES" = 0 && {COPY}')  # CUDA does not count it
    status, benchmark = bench(repo, env={"FAKE_GPU0_ERROR": NO_PERMISSION})
    assert (status, [device["id"] for device in benchmark["devices"]]) == (0, ["GPU-abc1-00"])
    (gpus / "1").write_text("500 95 0")
    assert bench(repo, env={"FAKE_GPU0_ERROR": NO_PERMISSION})[1]["failure"]["error"] == "gpu-busy"


@pytest.mark.parametrize(
    "errors",
    [
        {"FAKE_INIT_ERROR": MISMATCH},
        {"FAKE_INIT_ERROR": NOT_LOADED},
        dict.fromkeys(("FAKE_GPU0_ERROR", "FAKE_GPU1_ERROR"), NO_PERMISSION),
    ],
)
def test_a_driver_that_cannot_be_read_is_never_no_gpu(repo, gpus, monkeypatch, errors):
    monkeypatch.setattr("pawlbot.runner.gpu.nvidia.CONTROL_DEVICE", gpus)
    change(repo, *SAME)
    status, benchmark = bench(repo, env=errors)
    assert (status, classed(benchmark)) == (2, ("", "gpu", "gpu-driver", "environment"))
    assert "`gpus = 0`" in benchmark["failure"]["message"]
    assert bench(repo, env=errors | {"CUDA_VISIBLE_DEVICES": ""})[0] == 0


def test_a_lost_gpu_is_the_machines_fault(repo, gpus):
    change(repo, *SAME, command=f"rm $FAKE_GPUS/1; {COPY}")
    assert classed(bench(repo)[1]) == ("", "gpu", "gpu-driver", "environment")


@pytest.mark.parametrize(("state", "how"), [("900 99 32 $$", "throttled"), ("900 99 0 $$ 1", "shared")])
def test_a_disturbed_pair_is_repeated_a_bounded_number_of_times(repo, gpus, state, how):
    change(repo, *SAME, command=using_gpu(state))
    _, benchmark = bench(repo)
    assert [sample["role"] for sample in benchmark["samples"]] == ["discarded"] * 6 + ["measured"] * 6
    assert f"{how}: 3 repeated, and 3 kept" in benchmark["notes"][0]


def amd_answers(number):
    def measure(value, unit):
        return {"value": value, "unit": unit}

    process = {"pid": 77, "memory_usage": {"vram_mem": measure(2**30 * number, "B")}}
    return {
        "list": {"uuid": f"uuid-{number}", "node_id": 5 - number},
        "static": {
            "asic": {"market_name": "Stand-in", "asic_serial": f"0xAB{number}"},
            "driver": {"name": "amdgpu", "version": "6.8.5"},
            "vram": {"size": measure(196592, "MB")},
        },
        "metric": {
            "usage": {"gfx_activity": measure(0, "%")},
            "power": {"socket_power": measure(140, "W"), "throttle_status": "THROTTLED"},
            "clock": {"gfx_0": {"clk": measure(2100, "MHz")}, "mem_0": {"clk": "N/A"}},
            "mem_usage": {"used_vram": measure(283, "MB")},
            "throttle": {"socket_thermal_violation_status": ["NOT ACTIVE", "N/A"][number]},
        },
        "process": {"process_list": [{"process_info": process}, {"process_info": "No running processes detected"}]},
    }


@pytest.fixture(params=["a list", "wrapped", "after a warning"])
def amd_smi(request, tmp_path, monkeypatch):
    for topic in amd_answers(0):
        entries = [{"gpu": number, **amd_answers(number)[topic]} for number in (0, 1)]
        (tmp_path / topic).write_text(json.dumps({"gpu_data": entries} if request.param == "wrapped" else entries))
    warning = "echo '[WARNING] User is missing the groups: [render] {video}'" if "warning" in request.param else ""
    (tmp_path / "amd-smi").write_text(f'#!/bin/sh\n{warning}\ncat "{tmp_path}/$1"\n')
    (tmp_path / "amd-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


def test_amd_gpus_are_numbered_as_their_runtime_does(amd_smi):
    driver = Amd()
    assert driver.states(driver.visible({})) == [
        GpuState(283, 0, 140, 2100, None, True, frozenset({77})),
        GpuState(283, 0, 140, 2100, None, False, frozenset()),
    ]
    narrowed = Amd().visible({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "0"})
    assert [(gpu.selector, gpu.device.id) for gpu in narrowed] == [("0", "GPU-0000000000000ab0")]


def test_a_benchmark_takes_the_free_amd_gpu(repo, amd_smi):
    change(repo, *SAME, "gpus = 1", command=f'test "$HIP_VISIBLE_DEVICES" = 1 && {COPY}')
    status, benchmark = bench(repo, env={"HIP_VISIBLE_DEVICES": "0,1"})
    assert (status, [(d["vendor"], d["driver"]) for d in benchmark["devices"]]) == (0, [("amd", "6.8.5")])


@pytest.mark.parametrize(
    ("script", "status"),
    [("echo Permission denied; exit 1", 2), ("echo 'not initialized (amdgpu not found in modules)' >&2; exit 255", 0)],
)
def test_an_amd_smi_that_fails_stops_the_run_unless_there_is_no_driver(repo, tmp_path, monkeypatch, script, status):
    (tmp_path / "amd-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "amd-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    change(repo, *SAME)
    assert bench(repo, env={"HIP_VISIBLE_DEVICES": "0"})[0] == status
