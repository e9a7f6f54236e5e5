"""AMD's rocprofv3: one JSON file, or a CSV file for each kind of event."""

import csv
from collections.abc import Iterator
from itertools import chain

from msgspec import Struct, field

from pawlbot.errors import PawlError
from pawlbot.profiles.events import Category, Trace
from pawlbot.profiles.formats.json_arrays import JsonArrays

KEY = "rocprofiler-sdk-tool"
KERNEL_FILE = "kernel_trace.csv"
# Beside the kernels' file, with the same prefix.
COMPANION_FILES = ("memory_copy_trace.csv", "hip_api_trace.csv", "marker_api_trace.csv")
_ARRAYS = ("buffer_records", "kernel_symbols", "kernel_dispatch", "memory_copy", "hip_api", "marker_api")


class RocprofHandle(Struct, gc=False):
    handle: int = 0
    internal: int = 0


class RocprofDispatch(Struct, gc=False):
    agent_id: RocprofHandle = field(default_factory=RocprofHandle)
    kernel_id: int = 0


class RocprofRecord(Struct, gc=False):
    """An item of any array that is read: an event, a kernel's symbol, a kind's operations, or a marker's text."""

    kind: int | str = 0
    operation: int = 0
    thread_id: int = 0
    start_timestamp: int | None = None
    end_timestamp: int = 0
    correlation_id: RocprofHandle = field(default_factory=RocprofHandle)
    dispatch_info: RocprofDispatch = field(default_factory=RocprofDispatch)
    src_agent_id: RocprofHandle = field(default_factory=RocprofHandle)
    dst_agent_id: RocprofHandle = field(default_factory=RocprofHandle)
    kernel_id: int = 0
    kernel_name: str = ""
    formatted_kernel_name: str = ""
    operations: tuple[str, ...] = ()
    key: int = 0
    value: str = ""


class _JsonProcess:
    """rocprofv3 writes the tables of names before the events that refer to them."""

    def __init__(self) -> None:
        self.trace = Trace(seconds=1e-9)
        self._kinds = 0
        self._operations: dict[tuple[int | str, int], str] = {}
        self._kernels: dict[int, str] = {}
        self._markers: dict[int, str] = {}

    def take(self, array: str, record: RocprofRecord) -> None:
        if record.start_timestamp is not None:
            category, name, lane = self._event(array, record)
            length = record.end_timestamp - record.start_timestamp
            launch = 0 if category == "range" else record.correlation_id.internal
            self.trace.add(category, name, lane, record.start_timestamp, length, launch)
        elif array == "kernel_symbols":
            self._kernels[record.kernel_id] = record.formatted_kernel_name or record.kernel_name
        elif array == "marker_api":
            self._markers[record.key] = record.value
        elif array == "buffer_records":
            self._operations |= {(self._kinds, index): name for index, name in enumerate(record.operations)}
            self._kinds += 1

    def _event(self, array: str, record: RocprofRecord) -> tuple[Category, str, int]:
        if array == "kernel_dispatch":
            dispatch = record.dispatch_info
            if dispatch.kernel_id not in self._kernels:
                raise PawlError(f"kernel {dispatch.kernel_id} is dispatched before `kernel_symbols` names it")
            return "kernel", self._kernels[dispatch.kernel_id], dispatch.agent_id.handle
        name = self._operations.get((record.kind, record.operation), array)
        if array == "memory_copy":
            return "copy", name, (record.src_agent_id if name.endswith("TO_HOST") else record.dst_agent_id).handle
        if array == "marker_api":
            return "range", self._markers.get(record.correlation_id.internal, name), record.thread_id
        return "call", name, record.thread_id


def read_json(arrays: JsonArrays[RocprofRecord]) -> list[Trace]:
    processes = [_JsonProcess()]
    while array := arrays.seek(_ARRAYS):
        if array == "buffer_records" and processes[-1].trace.labels:
            processes.append(_JsonProcess())
        for record in arrays.items():
            processes[-1].take(array, record)
    arrays.check_end()
    return [process.trace for process in processes]


def is_kernel_csv(opening: str) -> bool:
    """The file of hardware counters has the same columns, and repeats each kernel for every counter."""
    header = opening.partition("\n")[0].title()
    return "Kernel_Name" in header and "Start_Timestamp" in header and "Counter_Name" not in header


def read_csv(trace: Trace, lines: Iterator[str]) -> None:
    """Adds the events of the kernels' file, or of one of its companions."""
    header = next(lines, "")
    delimiter = max(",;\t", key=header.count)
    rows = csv.DictReader(chain([header], lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows.fieldnames = [name.strip().title() for name in rows.fieldnames or ()]
        for row in rows:
            if not any(row.values()):
                continue
            if None in row.values() or row.get("Kernel_Name") == "":
                raise PawlError(f"line {rows.line_num} is cut short, or names no kernel")
            category, name, lane = _csv_event(row)
            start, launch = int(row["Start_Timestamp"]), int(row.get("Correlation_Id") or 0)
            trace.add(
                category, name, lane, start, int(row["End_Timestamp"]) - start, 0 if category == "range" else launch
            )
    except KeyError as error:
        raise PawlError(f"it has no column {error}") from error
    except (ValueError, csv.Error) as error:
        raise PawlError(f"line {rows.line_num} is cut short, or has a time that is not a whole number") from error


def _csv_event(row: dict[str, str]) -> tuple[Category, str, str]:
    if "Kernel_Name" in row:
        return "kernel", row["Kernel_Name"], row.get("Agent_Id", "")
    if direction := row.get("Direction"):
        return "copy", direction, row["Source_Agent_Id" if direction.endswith("TO_HOST") else "Destination_Agent_Id"]
    return "range" if row["Domain"].startswith("MARKER") else "call", row["Function"], row["Thread_Id"]
