"""From an event to the subjects that it concerns. Nothing here decides anything: a look recomputes it all."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pawlbot.bot.subjects import Labelled, Rerun, Source, Subject
from pawlbot.github.payloads import seconds
from pawlbot.results.labels import WAIVER_LABELS
from pawlbot.results.runs import RUN_KINDS, RUN_WORKFLOW

WAKE_WORKFLOW = "pawl-wake.yml"
QUEUE_PREFIX = "gh-readonly-queue/"
LABELS = (*WAIVER_LABELS, *(kind.label for kind in RUN_KINDS.values()))

_PULL_ACTIONS = ("opened", "reopened", "synchronize", "edited", "closed", "ready_for_review")
_RUN_TITLE = re.compile(r"pull request (\d{1,9}) \((\w+)\)")
_WAKE_TITLE = re.compile(r"(\w+) (\d{1,9}) ([0-9a-f]+) ?(.*)")
_CHECK_ID = re.compile(r"pawl/(\d{1,9})/")

Payload = dict[str, Any]


def subjects_for(event: str, payload: Any) -> list[Subject]:
    """The subjects of a webhook or an Actions event. One that is irrelevant or malformed has none."""
    if event not in _READERS:
        return []
    try:
        installation = payload.get("installation") or {"id": 0}
        source = source_of(payload["repository"], int(installation["id"]))
        return list(_READERS[event](source, payload))
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        return []


def source_of(repository: Payload, installation: int) -> Source:
    name, clone_url = _text(repository["full_name"]), _text(repository.get("clone_url", ""))
    return Source(name=name, clone_url=clone_url, id=int(repository.get("id", 0)), installation=installation)


def woken_by_label(title: str) -> tuple[int, str] | None:
    """The pull request and the label that a wake run's title names. On a fork, its author chose that text."""
    found = _WAKE_TITLE.fullmatch(title)
    return (int(found[2]), found[4].lower()) if found and found[1] == "labeled" else None


def titled_run(title: str) -> tuple[int, str] | None:
    """The pull request and the nonce that the title of a dispatched run names."""
    found = _RUN_TITLE.search(title)
    return (int(found[1]), found[2]) if found else None


def is_pull_request_push(event: str, payload: Any) -> bool:
    """Whether an Actions event is the end of the wake run for a push."""
    run = payload.get("workflow_run") if event == "workflow_run" and isinstance(payload, dict) else None
    return isinstance(run, dict) and str(run.get("display_title")).startswith("synchronize ")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("not text")
    return value


def _pull(source: Source, number: Any) -> Subject:
    return Subject(source=source, kind="pull", number=int(number))


def _pull_request(source: Source, payload: Payload) -> Iterator[Subject]:
    action, pull = payload["action"], payload["pull_request"]
    label = payload["label"]["name"].lower() if action in ("labeled", "unlabeled") else None
    if action == "labeled" and label in LABELS:
        labelled = Labelled(
            label=_text(label),
            commit=_text(pull["head"]["sha"]),
            sender=_text(payload["sender"]["login"]),
            at=seconds(pull["updated_at"]),
        )
        yield Subject(source=source, kind="pull", number=int(pull["number"]), labelled=labelled)
    elif action in _PULL_ACTIONS or label in WAIVER_LABELS:
        yield _pull(source, pull["number"])


def _issue_comment(source: Source, payload: Payload) -> Iterator[Subject]:
    # Deleting a `waive` command withdraws it, and a deleted report has to be posted again.
    body = payload["comment"]["body"]
    concerns_pawl = "/pawl" in body.lower() or body.startswith("<!-- pawl:")
    by_a_person = payload["action"] in ("created", "deleted") and payload["sender"]["type"] != "Bot"
    if payload["issue"].get("pull_request") and concerns_pawl and by_a_person:
        yield _pull(source, payload["issue"]["number"])


def _push(source: Source, payload: Payload) -> Iterator[Subject]:
    branch = payload["ref"].removeprefix("refs/heads/")
    if branch != payload["ref"] and not payload.get("deleted") and not branch.startswith(QUEUE_PREFIX):
        yield Subject(source=source, kind="push", branch=branch)
        if branch == payload["repository"]["default_branch"]:
            yield Subject(source=source, kind="baseline")


def _merge_group(source: Source, payload: Payload) -> Iterator[Subject]:
    if payload["action"] == "checks_requested":
        group = payload["merge_group"]
        branch = group["head_ref"].removeprefix("refs/heads/")
        yield Subject(source=source, kind="merge-group", branch=branch, commit=_text(group["head_sha"]))


def _workflow_run(source: Source, payload: Payload) -> Iterator[Subject]:
    run = payload["workflow_run"]
    workflow = run["path"].partition("@")[0].rpartition("/")[2]
    if workflow == RUN_WORKFLOW and (title := titled_run(run["display_title"])):
        yield _pull(source, title[0])
    elif workflow == WAKE_WORKFLOW and run["event"] == "merge_group":
        yield Subject(
            source=source, kind="merge-group", branch=_text(run["head_branch"]), commit=_text(run["head_sha"])
        )
    elif workflow == WAKE_WORKFLOW and (found := _WAKE_TITLE.fullmatch(run["display_title"])):
        yield _pull(source, found[2])


def _check_run(source: Source, payload: Payload) -> Iterator[Subject]:
    check = payload["check_run"]
    if payload["action"] in ("rerequested", "requested_action") and (found := _CHECK_ID.match(check["external_id"])):
        rerun = Rerun(check_id=int(check["id"]), sender=_text(payload["sender"]["login"]))
        yield Subject(source=source, kind="pull", number=int(found[1]), rerun=rerun)


_READERS: dict[str, Callable[[Source, Payload], Iterator[Subject]]] = {
    "pull_request": _pull_request,
    "issue_comment": _issue_comment,
    "push": _push,
    "merge_group": _merge_group,
    "workflow_run": _workflow_run,
    "check_run": _check_run,
}
