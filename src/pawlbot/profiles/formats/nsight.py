"""Nsight Systems' SQLite export."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from pawlbot.profiles.events import Category, Trace
from pawlbot.profiles.model import NotATrace

_KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
_GRAPHS = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
_WHOLE_GRAPHS = "CUDA graphs were traced whole. To see their kernels, give `nsys` the option `--cuda-graph-trace=node`."
_THREAD_BITS = 24
_STRING = "(SELECT value FROM StringIds WHERE id = {})"
_DIRECTION = (
    "CASE copyKind WHEN 1 THEN 'HtoD' WHEN 2 THEN 'DtoH' WHEN 8 THEN 'DtoD' WHEN 10 THEN 'PtoP' ELSE 'other' END"
)
# Each table's category, and the ways to name its events, by the column that each needs. The first with a value holds.
_TABLES: dict[str, tuple[Category, dict[str, str]]] = {
    _KERNELS: ("kernel", {"demangledName": _STRING, "shortName": _STRING}),
    _GRAPHS: ("kernel", {"start": "'CUDA graph'"}),
    "CUPTI_ACTIVITY_KIND_MEMCPY": ("copy", {"copyKind": f"'Memcpy ' || {_DIRECTION}"}),
    "CUPTI_ACTIVITY_KIND_MEMSET": ("copy", {"start": "'Memset'"}),
    "CUPTI_ACTIVITY_KIND_RUNTIME": ("call", {"nameId": _STRING}),
    "NVTX_EVENTS": ("range", {"text": "text", "textId": _STRING}),
}


def read_export(database: sqlite3.Connection, tables: set[str]) -> list[Trace]:
    """A trace for each process."""
    if "StringIds" not in tables:
        raise NotATrace("it is a database, but not from Nsight Systems or rocprofv3")
    columns = {
        table: {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
        for table in _TABLES
        if table in tables
    }
    by_process = "globalPid" in columns.get(_KERNELS, ["globalPid"])
    traces: defaultdict[int, Trace] = defaultdict(lambda: Trace(seconds=1e-9))
    for table in columns:
        category = _TABLES[table][0]
        for name, owner, lane, start, length, launch in _events(database, table, columns[table]):
            trace = traces[owner >> _THREAD_BITS if by_process else 0]
            trace.add(category, name, lane, start, length, launch)
            if table == _GRAPHS:
                trace.notes = [_WHOLE_GRAPHS]
    return list(traces.values())


def _events(
    database: sqlite3.Connection, table: str, columns: set[str]
) -> Iterator[tuple[str, int, int, int, int, int]]:
    """Columns come and go between versions of Nsight Systems."""

    def first_of(*wanted: str) -> str:
        return next((f"coalesce({column}, 0)" for column in wanted if column in columns), "0")

    names = [naming.format(column) for column, naming in _TABLES[table][1].items() if column in columns]
    return database.execute(
        f"SELECT CAST(coalesce({', '.join([*names, 'NULL'])}, '') AS TEXT), {first_of('globalPid', 'globalTid')}, "
        f"{first_of('deviceId', 'globalTid')}, start, [end] - start, {first_of('correlationId')} "
        f"FROM {table} WHERE [end] >= start"
    )
