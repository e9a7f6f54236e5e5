"""Debt that a trusted branch already carries, which a backport or a release merge only passes along."""

from collections.abc import Sequence

from pawlbot.gate.baseline.file import BASELINE_FILE
from pawlbot.git.comparison import Comparison
from pawlbot.judge.history import changed_paths, commit_with, is_ancestor
from pawlbot.results.gate import GateFinding


def merged_parts(comparison: Comparison, trusted_tips: Sequence[str]) -> list[str]:
    """Commits of trusted branches that the change brings along, and that its base lacks."""
    repository = comparison.repository
    shared = {repository.find_merge_base(tip, comparison.head) for tip in trusted_tips}
    return sorted(commit for commit in shared if commit and not is_ancestor(repository, commit, comparison.base_tip))


def merged_versions(comparison: Comparison, trusted_tips: Sequence[str], default_tip: str) -> list[str]:
    """Commits that are the base plus work that was merged elsewhere."""
    return [*merged_parts(comparison, trusted_tips), *_faithful_backport(comparison, default_tip)]


def merged_policy(
    comparison: Comparison, findings: Sequence[GateFinding], trusted_tips: Sequence[str], default_tip: str
) -> dict[str, str]:
    """For the key of each finding about policy, the trusted commit that the change may have it from.

    A baseline file's entries go with the debt. Configuration goes only from the default branch: what was loosened
    for one release must not reach another branch unasked.
    """
    of_baseline, of_config = (_newest_part(comparison, tips) for tips in (trusted_tips, [default_tip]))
    return {
        found.key: source
        for found in findings
        if found.metric == "policy" and (source := of_baseline if found.path == BASELINE_FILE else of_config)
    }


def _newest_part(comparison: Comparison, tips: Sequence[str]) -> str:
    parts = merged_parts(comparison, tips)
    return comparison.repository.git("rev-list", "-1", "--date-order", *parts).strip().decode() if parts else ""


def _faithful_backport(comparison: Comparison, default_tip: str) -> list[str]:
    """The base, with the default branch's version of each changed file that it has changed too."""
    repository = comparison.repository
    fork_point = repository.find_merge_base(default_tip, comparison.base_tip)
    if fork_point in (default_tip, ""):
        return []
    paths = comparison.paths & changed_paths(repository, fork_point, default_tip)
    files = {path: repository.tree(default_tip).get(path) for path in paths}
    return [commit_with(repository, comparison.base, files, "A backport")] if files else []
