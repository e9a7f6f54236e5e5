"""Whether the runners that policy names exist, and whether a fork's own workflow could reach them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from github.Repository import Repository as HostedRepository

from pawlbot.admin.api import actions_setting, plain_listing
from pawlbot.config.model import Config
from pawlbot.definitions.configs import Configs
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.results.doctor import Diagnosis
from pawlbot.results.runs import RUN_WORKFLOW

_HOSTED_PREFIXES = ("ubuntu-", "windows-", "macos-")
_SINGLE_USE = "Single-use runners are listed only while they work."


class Runner(NamedTuple):
    name: str
    online: bool
    labels: frozenset[str]
    workflows: Sequence[str] | None  # the only ones that its group admits


def find_runners(repository: HostedRepository) -> list[Runner]:
    """The repository's own runners, and those of the organization's groups that it may use."""
    found = [_runner(runner.raw_data, None) for runner in repository.get_self_hosted_runners()]
    if repository.owner.type != "Organization":
        return found
    groups = f"/orgs/{repository.owner.login}/actions/runner-groups"
    for group in plain_listing(repository, groups, "runner_groups", visible_to_repository=repository.name):
        if repository.private or group["allows_public_repositories"]:
            workflows = group.get("selected_workflows", []) if group.get("restricted_to_workflows") else None
            members = plain_listing(repository, f"{groups}/{group['id']}/runners", "runners")
            found += [_runner(runner, workflows) for runner in members]
    return found


def _runner(runner: dict[str, Any], workflows: Sequence[str] | None) -> Runner:
    labels = frozenset(label["name"].lower() for label in runner["labels"])
    return Runner(runner["name"], runner["status"] == "online", labels, workflows)


def check_runners(repository: HostedRepository, runners: Sequence[Runner], config: Config) -> Iterator[Diagnosis]:
    wanted = _self_hosted_labels(config)
    if not wanted:
        yield Diagnosis(topic="runners", status="ok", finding="Nothing that is configured needs a self-hosted runner.")
    for place, labels in wanted:
        yield _check_matching(_having(labels, runners), place, ", ".join(labels), _run_workflow(repository))


def _self_hosted_labels(config: Config) -> list[tuple[str, Sequence[str]]]:
    """Each set of labels once a kind, with the kind or the first of its names that asks for it."""
    wanted: dict[tuple[str, tuple[str, ...]], str] = {}
    for verb, kind in RUN_KINDS.items():
        for name in kind.names(Configs.of(config)):
            own = kind.runners(config, name)
            for labels in own or [tuple(config.bot.run_policy(verb).runner)]:
                wanted.setdefault((verb, labels), f"{verb}.{name}" if own else verb)
    return [(place, labels) for (_, labels), place in wanted.items() if not labels[0].startswith(_HOSTED_PREFIXES)]


def _having(labels: Sequence[str], runners: Sequence[Runner]) -> list[Runner]:
    return [runner for runner in runners if runner.labels >= set(map(str.lower, labels))]


def _check_matching(matching: Sequence[Runner], place: str, labels: str, workflow: str) -> Diagnosis:
    key = f"`runner` under `[bot.{place}]`" if place in RUN_KINDS else f"`runners` under `[{place}]`"
    admitting = [runner for runner in matching if runner.workflows is None or workflow in runner.workflows]
    if online := [runner.name for runner in admitting if runner.online]:
        return Diagnosis(topic="runners", status="ok", finding=f"`{place}` can run on `{online[0]}`.")
    if admitting:
        finding, fix = f"Every runner for `{place}` is offline.", f"Start `{admitting[0].name}`."
    elif matching:
        finding, fix = f"The runners for `{place}` refuse Pawl's workflow.", f"Allow `{workflow}` in their group."
    else:
        finding = f"No listed runner has the labels `{labels}`. {_SINGLE_USE}"
        fix = f"If there is none, add one under Settings > Actions > Runners, or change {key}."
    return Diagnosis(topic="runners", status="fault" if matching else "unchecked", finding=finding, fix=fix)


def check_forks(repository: HostedRepository, runners: Sequence[Runner], config: Config) -> Iterator[Diagnosis]:
    """Whether a fork's own workflow can reach a runner. Only a required approval or a restricted group stops it."""
    exposed = [runner.name for runner in runners if runner.workflows is None]
    unlisted = any(not _having(labels, runners) for _, labels in _self_hosted_labels(config))
    fix = (
        "Require approval for all external contributors under Settings > Actions > General. On an Enterprise plan, "
        f"you can instead put the runners in a group that allows only `{_run_workflow(repository)}`."
    )
    if runners and not exposed and not unlisted:
        yield Diagnosis(topic="forks", status="ok", finding="No listed runner is open to a fork's workflows.")
    elif _forks_need_approval(repository):
        yield Diagnosis(topic="forks", status="ok", finding="No fork's workflow runs without a maintainer's approval.")
    elif exposed:
        finding = f"A fork's own workflow can run on `{'`, `'.join(exposed[:5])}` with no one's approval."
        yield Diagnosis(topic="forks", status="fault", finding=finding, fix=fix)
    else:
        finding = f"Could not tell whether a fork's own workflow can reach a runner. {_SINGLE_USE}"
        # Where Pawl needs no such runner, there is most likely none.
        yield Diagnosis(topic="forks", status="unchecked" if unlisted else "advice", finding=finding, fix=fix)


def _forks_need_approval(repository: HostedRepository) -> bool:
    if repository.private:
        forks = actions_setting(repository, "/fork-pr-workflows-private-repos")
        return bool(
            forks["require_approval_for_fork_pr_workflows"] or not forks["run_workflows_from_fork_pull_requests"]
        )
    forks = actions_setting(repository, "/fork-pr-contributor-approval")
    return bool(forks["approval_policy"] == "all_external_contributors")


def _run_workflow(repository: HostedRepository) -> str:
    return f"{repository.full_name}/.github/workflows/{RUN_WORKFLOW}@refs/heads/{repository.default_branch}"
