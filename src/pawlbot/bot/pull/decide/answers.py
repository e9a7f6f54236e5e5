"""What each ask does to the record: who may do what, and for which commit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.commands import MID_SENTENCE
from pawlbot.bot.pull.decide.asks import Ask
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.record import Grant, Record, Run, SeenLabel, ShownKeys, Tour, Waiver, digest
from pawlbot.bot.runs import lifecycle, tours
from pawlbot.bot.runs.tally import Tally, changes_code, waiver_key
from pawlbot.bot.wording import replies
from pawlbot.bot.wording.status import status_page
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.report.document import Document
from pawlbot.results.common import rule_of
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION, WAIVER_LABELS
from pawlbot.results.runs import RunRequest, Verb

MAX_WAIVERS = 40
MAX_NAMES = 30
MAX_REASON_BYTES = 200
_OPEN_TO_THE_AUTHOR = ("review", "cancel")


class AskAnswer(NamedTuple):
    record: Record
    replies: tuple[Document, ...] = ()
    judge_again: bool = False


class Situation(NamedTuple):
    """An open pull request, with its record as the asks so far have left it."""

    snapshot: Snapshot
    survey: Survey
    record: Record

    def reply(self, document: Document) -> AskAnswer:
        return AskAnswer(self.record, (document,))

    def still_current(self, verb: Verb, names: Sequence[str], commit: str) -> bool:
        """Whether measuring that commit tells as much as measuring the head."""
        earlier = self.survey.earlier.get(commit)
        return earlier is not None and not RUN_KINDS[verb].is_outdated(self.survey.configs, names, earlier.changed)

    def placed(self, run: Run) -> Run:
        """A waiting run, with the runner and the limits that the present policy gives it."""
        survey = self.survey
        stops = tours.stops_for(run.verb, survey.configs, run.asked, survey.files)
        return tours.at_next_stop(self.record, run, stops, lifecycle.limits_of(survey.config.bot.run_policy(run.verb)))

    def with_request(
        self, verb: Verb, names: tuple[str, ...], grant: Grant, ask: Ask | None, tour: Tour | None = None
    ) -> Record:
        """The record with a run of the granted commit in the queue. `tour` is an unfinished one to go on with."""
        now, pull = self.snapshot.now, self.snapshot.pull
        request = RunRequest(
            verb=verb,
            # Planning the same ask twice gives the same nonce, so the workflow drops the second run.
            nonce=digest(pull.number, verb, names, grant.commit, (ask.origin, ask.id) if ask else now),
            pull_request=pull.number,
            base=self.survey.earlier[grant.commit].base,
            head=grant.commit,
            policy=self.survey.policy,
            names=names,
        )
        limits = lifecycle.limits_of(self.survey.config.bot.run_policy(verb))
        asked_at = ask.at if ask else now
        run = Run(
            request=request, grant=grant, limits=limits, base_branch=pull.base_branch, asked_at=asked_at, since=now
        )
        return lifecycle.request(self.record, self.placed(replace(run, tour=tour, askers=(ask.by,) if ask else ())))


def answer(situation: Situation, ask: Ask) -> AskAnswer:
    verb, snapshot = ask.command.verb, situation.snapshot
    if ask.label:
        situation = situation._replace(record=_with_label_seen(situation.record, ask))
    if verb not in _HANDLERS:
        return AskAnswer(situation.record) if ask.command.is_talk else situation.reply(_information(situation, ask))
    if ask.by not in snapshot.writers and not (verb in _OPEN_TO_THE_AUTHOR and ask.by == snapshot.pull.author):
        return situation.reply(replies.not_allowed(ask.by, ask.label or f"/pawl {verb}"))
    return _HANDLERS[verb](situation, ask)


def _information(situation: Situation, ask: Ask) -> Document:
    """The reply to what changes nothing, and so is open to anyone."""
    (snapshot, _, record), verb = situation, ask.command.verb
    if verb == "status":
        return status_page(record, snapshot.runs.elsewhere, snapshot.pull.head, snapshot.pull.repository_url)
    if verb == MID_SENTENCE:
        return replies.mid_sentence(*ask.command.words)
    if verb == "accept":
        return replies.accept_is_for_issues()
    return replies.help_page() if verb == "help" else replies.unknown_command(verb)


def _with_label_seen(record: Record, ask: Ask) -> Record:
    """A label that is added again ends the waiver that it gave before."""
    waivers = {key: each for key, each in record.waivers.items() if (key, each.grant.origin) != (ask.label, "label")}
    return replace(record, waivers=waivers, labels=record.labels | {ask.label: SeenLabel(id=ask.id, commit=ask.commit)})


def _grant(ask: Ask, commit: str) -> Grant:
    origin = "comment" if ask.origin == "button" else ask.origin
    return Grant(by=ask.by, at=ask.at, commit=commit, origin=origin, id=ask.id)


def _start(situation: Situation, ask: Ask) -> AskAnswer:
    [verb] = [verb for verb in RUN_KINDS if verb == ask.command.verb]
    answered = _start_run(situation, ask, verb, ask.command.names)
    first = situation.record.runs.get(verb)
    if answered.replies or not first or not _came_with(first, ask) or first.asked == ask.command.names:
        return answered
    kind, survey = RUN_KINDS[verb], situation.survey
    if kind.one_at_a_time:
        return situation.reply(replies.one_at_a_time(verb))
    affected = kind.affected(survey.configs, survey.files)
    both = {*(first.asked or affected), *(ask.command.names or affected)}
    return _start_run(situation, ask, verb, tuple(sorted(both)))


def _came_with(run: Run, ask: Ask) -> bool:
    """Whether an earlier line of the same comment asked for this run."""
    return run.state == "waiting" and (run.grant.origin, run.grant.id) == (ask.origin, ask.id)


def _start_run(situation: Situation, ask: Ask, verb: Verb, names: tuple[str, ...]) -> AskAnswer:
    kind, survey, pull = RUN_KINDS[verb], situation.survey, situation.snapshot.pull
    if objection := _objection(survey, verb, names):
        return situation.reply(objection)
    if kind.one_at_a_time:
        names = names or tuple(sorted(kind.affected(survey.configs, survey.files)))
        if len(names) != 1:
            return situation.reply(replies.choose_one(verb, names))
    if ask.commit is None:
        by_command = pull.from_fork and not ask.label
        return situation.reply(replies.name_the_commit(verb, names, pull.head, from_fork=by_command))
    if ask.reviewed not in (None, ask.commit):  # the id can have been edited in later
        return situation.reply(replies.head_moved(verb, names, ask.reviewed or "", pull.head))
    if (ask.names_commit and ask.commit != pull.head) or not situation.still_current(verb, names, ask.commit):
        return situation.reply(replies.head_moved(verb, names, ask.commit, pull.head))
    return AskAnswer(situation.with_request(verb, names, _grant(ask, ask.commit), ask))


def _objection(survey: Survey, verb: Verb, names: tuple[str, ...]) -> Document | None:
    if survey.error:
        return replies.cannot_run(verb, survey.error)
    known = sorted(RUN_KINDS[verb].names(survey.configs))
    if not known:
        return replies.nothing_configured(verb)
    if unknown := [name for name in names if name not in known]:
        return replies.unknown_name(verb, unknown[0], known, survey.sides.head)
    if len(names) > MAX_NAMES:
        return replies.too_many("names in one command", MAX_NAMES)
    if not names and not RUN_KINDS[verb].affected(survey.configs, survey.files):
        return replies.nothing_affected(verb, known)
    return None


def _retry(situation: Situation, ask: Ask) -> AskAnswer:
    record, kinds = situation.record, ask.command.names
    if unknown := set(kinds) - RUN_KINDS.keys():
        return situation.reply(replies.unknown_kind("retry", min(unknown)))
    wanted = [run for run in record.ended_runs if (run.verb in kinds if kinds else _lacks_an_answer(run))]
    errored = record.judged is not None and record.judged.verdict == "error"
    if not wanted and not errored:
        return situation.reply(replies.nothing_to("retry"))
    said: list[Document] = []
    for run in wanted:
        record, more, _ = _run_again(situation._replace(record=record), ask, run)
        said += more
    return AskAnswer(record, tuple(said), judge_again=errored)


def _lacks_an_answer(run: Run) -> bool:
    return not {run.verdict, *(visit.verdict for visit in run.visits)}.isdisjoint([None, "error", "inconclusive"])


def _run_again(situation: Situation, ask: Ask, run: Run) -> AskAnswer:
    verb, names = run.verb, run.asked
    approved_before = not ask.names_commit and situation.still_current(verb, names, run.grant.commit)
    if approved_before and not _objection(situation.survey, verb, names):
        return AskAnswer(situation.with_request(verb, names, run.grant, ask, None if run.verdict else run.tour))
    return _start_run(situation, ask, verb, names)


def _cancel(situation: Situation, ask: Ask) -> AskAnswer:
    record, kinds = situation.record, ask.command.names
    if unknown := set(kinds) - RUN_KINDS.keys():
        return situation.reply(replies.unknown_kind("cancel", min(unknown)))
    active = [run.verb for run in record.active_runs if run.verb in kinds or not kinds]
    for verb in active:
        record = lifecycle.end(record, verb, "cancelled", situation.snapshot.now, ask.by)
    return AskAnswer(record) if active else situation.reply(replies.nothing_to("cancel"))


def _review(situation: Situation, _: Ask) -> AskAnswer:
    return AskAnswer(situation.record, judge_again=True)


def _waive(situation: Situation, ask: Ask) -> AskAnswer:
    record, key = situation.record, ask.key
    reason = " ".join(ask.command.words[1:]).encode(errors="replace")[:MAX_REASON_BYTES].decode(errors="ignore")
    if not reason and not ask.label:
        return situation.reply(replies.waive_usage())
    if rule_of(key) == "size":
        key = SIZE_EXCEPTION  # which lapses as the change grows, where a finding's key would not
    if key not in record.waivers and len(record.waivers) >= MAX_WAIVERS:
        return situation.reply(replies.too_many("waivers on one pull request", MAX_WAIVERS))
    return _grant_waiver(situation, ask, key, reason)


def _grant_waiver(situation: Situation, ask: Ask, key: str, reason: str) -> AskAnswer:
    record, earlier = situation.record, situation.survey.earlier
    if ask.origin == "review":
        return situation.reply(replies.waiver_in_review(key, reason))
    if ask.commit not in earlier or (ask.label and ask.label not in situation.snapshot.pull.labels):
        return situation.reply(replies.waiver_untraced(key))
    waiver = Waiver(grant=_grant(ask, ask.commit), reason=reason)
    if kind := next((kind for kind in RUN_KINDS.values() if key.startswith(f"{kind.verb}:")), None):
        return _accept_results(situation, kind.verb, key, waiver)
    if key not in WAIVER_LABELS and not ask.restored and (objection := _objection_to_key(situation, ask, key)):
        return situation.reply(objection)
    return _waived(record, key, replace(waiver, base=earlier[ask.commit].base if key == BASELINE_RAISE else ""))


def _accept_results(situation: Situation, verb: Verb, key: str, waiver: Waiver) -> AskAnswer:
    survey, name = situation.survey, key.partition(":")[2]
    if name not in (known := RUN_KINDS[verb].names(survey.configs)):
        return situation.reply(replies.unknown_key(key, [waiver_key(verb, each) for each in known]))
    results = Tally(verb, situation.record, survey).waivable(name, waiver.grant.commit, waiver.grant.at)
    if not results:
        return situation.reply(replies.nothing_to_accept(verb, name, survey.sides.head))
    losses = [item for each in results for item in each.score.losses.items()]
    worst = dict(sorted(losses, key=lambda item: item[1].most))
    nonces = tuple(dict.fromkeys(each.card.nonce for each in results))
    return _waived(situation.record, key, replace(waiver, results=nonces, losses=worst))


def _objection_to_key(situation: Situation, ask: Ask, key: str) -> Document | None:
    """A key that only the report of another commit had shown may stand for less than the page's commit has."""
    _, survey, record = situation
    reports = [shown for shown in record.shown_keys if key in shown.keys]
    if not reports:
        return replies.unknown_key(key, [*(record.judged.keys if record.judged else ()), *WAIVER_LABELS])
    is_unchanged = ask.commit in survey.earlier and not changes_code(survey.earlier[ask.commit].changed)
    head_if_unchanged = survey.sides.head if is_unchanged else None
    return None if _was_shown(reports, ask, head_if_unchanged) else replies.key_of_another_commit(key)


def _was_shown(reports: list[ShownKeys], ask: Ask, head_if_unchanged: str | None) -> bool:
    if by_then := {shown.commit for shown in reports if shown.since <= ask.at}:
        return ask.commit in by_then
    # The key came from a report whose record is lost, or from the author's own run of Pawl.
    return any(shown.commit in (ask.commit, head_if_unchanged) for shown in reports)


def _waived(record: Record, key: str, waiver: Waiver) -> AskAnswer:
    """A label can be answered after a command that came later, as it waits for its webhook."""
    latest = max([waiver, record.waivers.get(key, waiver)], key=lambda each: each.grant.at)
    return AskAnswer(replace(record, waivers=record.waivers | {key: latest}))


_HANDLERS: dict[str, Callable[[Situation, Ask], AskAnswer]] = {
    **dict.fromkeys(RUN_KINDS, _start),
    "retry": _retry,
    "cancel": _cancel,
    "review": _review,
    "waive": _waive,
}
