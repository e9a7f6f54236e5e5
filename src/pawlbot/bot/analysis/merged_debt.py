"""Debt that a trusted branch already carries, which a backport or a release merge only passes along."""

from collections.abc import Iterator, Sequence

from pawlbot.bot.analysis.history import commit_with, common_ancestor, is_ancestor
from pawlbot.git.comparison import Comparison
from pawlbot.results.gate import Finding


def merged_parts(comparison: Comparison, trusted_tips: Sequence[str]) -> list[str]:
    """Commits of trusted branches that the change brings along, and that its base lacks."""
    repository = comparison.repository
    shared = {common_ancestor(repository, tip, comparison.head) for tip in trusted_tips}
    return sorted(commit for commit in shared if commit and not is_ancestor(repository, commit, comparison.base_tip))


def as_on_trusted_branch(comparison: Comparison, tip: str) -> str:
    """The base with the changed files as that branch has them, which is what a faithful backport comes to."""
    tree = comparison.repository.tree(tip)
    paths = {path for file in comparison.files for path in (file.base_path, file.head_path)}
    return commit_with(comparison.repository, comparison.base, {path: tree.get(path) for path in paths}, "Trial")


def merged_versions(comparison: Comparison, trusted_tips: Sequence[str], default_tip: str) -> Iterator[str]:
    """Commits whose findings against the base are debt that was merged before."""
    yield from merged_parts(comparison, trusted_tips)
    if not is_ancestor(comparison.repository, default_tip, comparison.base_tip):
        yield as_on_trusted_branch(comparison, default_tip)


def no_worse(finding: Finding, amount: int | None) -> bool:
    if finding.head is None or amount is None:
        return finding.head == amount
    return finding.head >= amount if finding.metric == "maintainability-index" else finding.head <= amount
