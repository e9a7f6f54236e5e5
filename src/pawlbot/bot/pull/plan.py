"""A plan as it is being drawn up: the record to write, and what to do about it."""

from collections import defaultdict
from dataclasses import replace

from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.pull.asks import Ask
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.record import Ending, Grant, Record, Run, RunLimits, digest
from pawlbot.report.document import Document
from pawlbot.results.runs import RunRequest, Verb

_LEDGERS_KEPT = 5


class Plan:
    def __init__(self, snapshot: Snapshot) -> None:
        record = snapshot.record
        self.snapshot = snapshot
        self.labels = dict(record.labels)
        self.waivers = dict(record.waivers)
        self.runs = dict(record.runs)
        self.results = dict(record.results)
        self.abandoned = list(record.abandoned)
        self.ledgers = record.ledgers
        self.dispatch: list[Verb] = []
        self.duplicates: list[int] = []  # workflow runs to cancel
        self.remove_labels = list(snapshot.asks.spent_labels)
        self.replies: dict[Ask, list[Document]] = defaultdict(list)
        self.judge_again = False
        self.wait_for_upload = False

    @property
    def record(self) -> Record:
        return replace(
            self.snapshot.record,
            last_comment=self.snapshot.asks.last_comment,
            labels=dict(self.labels),
            waivers=dict(self.waivers),
            runs=dict(self.runs),
            results=dict(self.results),
            abandoned=tuple(self.abandoned),
            ledgers=self.ledgers,
        )

    @property
    def all_runs(self) -> list[Run]:
        return [*self.runs.values(), *self.snapshot.elsewhere]

    def request(self, verb: Verb, names: tuple[str, ...], grant: Grant, survey: Survey, ask: Ask | None) -> None:
        """Queue a run of the granted commit, in place of any other of its kind."""
        if (current := self.runs.get(verb)) and current.active:
            if (current.request.head, current.request.names) == (grant.commit, names):
                return
            self.end(verb, "cancelled", cancel=True)
        now, pull = self.snapshot.now, self.snapshot.pull
        # Planning the same ask twice gives the same nonce, so the workflow drops the second run.
        nonce = digest(pull.number, verb, names, grant.commit, (ask.origin, ask.id) if ask else now)
        base = survey.earlier[grant.commit].base
        self.runs[verb] = Run(
            request=RunRequest(
                verb=verb,
                nonce=nonce,
                pull_request=pull.number,
                base=base,
                head=grant.commit,
                policy=survey.policy,
                names=names,
            ),
            grant=grant,
            limits=limits_of(verb, survey),
            base_branch=pull.base_branch,
            asked_at=ask.at if ask else now,
            since=now,
        )

    def end(self, verb: Verb, ending: Ending, *, cancel: bool = False, detail: str = "") -> None:
        """End a run without a result. With `cancel`, GitHub may still be running it."""
        run = replace(self.runs[verb], since=self.snapshot.now)
        if cancel and run.dispatched:
            self.abandoned.append(run)
        if run.state == "running":
            self.note_ledger(run)
        self.runs[verb] = replace(run, state="ended", ending=ending, detail=detail[:300])

    def leave_queue(self, reason: str) -> None:
        """A run that can't start must not hold up those behind it."""
        for verb in [verb for verb, run in self.runs.items() if run.state == "waiting"]:
            self.end(verb, "unstartable", detail=reason)

    def note_ledger(self, run: Run) -> None:
        if run.request.verb == "explore" and run.run_id:
            self.ledgers = (run.run_id, *self.ledgers)[:_LEDGERS_KEPT]


def limits_of(verb: Verb, survey: Survey) -> RunLimits:
    policy = survey.config.bot.run_policy(verb)
    return RunLimits(
        runner=tuple(policy.runner),
        concurrent_runs=policy.concurrent_runs,
        timeout=policy.timeout,
        start_timeout=policy.start_timeout,
    )
