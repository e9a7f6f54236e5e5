"""Values in GitHub's events and answers, which the bot and the Action must read alike."""

from datetime import UTC, datetime
from typing import Any


def seconds(text: str) -> float:
    """One of GitHub's timestamps, as seconds since the epoch."""
    return datetime.fromisoformat(text).timestamp()


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def login_of(user: dict[str, Any] | None) -> str:
    return user["login"] if user else "ghost"


def description_of(pull: dict[str, Any]) -> str:
    """A pull request's title and body, as the review reads them."""
    return f"{pull['title']}\n\n{pull['body'] or ''}"


def grants_write(access: dict[str, Any]) -> bool:
    """For GitHub's answer about a collaborator's permission."""
    return access["permission"] in ("admin", "write")
