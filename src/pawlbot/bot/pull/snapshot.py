"""Everything that a look knows about a pull request, as GitHub and the mirror showed it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.api.comments import DAY, RECORD, Comment, Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.workflow import StartedRun
from pawlbot.bot.pull.quiet import QuietMark
from pawlbot.bot.pull.twins import Twin
from pawlbot.bot.record import OpenChecks, PostedCheck, Record, Run, Scorecard
from pawlbot.bot.runs.lifecycle import RunFacts
from pawlbot.bot.subjects import Subject
from pawlbot.github.approvals import Interruption, LabelEvent, Push

LAG_SECONDS = 120  # the longest that a new comment or check is taken to be missing from its listing
_ANSWER_SECONDS = 600  # from the bot's reaction to the record that holds its answer, after a crash in between


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The reader leaves a fact at its default where no decision needs it, which saves calls."""

    subject: Subject  # with the label's webhook or the pressed button that caused the look, if any
    now: float
    read_at: float  # when the reading began. Whether a listing may have lagged goes by this, however slow the look
    pull: Pull
    thread: Thread
    record: Record  # the thread's, or else `recovered_record`
    bot_login: str
    signed: bool = False  # whether only the bot can have written the record
    started: tuple[StartedRun, ...] = ()  # the bot's workflow runs for this pull request, when the record is lost
    quiet_mark: QuietMark | None = None  # on the head's checks, when there is no record

    # Who asked for what, and which commit they saw.
    remarks: tuple[Comment, ...] | None = None  # with none, reviews are left to a later look
    label_events: tuple[LabelEvent, ...] | None = None  # oldest first; with none, labels are left to a later look
    interruptions: tuple[Interruption, ...] = ()
    acknowledged: frozenset[int] = frozenset()  # comments that the bot itself has reacted to
    pressed: PostedCheck | None = None  # the check whose button was pressed
    writers: frozenset[str] = frozenset()  # those with write access
    pushes: tuple[Push, ...] = ()  # newest first
    wake_heads: Mapping[int, frozenset[str]] = field(default_factory=dict)  # by label event

    survey: Survey | None = None  # none once the pull request is closed
    runs: RunFacts = field(default_factory=RunFacts)
    twins: tuple[Twin, ...] = ()
    failed_elsewhere: tuple[Scorecard, ...] = ()  # the twins' failures and, when a run has a result, any recent one
    overtaken: bool = False  # the head or the base changed while this snapshot was being read

    @property
    def listing_lags(self) -> bool:
        """Whether the pull request counts comments that the listing does not show yet."""
        return len(self.thread.ids) < self.pull.comments and self.read_at - self.pull.updated_at < LAG_SECONDS

    @property
    def may_miss_own_comment(self) -> bool:
        record = self.thread.record or Record()
        return self.listing_lags and not {RECORD, *record.results} <= self.thread.own.keys()

    @property
    def retargeted(self) -> bool:
        judged = self.record.judged
        if self.quiet_mark:
            return not self.quiet_mark.is_for_base(self.pull)
        return judged is not None and judged.head == self.pull.head and judged.base_branch != self.pull.base_branch

    @property
    def retargeted_at(self) -> float:
        """The latest that the base can have changed. It holds even while the pull request's events lag."""
        judged = self.record.judged
        changed = judged is not None and judged.base_branch != self.pull.base_branch
        return self.pull.updated_at if changed or self.retargeted else self.record.retargeted_at

    @property
    def head_stayed(self) -> bool:
        """Whether the bot has caught up with the head, and nothing shows that it has since left and come back."""
        record, head, since = self.record, self.pull.head, self.record.caught_up_since
        forced = (each for each in self.interruptions if each.event == "head_ref_force_pushed" and each.at >= since)
        return (
            record.caught_up_at == head == (record.judged.head if record.judged else head)
            and sum(push.commit == head for push in self.pushes) <= 1
            and not any(each.at > since or each.commit not in (None, head) for each in forced)
        )

    @property
    def written(self) -> tuple[Comment, ...]:
        """All that may hold a command."""
        return (*self.thread.commands, *(self.remarks or ()))

    @property
    def leaves_no_trace(self) -> bool:
        """Whether nothing so far is worth a record: no command, label, run, failure or twin."""
        asked = self.pull.labels or any(comment.asks_something for comment in self.written)
        return not (
            asked or self.thread.own or self.started or self.twins or self.failed_elsewhere or self.listing_lags
        )

    @property
    def unproven_runs(self) -> list[Run]:
        """Runs of a fork's code that are yet to start, and that only an unsigned record says were approved."""
        doubted = self.record.active_runs if self.pull.from_fork and not self.signed else []
        return [run for run in doubted if run.state in ("waiting", "claimed") or run.has_more_stops]


def recovered_record(thread: Thread, checks: Sequence[PostedCheck], now: float, *, started_runs: bool) -> Record:
    """The record of a pull request that has none. Usually it is new, but someone may have deleted the bot's comment."""
    record = thread.remembered
    had_record = started_runs or thread.copy is not None
    done = [comment.id for comment in thread.commands if _is_done(comment, now, had_record)]
    pending = OpenChecks().after([check for check in checks if check.pending]).for_certain()
    record = replace(
        record, remarks=replace(record.remarks, answered_until=now - (0 if had_record else _ANSWER_SECONDS))
    )
    return replace(record, last_comment=0, carried_out=max([record.last_comment, *done]), open_checks=pending)


def _is_done(comment: Comment, now: float, had_record: bool) -> bool:
    """Whether a command was carried out before, or is too old to be."""
    if comment.has_eyes:
        return had_record or now - comment.at > _ANSWER_SECONDS
    return now - comment.at > DAY
