"""The gate: what a change did to the code's metrics, and whether that fails it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.code.language import source_language, title_of
from pawlbot.gate import unmeasured
from pawlbot.gate.rule import active_rules, rule_for
from pawlbot.gate.settings import is_checked, level_at_line
from pawlbot.results.common import GivenWaiver, Skipped, verdict_of
from pawlbot.results.gate import Debt, GateFinding, GateResult, LanguageRead


@without_cycle_collection()
def run_gate(
    change: Change,
    label: GivenWaiver | None = None,
    *,
    waived_keys: Mapping[str, str] | None = None,
    accepted_at: Sequence[str] = (),
) -> GateResult:
    """Judge a change.

    The `baseline-raise` `label` waives every failure, or only those that were there at its commit.
    `waived_keys` waives single findings, each as it stood at its ref. Debt that is no worse than at one of the refs
    `accepted_at`, such as the tip of another trusted branch, does not block.
    """
    waivers = _Waivers(label, waived_keys or {})
    loosened, _ = _judge(change, policy_only=True)
    loosened = waivers.apply(change, loosened, policy_only=True)
    config_error = change.config_error
    if verdict_of(loosened) == "waived":
        change = change.under(change.proposed_config)
    unmeasured.refuse_unmeasurable(change)
    findings, debt = _judge(change)
    findings, reverts = _excuse_old_debt(change, findings, accepted_at)
    findings = sorted([*loosened, *waivers.apply(change, findings)], key=_importance)
    listed = {(found.metric, found.path, found.entry) for found in findings}
    languages = _languages(change)
    return GateResult(
        verdict=verdict_of(findings),
        commits=change.comparison.commits,
        findings=findings,
        outside=[item for item in debt if (item.metric, item.path, item.unit) not in listed],
        skipped=_skipped(change, config_error),
        files=sum(language.files for language in languages),
        languages=languages,
        checked=[name for rule, on in active_rules(change.config) for name in rule.checked(change.config, on)],
        reverts=reverts,
    )


def _languages(change: Change) -> list[LanguageRead]:
    measured = (path for path, facts in change.facts.head.items() if not facts.problem and is_checked(change, path))
    return [
        LanguageRead(key=key, title=title_of(key), files=count, listed=key in change.config.gate.languages)
        for key, count in Counter(source_language(path).key for path in measured).most_common()
    ]


def _judge(change: Change, *, policy_only: bool = False) -> tuple[list[GateFinding], list[Debt]]:
    """The findings and debt of the policy rules if `policy_only`, and otherwise of all the other rules."""
    rules = [rule for rule, _ in active_rules(change.config) if rule.judges_policy == policy_only]
    seen = [item for rule in rules for item in rule.findings(change)]
    findings = _at_their_levels(change, (item for item in seen if isinstance(item, GateFinding)))
    return findings, [item for item in seen if isinstance(item, Debt)]


def _excuse_old_debt(
    change: Change, findings: list[GateFinding], accepted_at: Sequence[str]
) -> tuple[list[GateFinding], str | None]:
    """Debt in a repaired file, restored by a revert, or already accepted does not block. Also gives what it reverts."""
    repaired = unmeasured.repaired_paths(change)
    findings = _excuse(findings, [found for found in findings if found.path in repaired])
    reverts = change.reverts if verdict_of(findings) == "fail" else None
    if reverts:
        findings = _excuse(findings, [found for found in findings if rule_for(found.metric).excused_by_revert])
    for ref in accepted_at:
        findings = _excuse(findings, _already_there(change, findings, ref))
    return findings, reverts


def _at_their_levels(change: Change, findings: Iterable[GateFinding]) -> list[GateFinding]:
    levelled = (
        (found, level_at_line(change.config, found.metric, found.path, change.facts.head.get(found.path), found.line))
        for found in findings
    )
    return [
        found if level == "block" else replace(found, blocking=False) for found, level in levelled if level != "off"
    ]


def _excuse(findings: list[GateFinding], excused: Iterable[GateFinding]) -> list[GateFinding]:
    keys = {found.key for found in excused}
    return [replace(found, blocking=False) if found.key in keys else found for found in findings]


def _already_there(
    change: Change, findings: list[GateFinding], ref: str, *, policy_only: bool = False
) -> list[GateFinding]:
    """The blocking findings that were there at `ref`. Judging `ref` against the head follows code that moved."""
    blocking = [found for found in findings if found.blocking]
    if not blocking:
        return []
    since = change.between(change.repository.resolve(ref), change.comparison.head)
    later, _ = _judge(since, policy_only=policy_only)
    arisen = {_subject(found) for found in later if found.blocking}
    return [found for found in blocking if _subject(found) not in arisen]


def _subject(found: GateFinding) -> tuple[str, str]:
    return found.metric, rule_for(found.metric).subject(found)


class _Waivers(NamedTuple):
    label: GivenWaiver | None
    by_key: Mapping[str, str]

    def apply(self, change: Change, findings: list[GateFinding], *, policy_only: bool = False) -> list[GateFinding]:
        waived = []
        if self.label:
            at = self.label.commit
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
        *unmeasured.skipped_languages(change),
    ]
    listed = {item.name for item in skipped}
    reason = "did not parse at the base, so its debt is listed and not judged"
    skipped += [
        Skipped(name=path, reason=reason) for path in sorted(unmeasured.repaired_paths(change)) if path not in listed
    ]
    if config_error:
        skipped.append(Skipped(name="the base's configuration", reason=f"the defaults stand in: {config_error}"))
    return skipped
