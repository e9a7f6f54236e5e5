"""What a decision can ask for, and what comes of it. Every action is safe to repeat after a crash."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pawlbot.bot.analysis.judge import Judgement
from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.api.checks import Check
from pawlbot.bot.record import OpenChecks, PostedCheck, Record, Run
from pawlbot.bot.runs.lifecycle import Dispatched
from pawlbot.bot.subjects import FollowUp
from pawlbot.results.runs import Verb


@dataclass(frozen=True)
class Acknowledge:
    comment_id: int
    on_line: bool = False


@dataclass(frozen=True)
class ShowComment:
    name: str  # a reply's, or a kind of run
    text: str
    copy: Record | None = None  # the part of the record to hide in it


@dataclass(frozen=True)
class DeleteComment:
    comment_id: int


@dataclass(frozen=True)
class SaveRecord:
    record: Record
    text: str  # the report that shares its comment


@dataclass(frozen=True)
class RemoveLabel:
    label: str


@dataclass(frozen=True)
class CancelRun:
    run_id: int


@dataclass(frozen=True)
class DispatchRun:
    run: Run


@dataclass(frozen=True)
class PostChecks:
    """Post these, and end every other pending check of the pull request."""

    checks: tuple[Check, ...]
    earlier: OpenChecks
    with_listing: bool = True  # without one, no optional check is replaced


@dataclass(frozen=True)
class JudgePull:
    """Run the gate and the review, with this record's waivers."""

    record: Record
    survey: Survey


@dataclass(frozen=True)
class ReadQueue:
    """Read the other subjects' runs again."""


Action = (
    Acknowledge
    | ShowComment
    | DeleteComment
    | SaveRecord
    | RemoveLabel
    | CancelRun
    | DispatchRun
    | PostChecks
    | JudgePull
    | ReadQueue
)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to do next, and what the later decisions of the same look need to know."""

    actions: tuple[Action, ...] = ()
    record: Record  # as it stands once the actions are done
    spent_labels: tuple[str, ...] = ()  # which this look removes
    claimed: tuple[Verb, ...] = ()  # the runs that this look dispatches
    judge_again: bool = False
    waiting: bool = False  # some asks wait for a late webhook or listing
    run_checks: tuple[Check, ...] = ()
    run_notes: str = ""  # on the runs that have no comment of their own yet
    quiet: bool = False  # the pull request gets no comment
    last: bool = False  # the look ends with this plan
    follow_ups: tuple[FollowUp, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a look's actions have found out so far."""

    elsewhere: tuple[Run, ...] = ()  # from the last `ReadQueue`
    dispatched: Mapping[Verb, Dispatched] = field(default_factory=dict)  # from each `DispatchRun` that got an answer
    uncancelled: frozenset[int] = frozenset()  # from each `CancelRun` that came too early
    posted: tuple[PostedCheck, ...] | None = None  # from the last `PostChecks`
    judgement: Judgement | None = None  # from `JudgePull`
