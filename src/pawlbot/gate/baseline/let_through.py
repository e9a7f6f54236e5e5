"""Growth past the baseline that the gate let through, such as reformatting. It must not fail the default branch."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from pawlbot.code.change import Change
from pawlbot.gate.baseline.file import BASELINE_FILE, Place
from pawlbot.gate.baseline.following import follow
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.rules import duplicates
from pawlbot.gate.rules.limits import ACTIONS, LimitJudge
from pawlbot.gate.rules.python import dead_code
from pawlbot.results.gate import GateFinding

_MOST_COMMITS = 50


def excuse_what_passed(tree: Measured, findings: list[GateFinding]) -> list[GateFinding]:
    """Looks at what has happened since the baseline file was last written."""
    blocking = [found for found in findings if found.blocking]
    if not blocking:
        return findings
    change, head = tree.change, tree.revision.id
    written = change.repository.git("rev-list", "--first-parent", "--max-count=1", head, "--", BASELINE_FILE).decode()
    since = change.between(written.strip() or head, head)
    passed = {*_reshaped(since, blocking), *_side_effects(since, blocking, tree)} if since.files else set()
    return [replace(found, blocking=False, action="") if found.key in passed else found for found in findings]


def _reshaped(since: Change, blocking: list[GateFinding]) -> Iterator[str]:
    """Units that were within their record, and that no commit grew in a way that blocks."""
    over_a_limit = [found for found in blocking if found.metric in ACTIONS and found.path in since.facts.head]
    growth = _growth(since, {found.path for found in over_a_limit}) if over_a_limit else {}
    return (found.key for found in over_a_limit if found.key in growth and _explains(growth[found.key], found))


def _growth(since: Change, paths: Collection[str]) -> dict[str, list[GateFinding]]:
    """What the gate says of each commit that grew a unit, by key."""
    growth = defaultdict(list)
    for commit in _commits(since, paths):
        for step in LimitJudge(since.between(since.repository.resolve(f"{commit}^"), commit)).findings():
            if step.status in ("new", "worse"):
                growth[step.key].append(step)
    return growth


def _explains(steps: list[GateFinding], found: GateFinding) -> bool:
    was_recorded = steps[0].status == "new" or (steps[0].base or 0) <= (found.base or 0)
    return was_recorded and not any(step.blocking for step in steps)


def _commits(since: Change, paths: Collection[str]) -> list[str]:
    """Those that touch these files, oldest first. None if they are too many to judge one by one."""
    request = os.fsencode("--\n" + "".join(f":(literal){path}\n" for path in paths))
    options = ("--first-parent", "--min-parents=1", "--reverse", f"{since.base.id}..{since.head.id}", "--stdin")
    commits = since.repository.git("rev-list", *options, stdin=request).decode().split()
    return commits if len(commits) <= _MOST_COMMITS else []


def _side_effects(since: Change, blocking: list[GateFinding], tree: Measured) -> Iterator[str]:
    """An unused name that lost its last mention in the docs, or an old pair of copies that grew in step."""
    unblamed = [*_unblamed_dead_code(since, blocking), *_unblamed_copies(since, blocking)]
    if not unblamed:
        return
    paths = {found.path for found in unblamed} | since.facts.base.keys()
    then = follow(Measured(since, since.base, paths).as_baseline(), since, tree.debt).baseline
    for found in unblamed:
        if then.get(Place(found.metric, found.path, found.entry), 0) <= (found.base or 0):
            yield found.key


def _unblamed_dead_code(since: Change, blocking: list[GateFinding]) -> list[GateFinding]:
    dead = [found for found in blocking if found.metric == dead_code.METRIC]
    blamed = {found.key for found in dead_code.DeadCodeJudge(since).findings() if found.blocking} if dead else set()
    return [found for found in dead if found.key not in blamed]


def _unblamed_copies(since: Change, blocking: list[GateFinding]) -> list[GateFinding]:
    """The gate blames only the newcomer, and a whole tree its original too, so they are excused all or none."""
    copies = [found for found in blocking if found.metric == duplicates.METRIC]
    return [] if copies and any(found.blocking for found in duplicates.judge_duplicates(since)) else copies
