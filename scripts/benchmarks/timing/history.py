"""What `pawl history` and `pawl bisect` themselves cost, around a benchmark that copies a ready-made result."""

import json
from itertools import chain

from history_storage import records_of

from pawlbot.history.branch import LOCAL_REF
from pawlbot.history.records import files_of
from timing.measuring import PAWL, measure
from timing.projects import commit, git, import_commits, new_repository
from timing.table import Row

SETTINGS = """[bench.copy]\nmetrics.time.better = "lower"\ncommand = 'cp result.json "$PAWL_OUT"'\n"""
METRICS = 10  # in each earlier record
ENTRIES = 2000  # in the baseline file


def rows(plan):
    for _, count in plan.scaled(20, 2000):
        yield from _records(plan, count)
    for _, count in plan.scaled(10, 300):
        yield _debt(plan, count)
    for _, count in plan.scaled(16, 500):
        yield _bisect(plan, count)


def _result(time):
    return {"result.json": json.dumps({"time": time})}


def _records(plan, count):
    folder, size = new_repository(plan.scratch, {"pawl.toml": SETTINGS} | _result(1)), f"{count:,} records"
    import_commits(folder, LOCAL_REF, (files_of([record]) for record in records_of(METRICS, count)))
    measure([PAWL, "history", "record"], folder, statuses=(0,))
    commit(folder, _result(1.001))
    yield Row("`history record`, no change", size, measure([PAWL, "history", "record"], folder, statuses=(0,)))
    commit(folder, _result(2))
    yield Row("`history record`, a regression", size, measure([PAWL, "history", "record"], folder, statuses=(1,)))
    for form in ("text", "json", "html"):
        yield Row(f"`history show`, as {form}", size, measure([PAWL, "history", "show", "--format", form], folder))
    yield Row("`history accept`", size, measure([PAWL, "history", "accept", "copy"], folder, statuses=(0,)))


def _branch(plan, commits):
    folder = new_repository(plan.scratch, {"pawl.toml": SETTINGS})
    texts = chain([{"pawl.toml": SETTINGS} | _result(1)], commits)
    import_commits(folder, "refs/heads/main", ({path: text.encode() for path, text in one.items()} for one in texts))
    git(folder, "reset", "--quiet", "--hard")
    return folder


def _debt(plan, count):
    def baseline(paid):
        lines = (f"function-lines src/p{n % 20}/m{n}.py::f {200 + n}\n" for n in range(paid, paid + ENTRIES))
        return {"pawl-baseline.txt": "# pawl baseline, format 2\n" + "".join(sorted(lines))}

    cost = measure([PAWL, "history", "show", "--format", "html"], _branch(plan, map(baseline, range(count))))
    return Row("`history show`, as html", f"{count:,} baselines of {ENTRIES:,} entries", cost)


def _bisect(plan, count):
    folder = _branch(plan, (_result(1 + (n > count // 3)) | {"code.py": f"x = {n}\n"} for n in range(count)))
    cost = measure([PAWL, "bisect", "copy", "--good", f"HEAD~{count}"], folder, statuses=(0,))
    return Row("`bisect`", f"{count:,} commits", cost)
