"""What each ask does to the plan: who may do what, and for which commit."""

from collections.abc import Callable

from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.pull.asks import Ask
from pawlbot.bot.pull.plan import Plan
from pawlbot.bot.pull.scope import affects, known_names, still_current
from pawlbot.bot.record import Grant, Run, SeenLabel, Waiver
from pawlbot.bot.wording import replies
from pawlbot.report.document import Document
from pawlbot.results.common import rule_of
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION, WAIVER_LABELS
from pawlbot.results.runs import RUN_KINDS, Verb

MAX_WAIVERS = 40
MAX_NAMES = 30
MAX_REASON_BYTES = 200
_OPEN_TO_THE_AUTHOR = ("review", "cancel")

Reply = Document | None


def answer(plan: Plan, ask: Ask, survey: Survey) -> None:
    if ask.label:
        plan.labels[ask.label] = SeenLabel(id=ask.id, commit=ask.commit)
        if (waiver := plan.waivers.get(ask.label)) and waiver.grant.origin == "label":
            del plan.waivers[ask.label]
    if reply := _carry_out(plan, ask, survey):
        plan.replies[ask].append(reply)
    if ask.label in plan.snapshot.pull.labels and ask.label not in plan.waivers:
        plan.remove_labels.append(ask.label)


def _carry_out(plan: Plan, ask: Ask, survey: Survey) -> Reply:
    verb = ask.command.verb
    if verb == "help":
        return replies.help_page()
    if verb not in _HANDLERS:
        return replies.unknown_command(verb)
    if not (ask.may_write or (verb in _OPEN_TO_THE_AUTHOR and ask.by == plan.snapshot.pull.author)):
        return replies.not_allowed(ask.by, ask.label or f"/pawl {verb}")
    return _HANDLERS[verb](plan, ask, survey)


def _grant(ask: Ask, commit: str) -> Grant:
    return Grant(by=ask.by, at=ask.at, commit=commit, origin="label" if ask.label else "comment", id=ask.id)


def _start(plan: Plan, ask: Ask, survey: Survey) -> Reply:
    [verb] = [verb for verb in RUN_KINDS if verb == ask.command.verb]
    return _start_run(plan, ask, survey, verb, ask.command.names)


def _start_run(plan: Plan, ask: Ask, survey: Survey, verb: Verb, names: tuple[str, ...]) -> Reply:
    if objection := _objection(survey, verb, names):
        return objection
    if verb == "explore":
        names = names or tuple(
            name for name in known_names(verb, survey) if affects(verb, [name], survey.files, survey)
        )
        if len(names) != 1:
            return replies.one_round(names)
    pull = plan.snapshot.pull
    if ask.commit is None:
        return replies.name_the_commit(verb, names, pull.head, from_fork=pull.from_fork and not ask.label)
    if (ask.names_commit and ask.commit != pull.head) or not still_current(verb, names, ask.commit, survey):
        return replies.head_moved(verb, names, ask.commit, pull.head)
    plan.request(verb, names, _grant(ask, ask.commit), survey, ask)
    return None


def _objection(survey: Survey, verb: Verb, names: tuple[str, ...]) -> Reply:
    if survey.error:
        return replies.cannot_run(verb, survey.error)
    known = known_names(verb, survey)
    if not known:
        return replies.nothing_configured(verb)
    if unknown := [name for name in names if name not in known]:
        return replies.unknown_name(verb, unknown[0], known, survey.sides.head)
    if len(names) > MAX_NAMES:
        return replies.too_many("names in one command", MAX_NAMES)
    if not names and not affects(verb, (), survey.files, survey):
        return replies.nothing_affected(verb, known)
    return None


def _retry(plan: Plan, ask: Ask, survey: Survey) -> Reply:
    record, kinds = plan.record, ask.command.names
    if unknown := set(kinds) - RUN_KINDS.keys():
        return replies.unknown_kind("retry", min(unknown))
    wanted = [run for run in record.ended_runs if (run.request.verb in kinds if kinds else _unanswered(run))]
    errored = record.judged is not None and record.judged.verdict == "error"
    plan.judge_again |= errored
    plan.replies[ask] += [reply for run in wanted if (reply := _run_again(plan, ask, survey, run))]
    return None if wanted or errored else replies.nothing_to("retry")


def _unanswered(run: Run) -> bool:
    return run.verdict in (None, "error", "inconclusive")


def _run_again(plan: Plan, ask: Ask, survey: Survey, run: Run) -> Reply:
    verb, names = run.request.verb, run.request.names
    approved_before = not ask.names_commit and still_current(verb, names, run.grant.commit, survey)
    if approved_before and not _objection(survey, verb, names):
        plan.request(verb, names, run.grant, survey, ask)
        return None
    return _start_run(plan, ask, survey, verb, names)


def _cancel(plan: Plan, ask: Ask, _: Survey) -> Reply:
    kinds = ask.command.names
    if unknown := set(kinds) - RUN_KINDS.keys():
        return replies.unknown_kind("cancel", min(unknown))
    active = [verb for verb, run in plan.runs.items() if run.active and (verb in kinds or not kinds)]
    for verb in active:
        plan.end(verb, "cancelled", cancel=True, detail=ask.by)
    return None if active else replies.nothing_to("cancel")


def _review(plan: Plan, _: Ask, __: Survey) -> Reply:
    plan.judge_again = True
    return None


def _waive(plan: Plan, ask: Ask, survey: Survey) -> Reply:
    key, *words = ask.command.words or ("",)
    key = key.strip("`")
    reason = " ".join(words).encode(errors="replace")[:MAX_REASON_BYTES].decode(errors="ignore")
    if not reason and not ask.label:
        return replies.waive_usage()
    if rule_of(key) == "size":
        key = SIZE_EXCEPTION  # which lapses as the change grows, where a finding's key would not
    if key not in plan.waivers and len(plan.waivers) >= MAX_WAIVERS:
        return replies.too_many("waivers on one pull request", MAX_WAIVERS)
    if key not in WAIVER_LABELS and not ask.restored:
        return _waive_finding(plan, ask, key, reason)
    if ask.commit is None or ask.commit not in survey.earlier:
        return replies.waiver_untraced(key)
    base = survey.earlier[ask.commit].base if key == BASELINE_RAISE else ""
    plan.waivers[key] = Waiver(grant=_grant(ask, ask.commit), reason=reason, base=base)
    return None


def _waive_finding(plan: Plan, ask: Ask, key: str, reason: str) -> Reply:
    """As it stands in the report that the key was read from."""
    judged = plan.snapshot.record.judged
    if judged is None or key not in judged.keys:
        return replies.unknown_key(key, [*(judged.keys if judged else ()), *WAIVER_LABELS])
    plan.waivers[key] = Waiver(grant=_grant(ask, judged.head), reason=reason)
    return None


_HANDLERS: dict[str, Callable[[Plan, Ask, Survey], Reply]] = {
    **dict.fromkeys(RUN_KINDS, _start),
    "retry": _retry,
    "cancel": _cancel,
    "review": _review,
    "waive": _waive,
}
