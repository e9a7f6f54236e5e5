"""The SQLite database that rocprofv3 writes by default since ROCm 7, read through the views that it defines."""

import sqlite3
from collections import defaultdict

from pawlbot.errors import PawlError
from pawlbot.profiles.events import Category, Trace

_COPYING_GPU = "CASE WHEN name LIKE '%TO_HOST' THEN src_agent_abs_index ELSE dst_agent_abs_index END"
_MARKERS_TEXT = "coalesce(json_extract(extdata, '$.message'), name)"
# For each category: its name, its GPU or thread, what a launch shares with its kernels, and where they are listed.
_EVENTS: dict[Category, tuple[str, str, str, str]] = {
    "kernel": ("name", "agent_abs_index", "stack_id", "kernels"),
    "copy": ("name", _COPYING_GPU, "stack_id", "memory_copies"),
    "call": ("name", "tid", "stack_id", "regions WHERE category LIKE 'HIP%'"),
    "range": (_MARKERS_TEXT, "tid", "0", "regions WHERE category LIKE 'MARKER%'"),
}


def read_views(database: sqlite3.Connection) -> list[Trace]:
    """A trace for each process."""
    traces: defaultdict[str, Trace] = defaultdict(lambda: Trace(seconds=1e-9))
    try:
        for category, (name, lane, launch, source) in _EVENTS.items():
            columns = f"guid, CAST(coalesce({name}, '') AS TEXT), {lane}, start, [end] - start, coalesce({launch}, 0)"
            for process, *event in database.execute(f"SELECT {columns} FROM {source}"):
                traces[process].add(category, *event)
    except sqlite3.OperationalError as error:
        advice = "Give `rocprofv3` the option `--output-format csv`"
        raise PawlError(f"it is a rocpd database of another layout ({error}). {advice}") from error
    return list(traces.values())
