"""What the default branch's baseline file should say, and what the bot's branch holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.bot.record import digest
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.config.loading import load_config
from pawlbot.gate.baseline.file import FORMAT, Baseline, format_baseline, format_of, parse_baseline
from pawlbot.gate.baseline.survey import SPREAD_OVER_FILES, survey
from pawlbot.gate.settings import badness
from pawlbot.judge.history import changed_paths
from pawlbot.results.gate import GateFinding


@dataclass(frozen=True, kw_only=True)
class Proposal:
    wanted: bool  # whether the policy wants a pull request for it
    text: str | None  # none when the file is right as it is
    before: Baseline
    after: Baseline
    unrecorded: list[GateFinding]


def has_baseline(mirror: Path, commit: str) -> bool:
    with open_mirror(mirror) as repository:
        return bool(repository.git("ls-tree", commit, BASELINE_FILE))


def propose(mirror: Path, tip: str, accepted: Mapping[str, list[int]]) -> Proposal:
    """Tighten the file, and record the growth that merged pull requests were allowed, up to the value allowed."""
    with open_mirror(mirror) as repository:
        config = load_config(repository, tip)
        content = repository.read_file(tip, BASELINE_FILE) or b""
        before = parse_baseline(content)
        tree = survey(repository, tip, config)
        tightened = tree.tighten(before)
        allowed = [
            (finding.metric, finding.path, finding.entry)
            for finding in tree.unrecorded(tightened)
            if any(_no_worse(finding, amount) for amount in accepted.get(debt_key(finding), ()))
        ]
        after = tree.record(tightened, allowed)
        return Proposal(
            wanted=config.bot.baseline_pull_request,
            text=format_baseline(after) if after != before or format_of(content) < FORMAT else None,
            before=before,
            after=after,
            unrecorded=tree.unrecorded(after),
        )


def debt_key(finding: GateFinding) -> str:
    """Where a copy or a cycle starts depends on what it is compared with, so only its file counts."""
    return digest(finding.metric, finding.path, "" if finding.metric in SPREAD_OVER_FILES else finding.entry)[:10]


def _no_worse(finding: GateFinding, allowed: int) -> bool:
    """Only a metric with a limit has the same value in a pull request's report as in the baseline."""
    if finding.limit is None or finding.head is None or finding.metric in SPREAD_OVER_FILES:
        return True
    return badness(finding.metric, finding.head) <= badness(finding.metric, allowed)


class BranchContent(NamedTuple):
    """What a commit of the bot's branch holds."""

    other_work: bool
    proposal: bool  # exactly the present one
    signed_off: bool


def read_branch(mirror: Path, tip: str, text: str, commit: str) -> BranchContent:
    with open_mirror(mirror) as repository:
        fork_point = repository.merge_base(tip, commit)
        same_text = repository.read_file(commit, BASELINE_FILE) == text.encode()
        return BranchContent(
            other_work=bool(changed_paths(repository, fork_point, commit) - {BASELINE_FILE}),
            proposal=same_text and BASELINE_FILE not in changed_paths(repository, fork_point, tip),
            signed_off=b"\nSigned-off-by: " in repository.git("log", "--format=%B", f"{fork_point}..{commit}"),
        )
