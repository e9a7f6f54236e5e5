"""Small traces in each profiler's format, written from one description of what ran."""

import csv
import json
import random
import sqlite3
from contextlib import closing
from typing import NamedTuple

from tests.support.repo import invoke_pawl

STEP = {"void gemm<128, float>(float*, int)": 4000, "fused_moe_kernel": 4100, "softmax": 900, "norm": 700, "rope": 500}
EPOCH = 1_700_000_000_000_000  # microseconds


class Event(NamedTuple):
    category: str  # as PyTorch has them
    name: str
    start: float  # microseconds
    length: float
    launch: int = 0


def loop(kernels=STEP, *, steps=4, gap=300, seed=None, speed=1, marked=True):
    """Steps that wait for the host for `gap`, then run the kernels. A kernel's value is its time, or a list of them."""
    rng, events, now = random.Random(seed), [], 0
    for step in range(steps):
        began = now
        now += gap * speed
        events.append(Event("cpu_op", "load_batch", began, now - began))
        for name, lengths in kernels.items():
            for length in lengths if isinstance(lengths, list) else [lengths]:
                length = round(length * speed * (1 if seed is None else rng.gauss(1, 0.02)))
                events.append(Event("cuda_runtime", "cudaLaunchKernel", now - 1, 1, len(events)))
                events.append(Event("kernel", name, now, length, events[-1].launch))
                now += length
        if marked:
            events.append(Event("user_annotation", f"ProfilerStep#{step + 7}", began, now - began))
    return events


def kineto(events, rank=None):
    rows = [
        {
            "ph": "X",
            "cat": event.category,
            "name": event.name,
            "pid": 0,
            "tid": 7,
            "ts": EPOCH + event.start,
            "dur": event.length,
            "args": {"correlation": event.launch},
        }
        for event in events
    ]
    return json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": rows, "traceName": "x"})


def _nanoseconds(event):
    return round(event.start * 1000), round((event.start + event.length) * 1000)


def write_kineto(file, events, rank=None):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(kineto(events, rank))
    return file


def write_nsight(file, events):
    process = 4321 << 24
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(
            "CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);"
            "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, correlationId, globalPid, demangledName, deviceId);"
            "CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, correlationId, globalPid, copyKind, deviceId);"
            "CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, correlationId, globalTid, nameId);"
            "CREATE TABLE NVTX_EVENTS (start, end, globalTid, text, textId);"
            f"INSERT INTO NVTX_EVENTS VALUES (5, NULL, {process + 1}, 'a mark, which has no end', NULL)"
        )
        for number, event in enumerate(events):
            database.execute("INSERT INTO StringIds VALUES (?, ?)", (number, event.name))
            table, *row = {
                "kernel": ("CUPTI_ACTIVITY_KIND_KERNEL", event.launch, process, number, 0),
                "gpu_memcpy": ("CUPTI_ACTIVITY_KIND_MEMCPY", event.launch, process, 1, 0),
                "cuda_runtime": ("CUPTI_ACTIVITY_KIND_RUNTIME", event.launch, process + 1, number),
            }.get(event.category, ("NVTX_EVENTS", process + 1, None, number))
            database.execute(f"INSERT INTO {table} VALUES (?, ?{', ?' * len(row)})", (*_nanoseconds(event), *row))
    return file


def write_rocprof_csv(folder, events):
    folder.mkdir()
    files = {}
    for event in events:
        name, fields = {
            "kernel": ("kernel", {"Kind": "KERNEL_DISPATCH", "Agent_Id": 1, "Kernel_Name": event.name}),
            "gpu_memcpy": ("memory_copy", {"Direction": "MEMORY_COPY_HOST_TO_DEVICE", "Destination_Agent_Id": 1}),
            "cuda_runtime": ("hip_api", {"Domain": "HIP_RUNTIME_API", "Function": event.name, "Thread_Id": 9}),
        }.get(event.category, ("marker_api", {"Domain": "MARKER_CORE_API", "Function": event.name, "Thread_Id": 9}))
        start, end = _nanoseconds(event)
        row = {**fields, "Correlation_Id": event.launch, "Start_Timestamp": start, "End_Timestamp": end}
        files.setdefault(name, []).append(row)
    for name, rows in files.items():
        with (folder / f"77_{name}_trace.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], quoting=csv.QUOTE_NONNUMERIC)
            writer.writeheader()
            writer.writerows(rows)
    return folder


def write_rocprof_json(file, events):
    records = {"kernel_dispatch": [], "hip_api": [], "marker_api": [], "memory_copy": []}
    for number, event in enumerate(events):
        array, fields = {
            "kernel": ("kernel_dispatch", {"dispatch_info": {"agent_id": {"handle": 5}, "kernel_id": number}}),
            "gpu_memcpy": ("memory_copy", {"kind": 2, "dst_agent_id": {"handle": 5}}),
            "cuda_runtime": ("hip_api", {"kind": 1, "operation": number}),
        }.get(event.category, ("marker_api", {"correlation_id": {"internal": 10_000 + number}}))
        start, end = _nanoseconds(event)
        times = {"start_timestamp": start, "end_timestamp": end}
        records[array].append({"thread_id": 9, "correlation_id": {"internal": event.launch}, **times, **fields})
    names = [event.name for event in events]
    kinds = {"NONE": [], "HIP_RUNTIME_API": names, "MEMORY_COPY": ["MEMORY_COPY_HOST_TO_DEVICE"]}
    process = {
        "strings": {
            "buffer_records": [{"kind": kind, "operations": operations} for kind, operations in kinds.items()],
            "marker_api": [{"key": 10_000 + number, "value": name} for number, name in enumerate(names)],
        },
        "kernel_symbols": [{"kernel_id": number, "formatted_kernel_name": name} for number, name in enumerate(names)],
        "buffer_records": records,
    }
    file.write_text(json.dumps({"rocprofiler-sdk-tool": [process]}))
    return file


def write_runs(folder, kernels=STEP, *, runs=5, **shape):
    for run in range(runs):
        write_kineto(folder / f"run{run}.json", loop(kernels, seed=f"{folder.name} {run}", **shape))
    return folder


def profile_diff(base, head, output_format="json"):
    return invoke_pawl("profile", "diff", str(base), str(head), "--format", output_format, cwd=base.parent)


def rows_of(result):
    return {row["name"]: row for row in result["rows"]}
