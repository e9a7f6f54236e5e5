"""Whether the default branch has the workflows that its mode needs, switched on, current and able to find Pawl."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from github.Repository import Repository as HostedRepository

from pawlbot.admin.doctor.reach import obstacles
from pawlbot.admin.installed import VARIABLES, action_texts, mode_of, variable
from pawlbot.admin.workflows import Mode, workflow_files
from pawlbot.config.bot import BotConfig
from pawlbot.results.doctor import Diagnosis

_GRANT = re.compile(r"^ +([a-z-]+): *(read|write)\b", re.MULTILINE)
_CHECKS_MARKS = "against its marks"  # in the description of the Action
# For each file, what shows that an earlier Pawl wrote it, and what that costs.
_OUTDATED = {
    "pawl-gate.yml": (
        r"(?m)^concurrency:",
        "can leave a commit with no check, as its `concurrency` cancels waiting runs",
    ),
    "pawl-wake.yml": (r"(?s)\A(?!.*pull_request_review)", "leaves a command in a review to the next sweep"),
    "pawl-bot.yml": (r"(?s)\A(?!.*@pawl)", "leaves a command that starts with `@pawl` to the next sweep"),
}
_OUTDATED_FOR_HISTORY = {
    "pawl-bot.yml": (r"(?s)\A(?!.*issue\.body)", "leaves a command on a regression's issue to the next sweep"),
}


def check_workflows(repository: HostedRepository, workflows: Mapping[str, str], bot: BotConfig) -> Iterator[Diagnosis]:
    mode = mode_of(workflows)
    if mode is None:
        yield _fault("The default branch has none of Pawl's workflows.", "Run `pawl init`, and merge what it writes.")
        return
    sound = True
    for fault in _faults(repository, mode, workflows):
        sound = False
        yield fault
    if bot.history.every and not _can_check_marks(repository, workflows):
        sound = False
        yield _fault("The Pawl that `pawl-run.yml` uses is too old for `bot.history`.", "Point it at a newer commit.")
    if sound:
        finding = f"The workflows of `{mode}` mode are active, and can get Pawl."
        yield Diagnosis(topic="workflows", status="ok", finding=finding)
    for file, (sign, cost) in (_OUTDATED | (_OUTDATED_FOR_HISTORY if bot.history.every else {})).items():
        if (text := workflows.get(f".github/workflows/{file}")) and re.search(sign, text):
            fix = "Delete it, and run `pawl init` to write today's."
            yield Diagnosis(topic="workflows", status="advice", finding=f"`{file}` {cost}.", fix=fix)


def _can_check_marks(repository: HostedRepository, workflows: Mapping[str, str]) -> bool:
    return all(_CHECKS_MARKS in text for text in action_texts(repository, workflows, "bot/run") if text)


def _faults(repository: HostedRepository, mode: Mode, workflows: Mapping[str, str]) -> Iterator[Diagnosis]:
    yield from filter(None, (_check_file(repository, mode, path, workflows) for path in workflow_files(mode)))
    if any("vars.PAWL_REPOSITORY" in text for text in workflows.values()):
        yield from _check_variables(repository)
    yield from (_fault(*obstacle) for obstacle in dict.fromkeys(obstacles(repository, workflows)))


def _check_file(repository: HostedRepository, mode: Mode, path: str, workflows: Mapping[str, str]) -> Diagnosis | None:
    file = PurePosixPath(path).name
    if path not in workflows:
        return _fault(
            f"The default branch lacks `{path}`.", f"Run `pawl init --mode {mode}`, and merge what it writes."
        )
    if (state := repository.get_workflow(file).state) != "active":
        return _fault(f"`{file}` is {state.replace('_', ' ')}.", f"Run `gh workflow enable {file}`.")
    return None


def _check_variables(repository: HostedRepository) -> Iterator[Diagnosis]:
    for name, (pattern, meaning) in VARIABLES.items():
        value = variable(repository, name)
        if not re.fullmatch(pattern, value):
            problem = f"is `{value}`" if value else "is not set"
            yield _fault(f"The variable `{name}` {problem}.", f"Run `gh variable set {name}`, with {meaning}.")


def missing_grants(mode: Mode, workflows: Mapping[str, str], *, history: bool) -> Iterator[tuple[str, str]]:
    """Each workflow and permission that `pawl init` grants and the installed file does not."""
    for path, original in workflow_files(mode).items():
        granted = set(_GRANT.findall(workflows.get(path, original)))
        needed = original if history else original.replace("issues: write", "issues: read")
        for scope, level in sorted(set(_GRANT.findall(needed))):
            if not granted & {(scope, level), (scope, "write")}:
                yield path, f"{scope}: {level}"


def _fault(finding: str, fix: str) -> Diagnosis:
    return Diagnosis(topic="workflows", status="fault", finding=finding, fix=fix)
