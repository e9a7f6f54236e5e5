"""Debt that a trusted branch already carries, which a backport or a release merge only passes along."""

from collections.abc import Iterable, Sequence

from pawlbot.code.paths import BASELINE_FILE
from pawlbot.git.comparison import Comparison
from pawlbot.git.overlay import with_files
from pawlbot.judge.history import changed_paths, is_ancestor
from pawlbot.judge.trust import TrustedTips
from pawlbot.results.gate import GateFinding


def brought_along(comparison: Comparison, tips: Iterable[str]) -> list[str]:
    """For each of these branches, its newest commit that the head has, unless the base branch has it too."""
    repository = comparison.repository
    shared = {repository.find_merge_base(tip, comparison.head) for tip in set(tips) - {comparison.base_tip}}
    return sorted(commit for commit in shared if commit and not is_ancestor(repository, commit, comparison.base_tip))


def merged_parts(comparison: Comparison, trusted: TrustedTips) -> list[str]:
    """The commits of the change that are already on the default branch or a long-lived one."""
    return brought_along(comparison, (trusted.default, *trusted.long_lived))


def merged_versions(comparison: Comparison, trusted: TrustedTips) -> list[str]:
    """Commits that are the base plus work that was merged elsewhere."""
    return [*merged_parts(comparison, trusted), *_faithful_backport(comparison, trusted.default)]


def merged_policy(comparison: Comparison, findings: Sequence[GateFinding], trusted: TrustedTips) -> dict[str, str]:
    """For the key of each finding about policy, the trusted commit that the change may have it from.

    Baseline entries may come from any trusted branch. Configuration may come only from the default branch, so that
    a limit loosened for one release does not spread to other branches.
    """
    of_baseline = _newest(comparison, merged_parts(comparison, trusted))
    of_config = _newest(comparison, brought_along(comparison, [trusted.default]))
    return {
        found.key: source
        for found in findings
        if found.metric == "policy" and (source := of_baseline if found.path == BASELINE_FILE else of_config)
    }


def _newest(comparison: Comparison, commits: Sequence[str]) -> str:
    return comparison.repository.git("rev-list", "-1", "--date-order", *commits).strip().decode() if commits else ""


def _faithful_backport(comparison: Comparison, default_tip: str) -> list[str]:
    """The base, with the default branch's version of each changed file that it has changed too."""
    repository = comparison.repository
    if default_tip == comparison.base_tip:
        return []
    fork_point = repository.find_merge_base(default_tip, comparison.base_tip)
    if fork_point in (default_tip, ""):
        return []
    paths = comparison.paths & changed_paths(repository, fork_point, default_tip)
    files = {path: repository.tree(default_tip).get(path) for path in paths}
    return [with_files(repository, comparison.base, files)] if files else []
