"""A typical pull request: the gate, and the gate with the review, beside the chain."""

import shutil
import sys
import tempfile

from timing.chain import against_chain, chain_rows
from timing.measuring import PAWL, measure, measure_cold, middle
from timing.projects import git

# No command does only this, but the Action and the bot both run the two on one `Change`.
# The collector is handled as in `pawl job check`.
GATE_AND_REVIEW = """
import gc, sys
gc.disable()
import pawlbot.cli.main
from pawlbot.cli.common import open_comparison, render
from pawlbot.code.change import Change
from pawlbot.judge.verdict import Judge
from pawlbot.review.request import ReviewRequest

with open_comparison(sys.argv[1] + "^", sys.argv[1], None) as comparison:
    for result in Judge(Change(comparison)).rule(ReviewRequest(description=sys.argv[2])):
        print(render(result, "text"))
gc.freeze()
"""
SPEEDUPS = {"empty": 15, "warm": 30}


def rows(plan):
    for project in plan.projects(every=True):
        yield from chain_rows(plan, project)
        changes = [_time_change(plan, project, change) for change in plan.changes_of(project)[::-1]]
        for index, case in enumerate(("`gate`", "Gate and review")):
            for state, speedup in SPEEDUPS.items():
                costs = [change[state][index] for change in changes]
                row = against_chain(plan, project, f"{case}, {state} cache", middle(costs), speedup)
                yield row._replace(note=_with_slowest(row.note, costs))


def _time_change(plan, project, change):
    """For each state of the cache: the gate, then the gate and the review. They take turns, against drift."""
    commands, known = _commands(project, change), _cache_before(plan, project, change)
    turns = range(plan.runs_at(project.size))
    timings = {
        "empty": [[measure_cold(command, project.folder) for command in commands] for _ in turns],
        "warm": [[_measure_unseen(command, project, known) for command in commands] for _ in turns],
    }
    return {state: [middle(costs) for costs in zip(*taken, strict=True)] for state, taken in timings.items()}


def _commands(project, change):
    return (
        [PAWL, "gate", "--base", f"{change}^", "--head", change],
        [sys.executable, "-P", "-c", GATE_AND_REVIEW, change, project.message(change)],
    )


def _cache_before(plan, project, change):
    """What the bot would know: it has judged the commit before, and kept the baseline. Changes come oldest first."""
    cache = {"PAWL_CACHE_DIR": project.folder.with_name("cache-of-bases")}
    git(project.folder, "checkout", "--quiet", "--detach", f"{change}^")
    (project.folder / "pawl.toml").write_text(plan.settings)
    measure([PAWL, "baseline", "update"], project.folder, env=cache, statuses=(0,))
    project.clean()
    git(project.folder, "checkout", "--quiet", "main")
    measure(_commands(project, f"{change}^")[1], project.folder, env=cache)
    return cache["PAWL_CACHE_DIR"]


def _measure_unseen(command, project, known):
    with tempfile.TemporaryDirectory() as cache:
        shutil.copytree(known, cache, dirs_exist_ok=True)
        return measure(command, project.folder, env={"PAWL_CACHE_DIR": cache})


def _with_slowest(note, costs):
    slowest = f"slowest of {len(costs)} changes: {max(costs).wall:.2f} s" if len(costs) > 1 else ""
    return "; ".join(filter(None, (note, slowest)))
