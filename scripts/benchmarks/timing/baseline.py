"""The whole tree: the baseline's commands, `pawl report` on what they find, and `pawl init`."""

import shutil

from timing.chain import against_chain
from timing.measuring import PAWL, measure, measure_cold
from timing.table import Row


def rows(plan):
    for project in plan.projects(every=True):
        yield from _baseline(plan, project)
        if project in plan.projects():
            yield from _upkeep(project)
            yield from _init(plan, project)
        project.clean()


def _baseline(plan, project):
    shutil.rmtree(project.warm["PAWL_CACHE_DIR"], ignore_errors=True)
    (project.folder / "pawl-baseline.txt").unlink(missing_ok=True)
    for command, state, speedup, on_small in (("update", "empty", 3, 2), ("check", "warm", None, None)):
        cost = measure([PAWL, "baseline", command], project.folder, env=project.warm, statuses=(0,))
        yield against_chain(plan, project, f"`baseline {command}`, {state} cache", cost, speedup, on_small=on_small)


def _upkeep(project):
    file, saved = project.folder / "pawl-baseline.txt", project.folder.with_name("result.json")
    lines = file.read_text().splitlines(keepends=True)
    header = [line for line in lines if line.startswith("#")]
    entries = lines[len(header) :]
    yield Row("`baseline show`", f"{len(entries):,} entries", measure([PAWL, "baseline", "show"], project.folder))

    sides = {"base": entries, "ours": entries[::2], "theirs": entries[::3]}
    for side, kept in sides.items():
        project.folder.with_name(side).write_text("".join(header + kept))
    cost = measure([PAWL, "baseline", "resolve", *sides], project.folder.parent)
    yield Row("`baseline resolve`", f"{len(entries):,} entries", cost)

    measure([PAWL, "baseline", "show", "--format", "json"], project.folder, output=saved)
    cost = measure([PAWL, "report", saved, "--format", "markdown"])
    yield Row("`report`, as Markdown", f"{saved.stat().st_size / 1024:,.0f} KB of JSON", cost)


def _init(plan, project):
    project.clean()
    if project.size != "tenfold" or plan.full:
        yield Row("`init`, empty cache, 50 merges", project, measure_cold([PAWL, "init"], project.folder))
