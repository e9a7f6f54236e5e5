"""Files that cannot be measured. They are refused, blocked or listed, and never passed in silence."""

import sys
from collections.abc import Iterator, Mapping

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE, Facts
from pawlbot.code.revision import Revision
from pawlbot.code.store import MAX_FILE_BYTES
from pawlbot.errors import PawlError
from pawlbot.gate.settings import finding, is_checked
from pawlbot.results.common import Skipped
from pawlbot.results.gate import Debt, GateFinding

METRIC = "unparsable"
_REASONS = {
    "syntax": "has a syntax error",
    "binary": "is a binary file",
    "link": "is a link or a submodule, and Pawl follows neither",
    "too-large": f"is over the limit of {MAX_FILE_BYTES >> 20} MB",
    "too-deep": "is nested deeper than Python's parser allows (200 brackets, 100 blocks)",
}
_OVER_A_LIMIT = ("too-large", "too-deep")


def refuse_newer_syntax(change: Change, revision: Revision, files: Mapping[str, Facts]) -> None:
    broken = [path for path, facts in files.items() if facts.problem == "syntax" and is_checked(change, path)]
    for path, source in revision.sources(broken).items():
        from pawlbot.code.python.ruff_process import python_that_parses

        if needed := python_that_parses(source):
            raise PawlError(
                f"`{path}` uses syntax of Python {needed}, and Pawl is running on 3.{sys.version_info.minor}. "
                f"Install Pawl under Python {needed} or newer, or leave the file out with `gate.exclude`."
            )


def refuse_unmeasurable(change: Change) -> None:
    refuse_newer_syntax(change, change.head, change.facts.head)
    kept = {
        path: facts for path, facts in change.facts.base.items() if change.renames.get(path, path) in change.head.tree
    }
    refuse_newer_syntax(change, change.base, kept)
    for path, facts in _newly_broken(change):
        if facts.problem in _OVER_A_LIMIT:
            raise PawlError(
                f"`{path}` {_REASONS[facts.problem]}. Split it, or leave it out with `gate.exclude` "
                "or by marking it `linguist-generated` on the base branch."
            )


def judge_unparsable(change: Change) -> Iterator[GateFinding]:
    for path, facts in _newly_broken(change):
        if facts.problem in ("syntax", "binary"):
            yield finding(
                METRIC,
                path,
                line=facts.problem_line,
                status="new",
                blocking=True,
                problem=f"Python cannot parse this file: {facts.detail or 'it holds null bytes'}.",
                action="Fix the syntax. Until then nothing else in the file can be measured.",
            )


def unparsable_debt(files: Mapping[str, Facts]) -> Iterator[Debt]:
    """With no base to compare with, only the baseline can say that a file was already broken."""
    for path, facts in files.items():
        if facts.problem in ("syntax", *_OVER_A_LIMIT):
            yield Debt(metric=METRIC, path=path, unit=MODULE, value=1, line=facts.problem_line)


def repaired_paths(change: Change) -> set[str]:
    """Files that parse now and did not at the base, where their debt is therefore unknown."""
    broken = [path for path, facts in change.facts.base.items() if facts.problem == "syntax"]
    return {change.renames.get(path, path) for path in broken} & change.facts.head.keys()


def skipped_files(change: Change, files: Mapping[str, Facts]) -> Iterator[Skipped]:
    for path, facts in files.items():
        if change.kind(path) == "generated" and not is_checked(change, path):
            yield Skipped(name=path, reason="is marked `linguist-generated`")
        elif facts.problem and not change.excluded(path):
            yield Skipped(name=path, reason=_REASONS[facts.problem])


def skipped_submodules(change: Change) -> Iterator[Skipped]:
    for file in change.files:
        if file.head and not file.head.is_file and file.head_path not in change.facts.head:
            yield Skipped(name=file.head_path, reason=_REASONS["link"])


def _newly_broken(change: Change) -> Iterator[tuple[str, Facts]]:
    before = {change.renames.get(path, path): facts for path, facts in change.facts.base.items()}
    for path, facts in change.facts.head.items():
        old = before.get(path)
        if facts.problem and is_checked(change, path) and not (old and old.problem == facts.problem):
            yield path, facts


def is_unmeasured_at_head(change: Change, base_path: str) -> bool:
    """Debt that can no longer be measured has not been paid."""
    facts = change.facts.head.get(change.renames.get(base_path, base_path))
    return bool(facts and facts.problem)
