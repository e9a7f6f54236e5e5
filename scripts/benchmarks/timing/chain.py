"""The gate's peer: the five tools that teams run today, once over the head tree."""

from functools import cache

from timing.measuring import in_sequence, measure
from timing.table import Row, Target, beside


@cache
def chain(plan, project):
    """Each tool's cost. Nothing without jscpd, and by default nothing at ten times the size, which takes minutes."""
    if not plan.jscpd or (project.size == "tenfold" and not plan.full):
        return {}
    # From outside, since radon crashes on a `pyproject.toml` that holds a `%`.
    costs = {"radon": measure(["radon", "cc", project.folder.name], project.folder.parent, statuses=(0,))}
    tools = {
        "vulture": (["vulture", "."], (0, 1, 3)),
        "ruff": (["ruff", "check", "--isolated", "--no-cache", "--select=F,B", "."], (0, 1)),
        "complexipy": (["complexipy", "--quiet", "."], (0, 1)),
        "jscpd": ([plan.jscpd, "--format", "python", "--min-lines", "10", "--silent", "."], (0,)),
    }
    costs |= {name: measure(command, project.folder, statuses=statuses) for name, (command, statuses) in tools.items()}
    project.clean()
    return costs


def chain_rows(plan, project):
    if tools := chain(plan, project):
        each = ", ".join(f"{name} {cost.wall:.1f} s" for name, cost in tools.items())
        yield Row("The chain", project, in_sequence(tools.values()), each)


def against_chain(plan, project, case, cost, speedup=None, *, on_small=None):
    """A row with the gate's targets: its memory everywhere, and its `speedup` on a large repository, or `on_small`."""
    note, targets = "", [Target(cost.megabytes, "<", 500, " MB")]
    if tools := chain(plan, project):
        total = in_sequence(tools.values())
        note = beside("chain", total, cost)
        if wanted := on_small if project.size == "small" else speedup:
            targets.insert(0, Target(total.wall / cost.wall, "≥", wanted, "× the chain"))
    return Row(case, project, cost, note, tuple(targets))
