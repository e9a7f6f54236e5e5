"""The decisions of a look, from raw facts to actions, with no git and no HTTP."""

from dataclasses import replace

import pytest

from pawlbot.bot.analysis.judge import Judgement
from pawlbot.bot.analysis.survey import Earlier, Sides, Survey
from pawlbot.bot.api.comments import Comment, Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.pull import actions
from pawlbot.bot.pull.decide.steps import STEPS, acknowledge
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.record import Record, RunBook
from pawlbot.bot.runs import lifecycle
from pawlbot.bot.runs.queue import claim_runners
from pawlbot.bot.subjects import Source
from pawlbot.github.approvals import LabelEvent, Labelled, Push

BASE, OLD, HEAD = "b" * 40, "1" * 40, "2" * 40
PUSHED = 500
PULL = Pull(
    number=7,
    url="https://github.example/acme/project/pull/7",
    author="author",
    open=True,
    merged=False,
    description="A change",
    head=HEAD,
    head_branch="change",
    head_repository="acme/project",
    from_fork=False,
    base=BASE,
    base_branch="main",
    default_branch="main",
    labels=frozenset(),
    comments=0,
    created_at=0,
    updated_at=PUSHED,
)
QUIET = Snapshot(
    subject=Source(name="acme/project", clone_url="").pull(7),
    now=1000,
    read_at=1000,
    pull=PULL,
    thread=Thread(number=7),
    record=Record(),
    bot_login="pawl[bot]",
    writers=frozenset({"maintainer"}),
    pushes=(Push(HEAD, PUSHED), Push(OLD, 0)),
    survey=Survey(
        sides=Sides(HEAD, BASE, "main", BASE),
        policy=BASE,
        base=BASE,
        files=frozenset({"app.py"}),
        earlier={HEAD: Earlier(BASE, frozenset()), OLD: Earlier(BASE, frozenset({"app.py"}))},
    ),
)
STARTED = lifecycle.Dispatched(run_id=90)


def commented(body, at=600, by="maintainer"):
    comment = Comment(id=1, author=by, body=body, at=at)
    return replace(QUIET, thread=Thread(number=7, ids=frozenset({1}), commands=(comment,)))


def labelled(label, at, **pull):
    event = LabelEvent(3, label, True, "maintainer", at)
    return replace(QUIET, pull=replace(PULL, labels=frozenset({label}), **pull), label_events=(event,))


def decide(snapshot, *, elsewhere=(), answer=STARTED):
    """The last plan and every action of one look, in which the gate passes."""
    plan, outcome = acknowledge(snapshot), actions.Outcome(elsewhere=elsewhere)
    done = list(plan.actions)
    for step in STEPS:
        if plan.last:
            break
        plan = step(snapshot, plan, outcome)
        done += plan.actions
        for action in plan.actions:
            if isinstance(action, actions.DispatchRun) and answer:
                outcome = replace(outcome, dispatched={action.run.verb: answer})
            elif isinstance(action, actions.JudgePull):
                outcome = replace(outcome, judgement=Judgement(verdict="pass", title="Passed", markdown="Passed"))
    return plan, done


def only(kind, done):
    return [action for action in done if isinstance(action, kind)]


def test_a_nonce_is_saved_before_its_run_is_dispatched_and_deciding_again_gives_the_same():
    snapshot = commented("/pawl difftest")
    plan, done = decide(snapshot)
    [dispatch], ahead = only(actions.DispatchRun, done), only(actions.SaveRecord, done)[0]
    assert done.index(ahead) < done.index(dispatch)
    assert (ahead.record.runs, ahead.record.settled) == ({"difftest": dispatch.run}, "")
    assert (plan.record.runs["difftest"].run_id, plan.record.settled) == (90, PULL.fingerprint)
    assert (decide(snapshot), snapshot.record) == ((plan, done), Record())


def test_a_refusal_is_posted_before_the_record_marks_its_command_as_answered():
    _, done = decide(commented("/pawl difftest", by="stranger"))
    assert [type(action) for action in done] == [
        actions.Acknowledge,
        actions.ShowComment,
        actions.JudgePull,
        actions.PostChecks,
        actions.SaveRecord,
    ]


@pytest.mark.parametrize(("at", "commit"), [(PUSHED - 1, OLD), (PUSHED, None), (PUSHED + 1, HEAD)])
def test_a_waiver_is_for_the_commit_that_its_author_could_see(at, commit):
    for snapshot in (labelled("baseline-raise", at), commented("/pawl waive baseline-raise for now", at)):
        _, done = decide(snapshot)
        [judged] = only(actions.JudgePull, done)
        assert [waiver.grant.commit for waiver in judged.record.waivers.values()] == ([commit] if commit else [])
        assert ["not applied" in reply.text for reply in only(actions.ShowComment, done)] == ([] if commit else [True])


def test_a_forks_label_runs_only_with_its_webhook_or_its_wake_run():
    bare = labelled("run-difftest", 600, from_fork=True)
    webhook = Labelled(label="run-difftest", commit=HEAD, sender="maintainer", at=601)
    snapshots = [
        bare,
        replace(bare, wake_heads={3: frozenset({OLD})}),
        replace(bare, wake_heads={3: frozenset({HEAD})}),
        replace(bare, subject=replace(bare.subject, labelled=webhook)),
    ]
    assert [len(only(actions.DispatchRun, decide(each)[1])) for each in snapshots] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("answer", "state", "check"),
    [
        (STARTED, "queued", "queued"),
        (None, "claimed", "queued"),
        (lifecycle.Dispatched(refusal="No"), "ended", "failure"),
    ],
)
def test_the_answer_to_a_dispatch_decides_the_check(answer, state, check):
    plan, done = decide(commented("/pawl difftest"), answer=answer)
    [posted] = only(actions.PostChecks, done)
    assert plan.record.runs["difftest"].state == state
    states = {each.kind: each.state for each in posted.checks if not each.optional}
    assert states == {"difftest": check, "gate": "success"}


def test_a_claim_is_taken_back_when_other_looks_took_the_runners_meanwhile():
    run = decide(commented("/pawl difftest"))[0].record.runs["difftest"]
    rivals = [replace(run, request=replace(run.request, nonce=str(n))) for n in range(run.limits.concurrent_runs)]
    plan, done = decide(commented("/pawl difftest"), elsewhere=tuple(rivals))
    assert (only(actions.DispatchRun, done), plan.record.runs["difftest"].state) == ([], "waiting")
    assert [follow_up.delay for follow_up in plan.follow_ups] == [10]


def test_a_run_needs_no_pull_request():
    [dispatch] = only(actions.DispatchRun, decide(commented("/pawl difftest"))[1])
    run = replace(dispatch.run, request=replace(dispatch.run.request, pull_request=0), state="waiting", dispatches=0)
    book, claimed = claim_runners(lifecycle.request(RunBook(), run), (), 1000, lambda same: same, signed=True)
    book = lifecycle.end(lifecycle.after_dispatch(book, *claimed, STARTED, 1001), "difftest", "cancelled", 1002)
    facts = lifecycle.RunFacts(ids={run.nonce: (90,)})
    assert lifecycle.runs_to_cancel(book, facts) == [90]
    assert lifecycle.after_cancelling(book, facts, 1003).abandoned == ()
