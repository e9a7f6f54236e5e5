"""A typical pull request: the gate beside the chain, and what the review adds to it."""

import sys
from statistics import median

from timing.chain import against_chain, chain_rows
from timing.measuring import PAWL, measure, measure_cold, middle
from timing.table import Row, Target

# No command does only this, but the Action and the bot both run the two on one `Change`.
GATE_AND_REVIEW = """
import sys
import pawlbot.cli.main
from pawlbot.cli.common import open_comparison, render
from pawlbot.code.change import Change
from pawlbot.judge.verdict import Judge
from pawlbot.review.request import ReviewRequest

with open_comparison(sys.argv[1] + "^", sys.argv[1], None) as comparison:
    for result in Judge(Change(comparison)).rule(ReviewRequest(description=sys.argv[2])):
        print(render(result, "text"))
"""


def rows(plan):
    for project in plan.projects(every=True):
        yield from chain_rows(plan, project)
        changes = [_time_change(plan, project, change) for change in plan.changes_of(project)]
        for state, speedup in (("empty", 8), ("warm", 20)):
            gates, boths = zip(*(change[state] for change in changes), strict=True)
            row = against_chain(plan, project, f"`gate`, {state} cache", middle(gates), speedup)
            yield row._replace(note=_with_slowest(row.note, gates))
            ratio = median(both.wall / gate.wall for gate, both in zip(gates, boths, strict=True))
            targets = () if project.size == "small" else (Target(ratio, "≤", 1.5, "× the gate"),)
            yield Row(f"Gate and review, {state} cache", project, middle(boths), _with_slowest("", boths), targets)


def _time_change(plan, project, change):
    """For each state of the cache: the gate, then the gate and the review. They take turns, against drift."""
    commands = (
        [PAWL, "gate", "--base", f"{change}^", "--head", change],
        [sys.executable, "-P", "-c", GATE_AND_REVIEW, change, project.message(change)],
    )
    cache = {"PAWL_CACHE_DIR": project.folder.with_name(f"cache-{change}")}
    cold = [measure_cold(commands[0], project.folder), measure(commands[1], project.folder, env=cache)]
    turns = range(plan.runs_at(project.size))
    warm = [[measure(command, project.folder, env=cache) for command in commands] for _ in turns]
    return {"empty": cold, "warm": [middle(costs) for costs in zip(*warm, strict=True)]}


def _with_slowest(note, costs):
    slowest = f"slowest of {len(costs)} changes: {max(costs).wall:.2f} s" if len(costs) > 1 else ""
    return "; ".join(filter(None, (note, slowest)))
