"""A change that loosens policy: in the configuration, in `.gitattributes` or in the baseline file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from pawlbot.code.change import Change
from pawlbot.code.language import source_language
from pawlbot.code.paths import BASELINE_FILE, GeneratedFiles
from pawlbot.config.loading import CONFIG_FILES, ConfigError, has_config, load_config
from pawlbot.config.model import Config
from pawlbot.config.rules import LIMITS
from pawlbot.gate.baseline.file import (
    FORMAT,
    Baseline,
    Place,
    format_of,
    parse_baseline,
    readable_baseline,
)
from pawlbot.gate.baseline.following import follow, follow_history
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.settings import is_listed, is_sized, is_worse
from pawlbot.results.gate import Debt, GateFinding

METRIC = "policy"
_ACTION = "Undo it, or ask a maintainer to accept it."


class PolicyRule(GateRule):
    judges_policy = True

    def findings(self, change: Change, /) -> Iterable[GateFinding]:
        return chain(_judge_config(change), _judge_attributes(change), _judge_claims(change), _judge_baseline(change))

    def debt(self, tree: Measured) -> Iterable[Debt]:
        return ()

    def checked(self, config: Config, names: Iterable[str]) -> Iterable[str]:
        return ()


RULE = PolicyRule()


def _judge_config(change: Change) -> Iterator[GateFinding]:
    proposed = change.proposed_config
    if proposed == change.config:
        return
    from pawlbot.gate.rules.loosening import loosenings

    try:
        started_from = load_config(change.repository, change.comparison.base)
    except ConfigError:
        started_from = change.config
    paths, trusted = change.head.tree, change.config
    if not has_config(change.repository, change.comparison.policy):  # a first list may leave out what isn't there
        present = {source_language(path).key for path in change.head.source_paths}
        listed = tuple(key for key in trusted.gate.languages if key in present or key in proposed.gate.languages)
        trusted = replace(trusted, gate=replace(trusted.gate, languages=listed))
    # A branch that is merely behind the trusted one has loosened nothing.
    own_doing = loosenings(started_from, proposed, paths)
    file = next((name for name in CONFIG_FILES if name in change.head.tree), CONFIG_FILES[0])
    for key, problem in loosenings(trusted, proposed, paths).items():
        if key in own_doing:
            # With the trusted configuration broken, there is no telling what it meant to allow.
            yield _finding(file, key, f"`{key}` {problem}.", blocking=change.config_error is None)


def _judge_attributes(change: Change) -> Iterator[GateFinding]:
    changed = [file.head_path for file in change.files if file.head_path.endswith(".gitattributes")]
    if not changed:
        return
    paths = [path for path in change.head.source_paths if is_listed(change.config.gate, path)]
    before, after = (GeneratedFiles(change.repository, side.id, lambda: paths) for side in (change.base, change.head))
    for path in paths:
        if path in after and path not in before and change.kind(path) != "generated":
            problem = f"`{path}` is newly marked `linguist-generated`, which takes it out of the gate's sight."
            yield _finding(changed[0], path, problem)


def _judge_claims(change: Change) -> Iterator[GateFinding]:
    for path in sorted(change.false_claims):
        if is_sized(change, path) and is_listed(change.config.gate, path):
            problem = f"`{path}` puts existing code in a generated file or a migration, out of the gate's sight."
            yield _finding(path, path, problem)


def _judge_baseline(change: Change) -> Iterator[GateFinding]:
    if not change.touches([BASELINE_FILE]):
        return
    content = change.repository.read_file(change.comparison.head, BASELINE_FILE)
    if content is None:
        yield _finding(BASELINE_FILE, "deleted", "The baseline file is deleted.")
        return
    before = change.repository.read_file(change.comparison.base, BASELINE_FILE)
    if before is not None and format_of(content) < format_of(before) <= FORMAT:
        yield _finding(BASELINE_FILE, "format", "The baseline file goes back to an older format, which counts less.")
    recorded, proposed = readable_baseline(change.repository, change.comparison.base), parse_baseline(content)
    problems = dict(_lost_marks(change, recorded, proposed)) | dict(_above_the_base(change, recorded, proposed))
    for place, problem in problems.items():
        entry = f"{place.metric} {place.path}::{place.unit}"
        yield _finding(BASELINE_FILE, entry, f"`{entry}` {problem}.")


def _above_the_base(change: Change, recorded: Baseline, proposed: Baseline) -> Iterator[tuple[Place, str]]:
    raised = {
        place: value
        for place, value in proposed.items()
        if place not in recorded or is_worse(place.metric, value, recorded[place])
    }
    allowed = _measured_at_base(change, raised) if raised else {}
    for place, value in raised.items():
        if place not in allowed or is_worse(place.metric, value, allowed[place]):
            real = f"measures {allowed[place]}" if place in allowed else "has no such debt"
            yield place, f"is recorded as {value}, and the base {real}"


def _lost_marks(change: Change, recorded: Baseline, proposed: Baseline) -> Iterator[tuple[Place, str]]:
    """An entry whose allowance is in use must stay. Raised, or removed and added again, it would give a new one."""
    edited = {place.path for place, _ in recorded.items() ^ proposed.items() if place.metric in LIMITS}
    if not (recorded and edited):
        return
    under_own = change.under(change.proposed_config)
    tree = Measured(under_own, under_own.head, edited)
    marks = follow_history(recorded, under_own, tree.debt).baseline
    for place, value in tree.as_baseline().items():
        mark = marks.get(place, value)
        if is_worse(place.metric, value, mark) and tree.covers(place, mark, value) and proposed.get(place) != mark:
            yield place, f"must stay at {mark}, which its allowance for growth is measured from"


def _measured_at_base(change: Change, entries: Baseline) -> Baseline:
    """What the base really measures, at the places that its code has in the head."""
    proposed = change.under(change.proposed_config)  # a stricter limit makes debt of what the base already had
    paths = {place.path for place in entries}
    measured = Measured(proposed, proposed.base, paths | change.facts.base.keys()).as_baseline()
    return measured | follow(measured, proposed, Measured(proposed, proposed.head, change.facts.head).debt).baseline


def _finding(path: str, subject: str, problem: str, *, blocking: bool = True) -> GateFinding:
    found = finding(METRIC, path, subject, identity=subject, blocking=blocking, problem=problem)
    return replace(found, unit=subject, action=_ACTION if blocking else "")
