"""Giving an installation the key that signs the bot's records, without losing a record that it has."""

import os
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from pathlib import Path

from github.Repository import Repository as HostedRepository
from github.WorkflowRun import WorkflowRun

from pawlbot.admin.installed import action_texts, has_secret
from pawlbot.github.record_key import RECORD_KEY, dated_key

_KEPT = f"{RECORD_KEY} is already set."
_UNFINISHED = ("queued", "pending", "in_progress")
_SUPPORT = "`pawl setup` creates it"  # in the description of the Action's input, since dated keys are understood
_WAIT_SECONDS, _POLL_SECONDS = 120, 3


def give_server_key(settings_file: Path) -> str:
    """Add the key to a server's settings, and say what was done.

    Without one, the webhook secret has signed its records. So the key is a copy, which stays when that changes.
    """
    text = settings_file.read_text("utf-8-sig") if settings_file.exists() else ""
    if os.environ.get(RECORD_KEY, "").strip() or _setting(text, RECORD_KEY):
        return _KEPT
    if not (secret := _setting(text, "PAWL_WEBHOOK_SECRET")):
        return f"If the server has no {RECORD_KEY}, set it to the webhook secret: {settings_file} does not hold that."
    with settings_file.open("a", encoding="utf-8") as file:
        file.write(f"\n{RECORD_KEY}={secret}\n")
    return f"Added {RECORD_KEY} to {settings_file}. The bot's records now outlive a new webhook secret."


def _setting(text: str, name: str) -> str:
    """The last value given, as it is written, or "" for an empty one."""
    *_, value = ("", *re.findall(rf"^[ \t]*(?:export +)?{name}=(.*)", text, re.MULTILINE))
    return str(value) if value.strip("'\" \t") else ""


def give_workflows_key(repository: HostedRepository, workflows: Mapping[str, str]) -> str:
    """Create the repository's secret, and say what was done.

    No run may be under way: it got its secrets when it was queued, and with no key it would discard signed records.
    """
    if has_secret(repository, RECORD_KEY):
        return _KEPT
    later = f"Did not create {RECORD_KEY}"
    if workflows and repository.get_pulls(state="all").get_page(0) and not _understands_key(repository, workflows):
        return f"{later}: the workflows' Pawl is older, or out of reach. Upgrade it, and run this again."
    deadline = time.monotonic() + _WAIT_SECONDS
    while runs := _unfinished_runs(repository, workflows):
        if any(run.event == "workflow_dispatch" for run in runs) or time.monotonic() > deadline:
            return f"{later}: Pawl's workflows are running. Run this again once they have ended."
        time.sleep(_POLL_SECONDS)
    headers, _ = repository.requester.requestJsonAndCheck("GET", repository.url)
    repository.create_secret(RECORD_KEY, dated_key(parsedate_to_datetime(headers["date"]).timestamp()))
    for run in _unfinished_runs(repository, workflows):  # queued just now; the next sweep does its work
        run.cancel()
    return f"Created the secret {RECORD_KEY}, which signs the bot's records."


def _understands_key(repository: HostedRepository, workflows: Mapping[str, str]) -> bool:
    """An earlier Pawl would take it for a plain key, and discard every unsigned record."""
    texts = action_texts(repository, workflows, "bot/reconcile")
    return bool(texts) and all(_SUPPORT in (text or "") for text in texts)


def _unfinished_runs(repository: HostedRepository, workflows: Mapping[str, str]) -> list[WorkflowRun]:
    signing = {path for path, text in workflows.items() if RECORD_KEY in text}
    runs = (run for status in _UNFINISHED for run in repository.get_workflow_runs(status=status))
    return [run for run in runs if run.path in signing] if signing else []
