"""`pawl doctor`: every check of an installation, each able to fail without stopping the others."""

from collections.abc import Callable, Iterator
from functools import cache

from github.Repository import Repository as HostedRepository

from pawlbot.admin.api import TOKEN_FIX, hosted_repository, repository_name, translated_errors
from pawlbot.admin.doctor.permissions import check_permissions
from pawlbot.admin.doctor.runners import check_forks, check_runners, find_runners
from pawlbot.admin.doctor.workflows import check_workflows
from pawlbot.admin.installed import installed_workflows
from pawlbot.admin.setup import missing_labels
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.config.loading import load_config
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.gate.baseline.file import parse_baseline
from pawlbot.git.comparison import compare
from pawlbot.git.repository import Repository
from pawlbot.github.errors import RefusedError
from pawlbot.results.common import Verdict
from pawlbot.results.doctor import Diagnosis, DoctorResult, Topic


def run_doctor(clone: Repository, name: str | None = None) -> DoctorResult:
    """Check the clone's files, and the GitHub repository called `name`, which by default is its origin."""
    config, checks = _check_files(clone)
    try:
        checks += _check_github(name or repository_name(clone), config)
    except PawlError as error:
        topics: tuple[Topic, ...] = ("workflows", "permissions", "labels", "runners", "forks")
        checks.append(_unchecked(topics[0], error))
        checks += [Diagnosis(topic=topic, status="unchecked", finding="For the same reason.") for topic in topics[1:]]
    statuses = {check.status for check in checks}
    verdict: Verdict = "fail" if "fault" in statuses else "error" if "unchecked" in statuses else "pass"
    return DoctorResult(verdict=verdict, checks=tuple(checks))


def _check_files(clone: Repository) -> tuple[Config, list[Diagnosis]]:
    commit = compare(clone, "HEAD").head
    config, faults = Config(), []
    try:
        config = load_config(clone, commit)
    except PawlError as error:
        faults.append((str(error), "Correct the file."))
    try:
        if (baseline := clone.read_file(commit, BASELINE_FILE)) is None:
            faults.append((f"There is no `{BASELINE_FILE}`.", "Run `pawl baseline update`, and commit it."))
        else:
            parse_baseline(baseline)
    except PawlError as error:
        faults.append((str(error), ""))
    checks = [Diagnosis(topic="configuration", status="fault", finding=finding, fix=fix) for finding, fix in faults]
    return config, checks or [
        Diagnosis(topic="configuration", status="ok", finding="The settings and the baseline load.")
    ]


def _check_github(name: str, config: Config) -> list[Diagnosis]:
    with translated_errors():
        repository = hosted_repository(name)
    workflows = cache(lambda: installed_workflows(repository))
    runners = cache(lambda: find_runners(repository))
    inspections: dict[Topic, Callable[[], Iterator[Diagnosis]]] = {
        "workflows": lambda: check_workflows(repository, workflows(), config.bot),
        "permissions": lambda: check_permissions(repository, workflows(), config.bot),
        "labels": lambda: _check_labels(repository),
        "runners": lambda: check_runners(repository, runners(), config),
        "forks": lambda: check_forks(repository, runners(), config),
    }
    checks: list[Diagnosis] = []
    for topic, inspect in inspections.items():
        try:
            with translated_errors():
                checks.extend(inspect())  # keeps what was found before an error
        except PawlError as error:
            checks.append(_unchecked(topic, error))
    return checks


def _check_labels(repository: HostedRepository) -> Iterator[Diagnosis]:
    if missing := missing_labels(repository):
        yield Diagnosis(
            topic="labels", status="fault", finding=f"Missing: `{'`, `'.join(missing)}`.", fix="Run `pawl setup`."
        )
    else:
        yield Diagnosis(topic="labels", status="ok", finding="All of them exist.")


def _unchecked(topic: Topic, error: PawlError) -> Diagnosis:
    fix = ""
    if isinstance(error, RefusedError):
        scope = " An organization's runners need its `admin:org` scope." if topic in ("runners", "forks") else ""
        fix = TOKEN_FIX + scope
    return Diagnosis(topic=topic, status="unchecked", finding=str(error), fix=fix)
