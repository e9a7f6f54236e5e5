"""Whether the workflows can really get Pawl's Actions, and the Actions that those use."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from github.Repository import Repository as HostedRepository

from pawlbot.admin.api import ACTIONS_PAGE, actions_setting, hosted_repository, unless_missing
from pawlbot.admin.installed import UsedAction, read_file, used_actions

_REMOTE_ACTION = re.compile(r"""^[ -]*uses: *["']?([\w-]+/[\w./-]+@[\w./-]+)""", re.MULTILINE)


class Obstacle(NamedTuple):
    finding: str
    fix: str


def obstacles(repository: HostedRepository, workflows: Mapping[str, str]) -> Iterator[Obstacle]:
    source_named = cache(lambda name: unless_missing(hosted_repository, name))
    texts = list(workflows.values())
    for action in used_actions(repository, workflows):
        source, name = source_named(action.repository), action.repository
        if source is None:
            yield Obstacle(
                f"`{name}` does not exist, or this token cannot see it.", "Name the repository that holds Pawl."
            )
        elif (text := read_file(source, f"{action.folder}/action.yml", action.ref)) is None:
            yield Obstacle(
                f"`{name}` does not hold Pawl at `{action.ref}`.", "Push that commit there, or name another."
            )
        else:
            texts.append(text)
            if source.private and source.id != repository.id:
                yield from _if_not_shared(source, repository, action)
    yield from _if_not_allowed(repository, {name for text in texts for name in _REMOTE_ACTION.findall(text)})


def _if_not_shared(source: HostedRepository, repository: HostedRepository, action: UsedAction) -> Iterator[Obstacle]:
    name = source.full_name
    if not repository.private:
        yield Obstacle(f"A public repository cannot use the private `{name}`.", "Use a public copy of Pawl.")
    elif action.checked_out:
        yield Obstacle(
            f"A job's token cannot check out the private `{name}`.",
            f"Delete Pawl's workflows, and run `pawl init --source {name}@{action.ref}`.",
        )
    elif (level := actions_setting(source, "/access")["access_level"]) == "none":
        yield Obstacle(f"`{name}` does not share its Actions.", f"Allow that under its {ACTIONS_PAGE} > Access.")
    elif level != "enterprise" and source.owner.login != repository.owner.login:
        yield Obstacle(f"`{name}` shares its Actions only with its owner's repositories.", "Use your own copy of Pawl.")


def _if_not_allowed(repository: HostedRepository, actions: Iterable[str]) -> Iterator[Obstacle]:
    allowed = actions_setting(repository).get("allowed_actions")
    if allowed == "local_only":
        yield Obstacle(
            "Only the owner's own actions may run.", f"Allow GitHub's actions and Pawl's under {ACTIONS_PAGE}."
        )
    elif allowed == "selected":
        policy = actions_setting(repository, "/selected-actions")
        if refused := [action for action in sorted(actions) if not _allows(policy, action, repository.owner.login)]:
            patterns = dict.fromkeys(f"`{action.partition('@')[0]}@*`" for action in refused)
            yield Obstacle(
                "The list of allowed actions excludes some that Pawl needs.",
                f"Allow {', '.join(patterns)} under {ACTIONS_PAGE}.",
            )


def _allows(policy: Mapping[str, Any], action: str, owner: str) -> bool:
    patterns = policy.get("patterns_allowed") or ()
    matching = [pattern for pattern in patterns if fnmatchcase(action.lower(), pattern.lower().removeprefix("!"))]
    if any(pattern.startswith("!") for pattern in matching):
        return False
    trusted = (owner.lower(), "actions") if policy.get("github_owned_allowed") else (owner.lower(),)
    return bool(matching) or action.lower().partition("/")[0] in trusted
