"""The comments and the checks that show a pull request's runs and its verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bot.analysis.judge import Judgement
from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.api.checks import CONCLUSIONS, Check, check_showing
from pawlbot.bot.api.comments import Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.pull.actions import Plan, ShowComment
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.pull.twins import MOST_TWINS, Twin
from pawlbot.bot.record import GATE, Headline, Judged, OwnChecks, Record, Run, State, digest
from pawlbot.bot.runs.artifact import Collected
from pawlbot.bot.runs.queue import place
from pawlbot.bot.runs.tally import Grade, Graded, Tally
from pawlbot.bot.runs.tours import visited
from pawlbot.bot.wording import NOTE_BYTES, STATUS_BYTES, check_title, grades, run_url, verdicts
from pawlbot.bot.wording import runs as wording
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.report.document import Document
from pawlbot.report.markdown import small_print, to_markdown
from pawlbot.results.runs import Verb

_WORST_FIRST: tuple[State, ...] = ("failure", "cancelled", "action_required", "queued", "in_progress", "success")
_RESULT_MARKER = "<!-- pawl:result "
_UNJUDGED = Headline(state="queued", title=verdicts.UNJUDGED)
_STATES: dict[Grade, State] = {
    "failed": "failure",
    "failed-before": "failure",
    "error": "failure",
    "inconclusive": "action_required",
    "not-run": "action_required",
    "accepted": "success",
    "passed": "success",
}


class ShownRuns(NamedTuple):
    comments: list[ShowComment]
    notes: str  # for the record's comment
    checks: tuple[Check, ...]


def opens_comment(snapshot: Snapshot, record: Record) -> bool:
    return any(verb not in snapshot.thread.own and _has_own_comment(snapshot, record, verb) for verb in RUN_KINDS)


def _has_own_comment(snapshot: Snapshot, record: Record, verb: Verb) -> bool:
    """A new comment notifies people, so a kind of run gets one only when there is news, and all of it is in."""
    run = record.runs.get(verb)
    has_news = verb in record.results or (run is not None and wording.has_news(run))
    return verb in snapshot.thread.own or (has_news and not (run and run.active and run.visits))


def lacks_a_report(snapshot: Snapshot) -> bool:
    return not all(_kept_report(snapshot.thread, result) for result in snapshot.record.results.values())


def missing_reports(snapshot: Snapshot, plan: Plan) -> list[Run]:
    """The results whose reports the plan may show, and that are neither in their comment nor at hand."""
    record, thread = plan.record, snapshot.thread
    # A dispatch that is refused ends its tour.
    shown = [
        run for verb, run in record.results.items() if verb in plan.claimed or _has_own_comment(snapshot, record, verb)
    ]
    runs = (run for result in shown for run in (*visited(result), result))
    return [run for run in runs if not _kept_report(thread, run) and run.nonce not in snapshot.runs.uploads]


def show_runs(snapshot: Snapshot, record: Record) -> ShownRuns:
    """A text for each kind of run that was asked for and, while the pull request is open, a check for every kind."""
    comments, checks, pull, survey = [], [], snapshot.pull, snapshot.survey
    notes: dict[Verb, Sequence[Document | None]] = {}
    affected: list[Verb] = []
    for verb in RUN_KINDS:
        graded = Tally(verb, record, survey).grades() if survey and not survey.error else []
        check = _graded_check(verb, record, survey, graded, pull.repository_url) if survey else None
        if run := record.latest(verb):
            status = _status(snapshot, record, run)
            overview = grades.overview(verb, graded, pull.head, pull.repository_url) if _adds_to(run, graded) else None
            text = _run_text(snapshot, [status, overview], run, record.results.get(verb))
            comments.append(ShowComment(verb, wording.mention(run) + text, record.part_for(verb)))
            notes[verb] = [status, overview]
            plain = bool(graded) and not overview
            check = check and _with_latest_run(replace(check, summary=text), run, status, pull, plain=plain)
        affected += [verb] * bool(graded)
        checks += [check] if check else []
    own, below = _placed(snapshot, record, comments, notes)
    return ShownRuns(own, f"{_suggestion(snapshot, record, affected)}\n\n{below}".strip(), tuple(checks))


def _suggestion(snapshot: Snapshot, record: Record, affected: Sequence[Verb]) -> str:
    survey = snapshot.survey
    expected = [verb for verb in affected if RUN_KINDS[verb].expected and not record.latest(verb)]
    configured = [verb for verb in expected if survey and RUN_KINDS[verb].is_configured(survey.configs)]
    return small_print(grades.unasked(configured))


def _placed(
    snapshot: Snapshot, record: Record, comments: list[ShowComment], notes: dict[Verb, Sequence[Document | None]]
) -> tuple[list[ShowComment], str]:
    below = [verb for verb in notes if not _has_own_comment(snapshot, record, verb)]
    return [each for each in comments if each.name not in below], "\n".join(_note(verb, notes[verb]) for verb in below)


def _note(verb: Verb, documents: Sequence[Document | None]) -> str:
    return f"<!-- pawl:{verb} -->\n{to_markdown(*filter(None, documents), limit=NOTE_BYTES)}"


def queue_checks(record: Record, survey: Survey, repository_url: str) -> list[Check]:
    """The results that stand for a merge queue's commit, where nothing is measured again."""
    checks = []
    for verb in RUN_KINDS:
        graded = Tally(verb, record, survey).grades()
        check = _graded_check(verb, record, survey, graded, repository_url)
        before = record.own_checks.by_kind.get(verb) if record.own_checks else None
        # Had it been required, the pull request would not be here. And this commit may become the branch's tip.
        not_required = check.state == "action_required" and before is not None and before.state != "success"
        checks.append(replace(check, optional=check.optional or not_required))
    return checks


def _graded_check(verb: Verb, record: Record, survey: Survey, graded: Sequence[Graded], url: str) -> Check:
    kind, head = RUN_KINDS[verb], survey.sides.head
    if survey.error:
        check = check_showing(grades.unknown(verb, survey.error), kind=verb, commit=head, state="action_required")
        return replace(check, optional=True)
    report = grades.overview(verb, graded, head, url)
    state = _STATES[graded[0].grade] if graded else "success"
    has_results = any(card.verb == verb for card in record.scorecards)
    check = check_showing(report, kind=verb, commit=head, state=state)
    optional = not (has_results or (kind.is_configured(survey.configs) and (kind.expected or state == "success")))
    # A run that nobody has asked for is no fault in the change, so it holds up only a branch that requires it.
    return replace(check, optional=optional, if_required=bool(graded) and graded[0].grade == "not-run")


def _adds_to(run: Run, graded: Sequence[Graded]) -> bool:
    """Whether the grades tell more than the latest run's own status and report."""
    if not run.verdict:
        return any(each.evidence for each in graded)
    if any(each.outgrown for each in graded):
        return True
    told = ("passed", "failed", "error")
    return not all(each.grade in told and each.evidence[0].card.nonce == run.nonce for each in graded)


def _with_latest_run(check: Check, run: Run, status: Document | None, pull: Pull, *, plain: bool) -> Check:
    """A run that is under way, or gave no result, speaks for the check. But cancelling one undoes no earlier result."""
    check = replace(check, series=run.nonce, optional=False)
    if run.stale:
        return check
    check = replace(check, url=run_url(pull.repository_url, run.run_id), if_required=False)
    if not run.active and run.verdict in (None, "error"):
        check = replace(check, button=wording.RETRY_BUTTON)
    if status is None:
        return replace(check, title=run.detail) if plain else check
    state = _state_without_result(run)
    if state == "cancelled" and check.state != "action_required":
        return check
    return replace(check, state=state, title=check_title(status))


def _state_without_result(run: Run) -> State:
    if run.active:
        return "in_progress" if run.state == "running" else "queued"
    return "failure" if wording.has_news(run) else "cancelled"


def _kept_report(thread: Thread, result: Run) -> str:
    """A result's report is kept in its comment, as its artifact expires. It ends where the next begins."""
    rest = f"\n{thread.text_of(result.verb)}".partition(f"\n{_separator(result)}")[2]
    return rest.partition(f"\n{_RESULT_MARKER}")[0].strip()


def _separator(result: Run) -> str:
    return f"{_RESULT_MARKER}{result.nonce} -->\n"


def _status(snapshot: Snapshot, record: Record, run: Run) -> Document | None:
    """The state of a run, unless its result says it all."""
    pull = snapshot.pull
    if run.verdict:
        return wording.stale(run, pull.head) if run.stale else None
    price = snapshot.survey and RUN_KINDS[run.verb].hourly_price(snapshot.survey.config, run.request.names)
    estimate = wording.estimate(run, record.results.get(run.verb), price or None)
    if run.state == "waiting":
        return wording.waiting(run, max(1, place(run, [*record.runs.values(), *snapshot.runs.elsewhere])), estimate)
    url = run_url(pull.repository_url, run.run_id)
    return wording.under_way(run, url, estimate) if run.active else wording.ended(run, pull.head, url)


def _run_text(snapshot: Snapshot, notes: Sequence[Document | None], latest: Run, result: Run | None) -> str:
    parts = [to_markdown(*filter(None, notes), limit=STATUS_BYTES)] if any(notes) else []
    if result and result is not latest and all(visit.request.nonce != result.nonce for visit in latest.visits):
        parts.append(to_markdown(wording.earlier_result(result)))
    if result:
        parts += [f"{_separator(run)}{_report(snapshot, run).strip()}\n" for run in (*visited(result), result)]
    return "\n".join(parts).strip()


def _report(snapshot: Snapshot, result: Run) -> str:
    if kept := _kept_report(snapshot.thread, result):
        return kept
    upload = snapshot.runs.uploads.get(result.nonce)
    return upload.markdown if isinstance(upload, Collected) else to_markdown(wording.result_gone(result))


def gate_check(judgement: Judgement, commit: str) -> Check:
    return Check(
        kind=GATE,
        commit=commit,
        state=CONCLUSIONS[judgement.verdict],
        title=judgement.title,
        summary=judgement.markdown.strip(),
        series=digest(judgement.annotations),
        annotations=judgement.annotations,
    )


def standing_gate_check(judged: Judged, thread: Thread) -> Check:
    """The same check again, without judging again."""
    state, summary = CONCLUSIONS[judged.verdict], thread.report
    return Check(kind=GATE, commit=judged.head, state=state, title=judged.title, summary=summary, series=judged.series)


def own_checks(pull: Pull, checks: Sequence[Check]) -> OwnChecks | None:
    by_kind = {check.kind: Headline(state=check.state, title=check.title) for check in checks}
    return OwnChecks(commit=pull.head, base_branch=pull.base_branch, by_kind=by_kind) if checks else None


def worst_of_twins(snapshot: Snapshot, checks: Sequence[Check]) -> tuple[Check, ...]:
    """Each check as the commit has to show it: the worst of the pull requests with that head, by name."""
    if not snapshot.twins:
        return tuple(checks)
    shown = []
    for check in checks:
        own = replace(check, title=f"#{snapshot.pull.number}: {check.title}") if check.state != "success" else check
        others = [_as_for_twin(check, twin, crowded=len(snapshot.twins) > MOST_TWINS) for twin in snapshot.twins]
        shown.append(min([own, *others], key=lambda each: _WORST_FIRST.index(each.state)))
    return tuple(shown)


def _as_for_twin(check: Check, twin: Twin, *, crowded: bool) -> Check:
    unread = Headline(state="failure", title=verdicts.too_many_twins(MOST_TWINS)) if crowded else _UNJUDGED
    headline = (twin.checks or {}).get(check.kind, unread)
    report = verdicts.for_twin(twin.pull.number, twin.pull.url, headline.title)
    shown = check_showing(report, kind=check.kind, commit=check.commit, state=headline.state)
    return replace(shown, optional=check.optional, if_required=check.if_required)
