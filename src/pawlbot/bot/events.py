"""From an event to the subjects that it concerns.

A look recomputes everything, so one too many does no harm. An event is passed over only when it says that it is
irrelevant, never because a field is missing.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pawlbot.bot.commands import may_command
from pawlbot.bot.subjects import Rerun, Source, Subject
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.git.repository import HISTORY_BRANCH
from pawlbot.github.approvals import Labelled
from pawlbot.github.events import QUEUE_PREFIX, EventPayload
from pawlbot.github.payloads import RepositoryPayload
from pawlbot.results.labels import WAIVER_LABELS
from pawlbot.results.runs import DEFAULT_BRANCH_NUMBER, RUN_WORKFLOW

WAKE_WORKFLOW = "pawl-wake.yml"
ISSUE_MARKER = "<!-- pawl:issue "
LABELS = (*WAIVER_LABELS, *(kind.label for kind in RUN_KINDS.values()))

_PULL_ACTIONS = ("opened", "reopened", "synchronize", "edited", "closed", "ready_for_review")
_LABELS_BY_ACTION: dict[str, tuple[str, ...]] = {"labeled": LABELS, "unlabeled": WAIVER_LABELS}
_REVIEW_ACTIONS = ("submitted", "created", "deleted")
_REOPENED = "reopened"
_BUTTON_ACTIONS = ("rerequested", "requested_action")
_RUN_TITLE = re.compile(r"(?:pull request (\d{1,9})|the default branch) \((\w+)\)")
_WAKE_TITLE = re.compile(r"(\w+) (\d{1,9}) ([0-9a-f]+) ?(.*)")
_ACCEPTING = re.compile(r"\saccept\b", re.IGNORECASE)
_CHECK_ID = re.compile(r"pawl/(\d{1,9})/")

_Value = TypeVar("_Value")


class Concerns(NamedTuple):
    """What one event asks the bot to look at."""

    subjects: tuple[Subject, ...] = ()
    problem: str = ""  # what the event failed to say, for the log
    is_push: bool = False


class _IncompleteEventError(Exception):
    """An event lacks the field that is named."""


def concerns_of(name: str, data: object, source: Source | None = None) -> Concerns:
    """Read a webhook or an Actions event. A host that knows its repository passes `source`.

    An event that names its repository, but not what in it changed, asks for a sweep of that repository.
    """
    if name not in _READERS:
        return Concerns()
    event = EventPayload(data)
    source = source or source_in(event)
    try:
        subjects = tuple(_READERS[name](_required(source, "repository.full_name"), event))
    except _IncompleteEventError as missing:
        sweep = (Subject(source=source, kind="sweep"),) if source else ()
        return Concerns(sweep, f"The `{name}` event has no usable `{missing}`.")
    return Concerns(subjects, is_push=name == "push" or event.action == "synchronize")


def source_in(event: EventPayload) -> Source | None:
    """The event's repository. Its id is 0 and its address empty where the event does not give them."""
    found = event.repository
    if not found:
        return None
    installation = event.installation or 0
    return Source(name=found.full_name, clone_url=found.clone_url or "", id=found.id or 0, installation=installation)


def source_of(data: object, installation: int) -> Source:
    """For a repository as the API gives it."""
    found = RepositoryPayload.read(data)
    return Source(name=found.full_name, clone_url=found.clone_url, id=found.id, installation=installation)


def woken_by_label(title: str) -> tuple[int, str] | None:
    """The pull request and the label that a wake run's title names. On a fork, its author chose that text."""
    found = _WAKE_TITLE.fullmatch(title)
    return (int(found[2]), found[4].lower()) if found and found[1] == "labeled" else None


def titled_run(title: str) -> tuple[int, str] | None:
    """The pull request and the nonce that the title of a dispatched run names."""
    found = _RUN_TITLE.search(title)
    return (int(found[1] or DEFAULT_BRANCH_NUMBER), found[2]) if found else None


def is_pull_request_push(name: str, data: object) -> bool:
    """Whether an Actions event is the end of the wake run for a push."""
    return name == "workflow_run" and (EventPayload(data).workflow_run.display_title or "").startswith("synchronize ")


def _required(value: _Value | None, field: str) -> _Value:
    if value is None:
        raise _IncompleteEventError(field)
    return value


def _pull_request(source: Source, event: EventPayload) -> Iterator[Subject]:
    labels = _LABELS_BY_ACTION.get(event.action or "")
    if event.label_name in (None, *labels) if labels else event.action in (None, *_PULL_ACTIONS):
        number = _required(event.pull_request.number, "pull_request.number")
        yield replace(_pull_after(source, number, event.action), labelled=_labelled(event))


def _pull_after(source: Source, number: int, action: str | None) -> Subject:
    """While it was closed, the bot followed neither its reviews nor the checks on its head."""
    reopened = action == _REOPENED
    return replace(source.pull(number, reviewed=reopened or action in _REVIEW_ACTIONS), twin_left=reopened)


def _labelled(event: EventPayload) -> Labelled | None:
    """Without any one of these facts, the look has to find the label's commit as if the event had been lost."""
    if event.action != "labeled":
        return None
    pull = event.pull_request
    if event.label_name and pull.head and event.sender and pull.updated_at:
        return Labelled(label=event.label_name, commit=pull.head, sender=event.sender, at=pull.updated_at)
    return None


def _issue_comment(source: Source, event: EventPayload) -> Iterator[Subject]:
    # Deleting a `waive` command withdraws it, and a deleted report has to be posted again.
    body = event.issue.comment
    concerns_pawl = body is None or may_command(body) or body.startswith("<!-- pawl:")
    by_a_person = event.action in (None, "created", "deleted") and event.sender_type != "Bot"
    if not (concerns_pawl and by_a_person):
        return
    if event.issue.may_be_pull:
        yield source.pull(_required(event.issue.number, "issue.number"))
    if event.issue.body.startswith(ISSUE_MARKER) or (event.issue.may_be_pull and _ACCEPTING.search(body or "")):
        yield source.history()


def _review(source: Source, event: EventPayload) -> Iterator[Subject]:
    """A review, or one of its comments on a line."""
    written = event.action in (None, *_REVIEW_ACTIONS) and event.sender_type != "Bot"
    if written and (event.review_text is None or may_command(event.review_text)):
        yield source.pull(_required(event.pull_request.number, "pull_request.number"), reviewed=True)


def _push(source: Source, event: EventPayload) -> Iterator[Subject]:
    push = event.push
    branch = _required(push.ref, "ref").removeprefix("refs/heads/")
    if branch == HISTORY_BRANCH:
        if event.sender_type != "Bot" or push.deleted or push.forced:  # the bot's own writes wake nothing
            yield source.history()
    elif branch != push.ref and not push.deleted and not branch.startswith(QUEUE_PREFIX):
        yield Subject(source=source, kind="push", branch=branch, forced=push.forced)
        if push.default_branch in (None, branch):
            yield Subject(source=source, kind="baseline")


def _merge_group(source: Source, event: EventPayload) -> Iterator[Subject]:
    if event.action in (None, "checks_requested"):
        branch = _required(event.merge_group.branch, "merge_group.head_ref")
        commit = _required(event.merge_group.head_sha, "merge_group.head_sha")
        yield Subject(source=source, kind="merge-group", branch=branch, commit=commit)


def _workflow_run(source: Source, event: EventPayload) -> Iterator[Subject]:
    run = event.workflow_run
    if run.workflow not in (None, RUN_WORKFLOW, WAKE_WORKFLOW):
        return
    if run.event == "merge_group" or (run.event is None and (run.head_branch or "").startswith(QUEUE_PREFIX)):
        branch = _required(run.head_branch, "workflow_run.head_branch")
        commit = _required(run.head_sha, "workflow_run.head_sha")
        yield Subject(source=source, kind="merge-group", branch=branch, commit=commit)
        return
    title = _required(run.display_title, "workflow_run.display_title")
    if woken := _WAKE_TITLE.fullmatch(title):
        yield _pull_after(source, int(woken[2]), woken[1])
    elif dispatched := titled_run(title):
        number, _ = dispatched
        yield source.pull(number)


def _check_run(source: Source, event: EventPayload) -> Iterator[Subject]:
    if event.action not in (None, *_BUTTON_ACTIONS):
        return
    if found := _CHECK_ID.match(_required(event.check_run.external_id, "check_run.external_id")):
        rerun = None
        if event.action and (check_id := event.check_run.id) and event.sender:
            rerun = Rerun(check_id=check_id, sender=event.sender)
        yield Subject(source=source, kind="pull", number=int(found[1]), rerun=rerun)


_READERS: dict[str, Callable[[Source, EventPayload], Iterator[Subject]]] = {
    "pull_request": _pull_request,
    "issue_comment": _issue_comment,
    "pull_request_review": _review,
    "pull_request_review_comment": _review,
    "push": _push,
    "merge_group": _merge_group,
    "workflow_run": _workflow_run,
    "check_run": _check_run,
}
