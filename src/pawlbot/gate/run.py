"""The gate: what a change did to the code's metrics, and whether that fails it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.config.gate import limits_by_metric
from pawlbot.gate.rules import duplicates, policy
from pawlbot.gate.rules import unparsable as unmeasured
from pawlbot.gate.rules.limits import LimitJudge
from pawlbot.gate.rules.python import cycles, dead_code
from pawlbot.gate.settings import is_checked, level_of, ruff_selectors
from pawlbot.results.common import Skipped, verdict_of
from pawlbot.results.gate import Debt, GateFinding, GateResult
from pawlbot.results.labels import BASELINE_RAISE


@without_cycle_collection()
def run_gate(
    change: Change,
    labels: Collection[str] = (),
    waived_at: str | None = None,
    *,
    waived_keys: Mapping[str, str] | None = None,
    accepted_at: Sequence[str] = (),
) -> GateResult:
    """Judge a change.

    The `baseline-raise` label waives every failure, or only those that were there at the ref `waived_at`.
    `waived_keys` waives single findings, each as it stood at its ref. Debt that is no worse than at one of the refs
    `accepted_at`, such as the tip of another trusted branch, does not block.
    """
    waivers = _Waivers(BASELINE_RAISE in labels, waived_at, waived_keys or {})
    loosened = waivers.apply(change, _at_their_levels(change, policy.judge_policy(change)), policy_only=True)
    config_error = change.config_error
    if verdict_of(loosened) == "waived":
        change = change.under(policy.head_config(change))
    unmeasured.refuse_unmeasurable(change)
    findings, debt = _judge_code(change)
    findings, reverts = _excuse_old_debt(change, findings, accepted_at)
    findings = sorted([*loosened, *waivers.apply(change, findings)], key=_importance)
    listed = {(found.metric, found.path, found.entry) for found in findings}
    return GateResult(
        verdict=verdict_of(findings),
        commits=change.comparison.commits,
        findings=findings,
        outside=[item for item in debt if (item.metric, item.path, item.unit) not in listed],
        skipped=_skipped(change, config_error),
        files=sum(not facts.problem and is_checked(change, path) for path, facts in change.facts.head.items()),
        checked=_checked(change),
        reverts=reverts,
    )


def _judge_code(change: Change) -> tuple[list[GateFinding], list[Debt]]:
    """What the change did, and all the debt that was seen on the way."""
    limits = LimitJudge(change)
    findings, debt = [*unmeasured.judge_unparsable(change), *limits.findings()], list(limits.debt())
    if level_of(change.config, dead_code.METRIC) != "off":
        dead = dead_code.DeadCodeJudge(change)
        findings += dead.findings()
        debt += dead.debt()
    if level_of(change.config, duplicates.METRIC) != "off":
        findings += duplicates.judge_duplicates(change)
    if level_of(change.config, cycles.METRIC) != "off":
        findings += cycles.judge_cycles(change)
    if ruff_selectors(change.config):
        from pawlbot.gate.rules.python.lint import LintJudge

        lint = LintJudge(change)
        findings += lint.findings()
        debt += lint.debt()
    return _at_their_levels(change, findings), debt


def _excuse_old_debt(
    change: Change, findings: list[GateFinding], accepted_at: Sequence[str]
) -> tuple[list[GateFinding], str | None]:
    """Debt that the change only brings back or into sight is listed, and does not block. Also gives what it reverts."""
    repaired = unmeasured.repaired_paths(change)
    findings = _excuse(findings, [found for found in findings if found.path in repaired])
    reverts = change.reverts if verdict_of(findings) == "fail" else None
    if reverts:
        findings = _excuse(findings, [found for found in findings if found.metric != unmeasured.METRIC])
    for ref in accepted_at:
        findings = _excuse(findings, _already_there(change, findings, ref))
    return findings, reverts


def _at_their_levels(change: Change, findings: Iterable[GateFinding]) -> list[GateFinding]:
    levelled = ((found, level_of(change.config, found.metric)) for found in findings)
    return [
        found if level == "block" else replace(found, blocking=False) for found, level in levelled if level != "off"
    ]


def _excuse(findings: list[GateFinding], excused: Iterable[GateFinding]) -> list[GateFinding]:
    keys = {found.key for found in excused}
    return [replace(found, blocking=False) if found.key in keys else found for found in findings]


def _already_there(
    change: Change, findings: list[GateFinding], ref: str, *, policy_only: bool = False
) -> list[GateFinding]:
    """The blocking findings that would not block a change from `ref` to the head, so that moves are followed."""
    blocking = [found for found in findings if found.blocking]
    if not blocking:
        return []
    since = change.between(change.repository.resolve(ref), change.comparison.head)
    later = policy.judge_policy(since) if policy_only else _judge_code(since)[0]
    arisen = {_subject(found) for found in later if found.blocking}
    return [found for found in blocking if _subject(found) not in arisen]


def _subject(found: GateFinding) -> object:
    # Where a copy starts, and so its key, depends on what it is compared with.
    return found.path if found.metric == duplicates.METRIC else found.key


class _Waivers:
    def __init__(self, labelled: bool, labelled_at: str | None, by_key: Mapping[str, str]) -> None:
        self.labelled = labelled
        self.labelled_at = labelled_at
        self.by_key = by_key

    def apply(self, change: Change, findings: list[GateFinding], *, policy_only: bool = False) -> list[GateFinding]:
        waived = []
        if self.labelled:
            at = self.labelled_at
            waived += findings if at is None else _already_there(change, findings, at, policy_only=policy_only)
        for ref in set(self.by_key.values()):
            named = [found for found in findings if self.by_key.get(found.key) == ref]
            waived += _already_there(change, named, ref, policy_only=policy_only)
        keys = {found.key for found in waived}
        return [found.waive() if found.key in keys else found for found in findings]


def _importance(found: GateFinding) -> tuple[bool, bool, str, int, str]:
    return not found.blocking, not found.waived, found.path, found.line or 0, found.metric


def _skipped(change: Change, config_error: str | None) -> list[Skipped]:
    skipped = [
        *change.comparison.skipped,
        *unmeasured.skipped_files(change, change.facts.head),
        *unmeasured.skipped_submodules(change),
    ]
    listed = {item.name for item in skipped}
    reason = "did not parse at the base, so its debt is listed and not judged"
    skipped += [
        Skipped(name=path, reason=reason) for path in sorted(unmeasured.repaired_paths(change)) if path not in listed
    ]
    if config_error:
        skipped.append(Skipped(name="the base's configuration", reason=f"the defaults stand in: {config_error}"))
    return skipped


def _checked(change: Change) -> list[str]:
    gate = change.config.gate
    tables = [limits_by_metric(gate.limits), *(limits_by_metric(override.limits) for override in gate.overrides)]
    limited = dict.fromkeys(metric for table in tables for metric, limit in table.items() if limit)
    metrics = [*limited, dead_code.METRIC, duplicates.METRIC, cycles.METRIC]
    lint = [f"ruff:{selector}" for selector in ruff_selectors(change.config)]
    return [metric for metric in metrics if level_of(change.config, metric) != "off"] + lint
