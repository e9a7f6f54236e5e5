"""Finding the pull requests that need a look, from listings alone: after a push to a base, or to repair lost events."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from pawlbot.bot.analysis.baseline import has_baseline
from pawlbot.bot.analysis.branch_moves import BranchMove, policy_changes, rewinds
from pawlbot.bot.analysis.survey import Standing, touched_by_base
from pawlbot.bot.api.checks import FAILED
from pawlbot.bot.api.comments import DAY, Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.reviews import line_ids, line_waivers, unread_remarks
from pawlbot.bot.api.site import Site
from pawlbot.bot.baseline import BASELINE
from pawlbot.bot.history.look import look_if_due
from pawlbot.bot.history.store import read_watch
from pawlbot.bot.history.watch import BranchWatch
from pawlbot.bot.pull.quiet import QuietMark, find_mark, newest_checks
from pawlbot.bot.pull.twins import MOST_TWINS, fingerprints, with_records
from pawlbot.bot.record import GATE, WAITING, PostedCheck, Record, Run
from pawlbot.bot.record_line import NewerRecordError
from pawlbot.bot.runs.queue import LOOKBACK, place, queued_runs
from pawlbot.bot.subjects import FollowUp, Subject
from pawlbot.git.repository import HISTORY_BRANCH
from pawlbot.github.approvals import LabelEvent
from pawlbot.github.events import QUEUE_PREFIX, queue_entry
from pawlbot.results.labels import WAIVER_LABELS

IDLE_AFTER = DAY  # the bot leaves alone a pull request that it has never seen and nobody has touched for this long
_JUST_ACTIVE = 900  # for the sweep of a job for an event
_RECENT_PUSH = 2 * 3600  # how far back to look in the base, for a pull request whose record is older than the listing


async def after_push(site: Site, branch: str, *, forced: bool) -> list[FollowUp]:
    pulls = await site.pulls.list_open(branch)
    threads = await site.comments.threads_since(site.now() - LOOKBACK) if pulls else {}
    touched = await _touched(site, pulls, threads, IDLE_AFTER, forced=forced)
    return [site.look_at(number) for number in touched]


async def sweep(site: Site) -> list[FollowUp]:
    pulls = await site.pulls.list_open()
    threads = await site.comments.threads_since(site.now() - LOOKBACK)
    tips = await _branch_tips(site, pulls)
    watch = await _watch(site, tips.pop(HISTORY_BRANCH, None), threads)
    books = [*(thread.remembered for thread in threads.values()), *(watch.books if watch else ())]
    runs = queued_runs(books, site.now())
    due = await _due(site, pulls, threads, runs)
    looks = [*await _unchecked_branches(site, tips, threads), *await _looks(site, due, pulls, threads)]
    default_tip = next((tip for branch, tip in tips.items() if not branch.startswith(QUEUE_PREFIX)), None)
    return [*looks, *await look_if_due(site, default_tip, watch, threads, runs)] if default_tip else looks


async def _due(site: Site, pulls: list[Pull], threads: dict[int, Thread], runs: Sequence[Run]) -> set[int]:
    still_open = {pull.number for pull in pulls}
    due = {
        number
        for number, thread in threads.items()
        if (has_work(thread.record, runs) if thread.record and number in still_open else thread.remembered.busy)
    }
    due |= {pull.number for pull in pulls if pull.number not in due and await _has_news(site, pull, threads)}
    due |= await _with_other_twins(site, pulls, threads)
    due |= set(await _touched(site, [pull for pull in pulls if pull.number not in due], threads, _reach(site)))
    return due


async def _watch(site: Site, tip: str | None, threads: dict[int, Thread]) -> BranchWatch | None:
    """A brief sweep needs it only for the queue, and otherwise spares the fetch."""
    needed = not site.services.brief or any(thread.remembered.active_runs for thread in threads.values())
    return await read_watch(site, tip) if needed else None


async def _looks(site: Site, due: set[int], pulls: list[Pull], threads: dict[int, Thread]) -> list[FollowUp]:
    """At those that are due, and at those with news in a review."""
    reviewed = {pull.number for pull in pulls if await _has_remarks(site, pull, threads.get(pull.number))}
    return [FollowUp(site.source.pull(number, reviewed=number in reviewed)) for number in sorted(due | reviewed)]


def _reach(site: Site) -> float:
    """How lately a pull request must have been active for a sweep to spend a call on it alone."""
    return _JUST_ACTIVE if site.services.frequent else IDLE_AFTER


def _is_worth_a_call(site: Site, pull: Pull) -> bool:
    return site.now() - pull.updated_at < _reach(site)


async def _has_remarks(site: Site, pull: Pull, thread: Thread | None) -> bool:
    """Whether a review holds a new command, or has lost a waiver. No listing covers all pull requests' reviews."""
    if site.services.brief or not _is_worth_a_call(site, pull):
        return False
    record, remarks = thread.remembered if thread else Record(), await site.reviews.remarks(pull.number)
    asked = any(remark.asks_something for remark in unread_remarks(remarks, record.remarks, site.now()))
    return asked or not line_waivers(record) <= line_ids(remarks)


async def _with_other_twins(site: Site, pulls: list[Pull], threads: dict[int, Thread]) -> set[int]:
    """Those whose checks were worked out with other pull requests on the same commit than there now are."""
    by_head = defaultdict(list)
    for pull in pulls:
        by_head[pull.head].append(pull)
    due = set()
    for pull in pulls:
        if record := threads[pull.number].record if pull.number in threads else None:
            twins = await with_records(site, [other for other in by_head[pull.head] if other is not pull])
            due |= {pull.number} if fingerprints(twins) != record.twins else set()
            due |= {twin.pull.number for twin in twins if not twin.record and len(twins) <= MOST_TWINS}
    return due


def has_work(record: Record, runs: Sequence[Run]) -> bool:
    loose_ends = record.abandoned or record.open_checks.unsure_until or record.settled in ("", WAITING)
    # A job of 0.1.0 that outlasts an upgrade can't read the new baseline, and leaves an error without `own_checks`.
    older_error = record.judged is not None and record.judged.verdict == "error" and record.own_checks is None
    return bool(loose_ends) or older_error or any(run.dispatched or not place(run, runs) for run in record.active_runs)


async def _has_news(site: Site, pull: Pull, threads: dict[int, Thread]) -> bool:
    lively = site.now() - pull.updated_at < IDLE_AFTER
    if lively and await _is_quiet(site, pull, threads.get(pull.number)):
        return False
    try:
        thread = (
            await _with_record(site, pull.number, threads)
            if lively and not site.services.brief
            else threads.get(pull.number)
        )
    except NewerRecordError:
        return False
    if thread is None or thread.record is None:
        return lively
    if differs_from_record(pull, thread, thread.record, site.now()):
        return True
    return lively and await _changed_and_back(site, pull, thread.record)


async def _changed_and_back(site: Site, pull: Pull, record: Record) -> bool:
    """Whether a label was given anew, or another pull request posted on its head while this one was closed."""
    labelled = not pull.labels.isdisjoint(WAIVER_LABELS)
    if labelled and waiver_renewed(pull, record, (await site.timeline.events(pull.number)).labels):
        return True
    if site.services.brief or record.twins or not _is_worth_a_call(site, pull):
        return False
    gate = newest_checks(await site.checks.on(pull.head)).get(GATE)
    return gate is not None and gate.number != pull.number


async def _is_quiet(site: Site, pull: Pull, thread: Thread | None) -> bool:
    """Whether it has no comment from the bot and needs none, as far as this sweep can afford to tell."""
    if pull.labels or (thread and (thread.own or any(comment.asks_something for comment in thread.commands))):
        return False
    if not _is_worth_a_call(site, pull):
        return True
    mark = await _mark_of(site, pull)
    return mark is not None and mark.is_for(pull)


async def _mark_of(site: Site, pull: Pull) -> QuietMark | None:
    list_checks = site.checks.latest_on if site.services.brief else site.checks.on
    return find_mark(pull.number, await list_checks(pull.head))


def differs_from_record(pull: Pull, thread: Thread, record: Record, now: float) -> bool:
    if record.settled != pull.fingerprint or any(comment.id > record.last_comment for comment in thread.commands):
        return True
    # The listing shows that a waiver's comment is gone only if it was a recent one.
    grants = [waiver.grant for waiver in record.waivers.values() if waiver.grant.origin == "comment"]
    return any(grant.id not in thread.ids and now - grant.at < LOOKBACK for grant in grants)


async def _with_record(site: Site, number: int, threads: dict[int, Thread]) -> Thread:
    """The listing of recent comments lacks a record that has not changed for long."""
    if number not in threads or threads[number].record is None:
        threads[number] = await site.comments.thread(number)
    return threads[number]


def waiver_renewed(pull: Pull, record: Record, events: Sequence[LabelEvent]) -> bool:
    """Removing a label and adding it again shows only in the pull request's events."""
    labels = pull.labels.intersection(WAIVER_LABELS)
    seen = {label: event.id for label, event in record.labels.items()}
    return any(event.added and event.label in labels and event.id > seen.get(event.label, 0) for event in events)


async def _touched(
    site: Site, pulls: list[Pull], threads: dict[int, Thread], reach: float, *, forced: bool = False
) -> list[int]:
    """Those that were judged, and whose files or policy the base has changed since."""
    tips = await _base_tips(site, pulls)
    rewound = set(tips) if forced else await _rewound(site, tips, threads) if reach >= IDLE_AFTER else set()
    standings = await _standings(site, tips, threads, reach, rewound)
    touched = await _concerned(site, standings) if standings else set()
    concerned = sorted((pull for pull in pulls if pull.number in touched), key=lambda pull: pull.number)
    return [pull.number for pull in concerned if await _is_behind(site, pull, standings[pull.number], threads)]


async def _base_tips(site: Site, pulls: list[Pull]) -> dict[Pull, str]:
    """Of those whose base still exists."""
    refs = await site.mirror.list_refs(*{f"refs/heads/{pull.base_branch}" for pull in pulls}) if pulls else {}
    return {pull: tip for pull in pulls if (tip := refs.get(f"refs/heads/{pull.base_branch}"))}


async def _standings(
    site: Site, tips: dict[Pull, str], threads: dict[int, Thread], reach: float, rewound: set[Pull]
) -> dict[int, Standing]:
    """A rewound base's history says nothing of what was judged, so there even an idle pull request is worth calls."""
    standings = {}
    for pull, tip in tips.items():
        if pull in rewound:
            with suppress(NewerRecordError):
                await _with_record(site, pull.number, threads)
        own_reach = math.inf if pull in rewound else reach
        if standing := await _standing(site, pull, threads.get(pull.number), tip, own_reach):
            standings[pull.number] = standing
    return standings


async def _rewound(site: Site, tips: dict[Pull, str], threads: dict[int, Thread]) -> set[Pull]:
    """Those with no record at hand, whose base has lost the commit that GitHub last noted for it."""
    moves = {
        pull: BranchMove(pull.base, tip)
        for pull, tip in tips.items()
        if pull.base != tip and not (pull.number in threads and threads[pull.number].record)
    }
    if not moves:
        return set()
    await site.fetch_surviving(move.tip for move in moves.values())
    found = await site.offload(rewinds, site.mirror.path, set(moves.values()))
    return {pull for pull, move in moves.items() if move in found}


async def _concerned(site: Site, standings: dict[int, Standing]) -> set[int]:
    await site.fetch_surviving(standing.base_tip for standing in standings.values())
    await site.fetch_surviving(standing.judged_tip for standing in standings.values() if standing.judged_tip)
    await site.fetch_neighbours(standing.head for standing in standings.values())
    moves = {number: BranchMove(standing.judged_tip, standing.base_tip) for number, standing in standings.items()}
    recent = site.now() - _RECENT_PUSH
    touched = await site.offload(touched_by_base, site.mirror.path, standings, recent)
    changes = await site.offload(policy_changes, site.mirror.path, set(moves.values()), recent)
    return touched | {number for number, move in moves.items() if move in changes}


async def _standing(site: Site, pull: Pull, thread: Thread | None, base_tip: str, reach: float) -> Standing | None:
    """None if the base has not moved since the judgement."""
    judged = thread.record.judged if thread and thread.record else None
    mark = await _mark_of(site, pull) if not judged and site.now() - pull.updated_at < reach else None
    judged_tip = judged.base_tip if judged else mark.base_tip if mark else None
    if base_tip == judged_tip:
        return None
    return Standing(pull.head, base_tip, judged_tip, errored=judged is not None and judged.verdict == "error")


async def _is_behind(site: Site, pull: Pull, standing: Standing, threads: dict[int, Thread]) -> bool:
    if standing.judged_tip:
        return True
    if mark := await _mark_of(site, pull):
        return not mark.is_for(pull, standing.base_tip)
    with suppress(NewerRecordError):
        return (await _with_record(site, pull.number, threads)).record is not None
    return False


async def _branch_tips(site: Site, pulls: list[Pull]) -> dict[str, str]:
    """Of the merge groups, the history and, unless this sweep is brief, the default branch."""
    patterns = [f"{QUEUE_PREFIX}*", HISTORY_BRANCH]
    if not site.services.brief:
        patterns.append(pulls[0].default_branch if pulls else await site.pulls.default_branch())
    refs = await site.mirror.list_refs(*(f"refs/heads/{pattern}" for pattern in patterns))
    return {ref.removeprefix("refs/heads/"): commit for ref, commit in refs.items()}


async def _unchecked_branches(site: Site, tips: dict[str, str], threads: dict[int, Thread]) -> list[FollowUp]:
    """Merge groups whose checks are missing or outdated, and a default branch whose baseline has not been looked at."""
    subjects = []
    for branch, commit in tips.items():
        if entry := queue_entry(branch):
            if not await _group_is_checked(site, commit, entry.number, threads.get(entry.number)):
                subjects.append(Subject(source=site.source, kind="merge-group", branch=branch, commit=commit))
        elif not branch.startswith(QUEUE_PREFIX) and await _baseline_is_unchecked(site, commit):
            subjects.append(Subject(source=site.source, kind="baseline"))
    return [FollowUp(subject) for subject in subjects]


async def _baseline_is_unchecked(site: Site, commit: str) -> bool:
    await site.mirror.fetch([commit])
    return await site.offload(has_baseline, site.mirror.path, commit) and not await _newest(site, commit, 0, BASELINE)


async def _group_is_checked(site: Site, commit: str, number: int, thread: Thread | None) -> bool:
    check, record = await _newest(site, commit, number, GATE), thread.record if thread else None
    return check is not None and (record is None or check.series.endswith(record.carried_to_queue))


async def _newest(site: Site, commit: str, number: int, kind: str) -> PostedCheck | None:
    """Of the checks that report more than trouble."""
    checks = await site.checks.on(commit, runs_only=kind == BASELINE)
    own = [check for check in checks if (check.number, check.kind) == (number, kind) and check.series != FAILED]
    return max(own, key=lambda check: check.id, default=None)
