"""Whether Actions, the workflows' tokens and the App may do what Pawl needs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from github import Auth, GithubIntegration
from github.Installation import Installation
from github.Repository import Repository as HostedRepository
from jwt import PyJWTError

from pawlbot.admin.api import ACTIONS_PAGE, actions_setting, admin_client, translated_errors, unless_missing
from pawlbot.admin.doctor.workflows import missing_grants
from pawlbot.admin.installed import has_secret, mode_of
from pawlbot.admin.manifest import APP_EVENTS, REVIEW_EVENTS, app_permissions
from pawlbot.config.bot import BotConfig
from pawlbot.errors import PawlError
from pawlbot.github.errors import APP_CREDENTIALS_FIX, RefusedError
from pawlbot.github.record_key import RECORD_KEY
from pawlbot.results.doctor import Diagnosis


def check_permissions(
    repository: HostedRepository, workflows: Mapping[str, str], bot: BotConfig
) -> Iterator[Diagnosis]:
    mode = mode_of(workflows)
    faults = list(_check_actions(repository, opens_pull_requests=mode == "serverless" and bot.baseline_pull_request))
    history = bot.history.every is not None
    faults += [_lacking(*each) for each in (missing_grants(mode, workflows, history=history) if mode else ())]
    if history and not repository.has_issues:
        finding = "Issues are off, so a regression shows only as a failed check on the default branch."
        faults.append(_advice(finding, "Turn them on under Settings → General → Features."))
    yield from faults or [Diagnosis(topic="permissions", status="ok", finding="Actions allows what the workflows do.")]
    if mode == "serverless" and not has_secret(repository, RECORD_KEY):
        yield _advice(f"Without the secret `{RECORD_KEY}`, an edited record is believed.", "Run `pawl setup`.")
    if mode == "server":
        yield from list(_check_app(repository.full_name, bot)) or [
            Diagnosis(topic="permissions", status="ok", finding="The App has the permissions and events that it needs.")
        ]


def _lacking(path: str, grant: str) -> Diagnosis:
    finding, fix = f"`{path}` lacks the permission `{grant}`.", "Add it to the job's `permissions`."
    if grant == "statuses: write":
        return _advice(f"{finding} Pawl posts checks instead, and a required one can wait for ever.", fix)
    return _fault(finding, fix)


def _check_actions(repository: HostedRepository, *, opens_pull_requests: bool) -> Iterator[Diagnosis]:
    if not actions_setting(repository)["enabled"]:
        yield _fault("Actions is off for this repository.", f"Turn it on under {ACTIONS_PAGE}.")
    if opens_pull_requests and not actions_setting(repository, "/workflow")["can_approve_pull_request_reviews"]:
        yield _fault(
            "Actions may not open pull requests, so the bot cannot keep the baseline.",
            f"Allow that under {ACTIONS_PAGE}, or set `baseline-pull-request = false` under `[bot]`.",
        )


def _check_app(name: str, bot: BotConfig) -> Iterator[Diagnosis]:
    try:
        with translated_errors():
            installation = unless_missing(_installation, name)
    except RefusedError as error:
        if error.status != 401:
            raise
        yield _fault(f"GitHub rejects the App's credentials. {error}", APP_CREDENTIALS_FIX)
        return
    if installation is None:
        yield _fault(f"The App is not installed on {name}.", "Install it from its settings page.")
        return
    fix = "Add that in the App's settings, then accept the change for the installation."
    if installation.suspended_at:
        yield _fault("The App's installation is suspended.", "Unsuspend it in the owner's settings.")
    needed = app_permissions(baseline_pull_request=bot.baseline_pull_request, history=bot.history.every is not None)
    for scope, level in needed.items():
        if installation.permissions.get(scope) not in (level, "write"):
            yield _fault(f"The App lacks the permission `{scope}: {level}`.", fix)
    yield from _check_events(installation.events, fix)


def _check_events(subscribed: Sequence[str], fix: str) -> Iterator[Diagnosis]:
    unheard = [event for event in APP_EVENTS if event not in subscribed]
    finding = f"The App does not subscribe to `{'`, `'.join(unheard)}`."
    if set(unheard) - set(REVIEW_EVENTS):
        yield _fault(finding, fix)
    elif unheard:
        yield _advice(f"{finding} A command in a review waits for the next sweep.", fix)


def _installation(name: str) -> Installation:
    app_id, key_file = os.environ.get("PAWL_APP_ID"), os.environ.get("PAWL_PRIVATE_KEY_FILE")
    if not app_id or not key_file:
        raise PawlError("The App's credentials are missing. Set `PAWL_APP_ID` and `PAWL_PRIVATE_KEY_FILE`.")
    try:
        auth = Auth.AppAuth(app_id, Path(key_file).read_text("utf-8-sig"))
        auth.create_jwt()
    except (OSError, ValueError, AssertionError, PyJWTError):
        # Without the variable's value, which may be the key itself.
        raise PawlError("`PAWL_PRIVATE_KEY_FILE` is not the path of a private key. Use the App's .pem file.") from None
    app = GithubIntegration(**admin_client(auth).requester.kwargs)
    return app.get_repo_installation(*name.split("/"))


def _fault(finding: str, fix: str) -> Diagnosis:
    return Diagnosis(topic="permissions", status="fault", finding=finding, fix=fix)


def _advice(finding: str, fix: str) -> Diagnosis:
    return Diagnosis(topic="permissions", status="advice", finding=finding, fix=fix)
