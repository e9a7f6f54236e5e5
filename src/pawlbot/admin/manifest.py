"""What Pawl's GitHub App asks for."""

from typing import Any

APP_EVENTS = ("check_run", "issue_comment", "merge_group", "pull_request", "push", "workflow_run")


def app_permissions(*, baseline_pull_request: bool) -> dict[str, str]:
    """The least that the bot can work with. Only the baseline's pull request needs to write contents."""
    return {
        "actions": "write",
        "checks": "write",
        "contents": "write" if baseline_pull_request else "read",
        "issues": "read",
        "merge_queues": "read",
        "metadata": "read",
        "pull_requests": "write",
    }


def app_manifest(name: str, homepage: str, webhook_url: str, permissions: dict[str, str]) -> dict[str, Any]:
    return {
        "name": name,
        "url": homepage,
        "hook_attributes": {"url": webhook_url},
        "public": False,
        "default_permissions": permissions,
        "default_events": list(APP_EVENTS),
    }
