"""The dead code that a change made, moved or removed, in the files it touched and in those it did not."""

from collections.abc import Iterable, Iterator, Mapping

from pawlbot.code.change import BaseAndHead, Change
from pawlbot.code.facts import Facts
from pawlbot.code.python.language import PYTHON, modules_of
from pawlbot.code.python.source import is_python
from pawlbot.code.revision import Revision
from pawlbot.gate.baseline.file import Place, place_of
from pawlbot.gate.baseline.measured import Measured, counted_debt
from pawlbot.gate.lineage import Lineage, MatchingPass, Spot, pair_up
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.rules.python.closed_groups import closed_group
from pawlbot.gate.rules.python.dead_names import LOCAL_KINDS, Dead, find_dead, suspects_in
from pawlbot.gate.rules.python.usage import Suspect, Usage, can_refer_to_code
from pawlbot.gate.unmeasured import is_unmeasured_at_head
from pawlbot.results.gate import Debt, GateFinding

METRIC = "dead-code"
_MANIFESTS = ("pyproject.toml", "setup.cfg")
_USUAL_ACTION = "Delete it. If something outside the repository needs it, add `# noqa` to its line."
_ACTIONS = {
    "local": "Use it or drop the name, keeping any call that has an effect.",
    "unreachable": "Delete it, or correct the statement before it.",
}
_NOUNS = {"local": "local name"}


class DeadCodeRule(GateRule):
    on_names = True
    new_debt = "`{unit}` is unused, or holds unreachable code."

    def findings(self, change: Change, /) -> Iterable[GateFinding | Debt]:
        judge = _DeadCodeJudge(change)
        return [*judge.findings(), *judge.debt()]

    def debt(self, tree: Measured) -> Iterable[Debt]:
        files = tree.revision.among(PYTHON, tree.files)
        suspects = [one for one in suspects_in(tree.change, files) if one.item.grade != "doubtful"]
        return _debt(find_dead(Usage(tree.change, tree.revision, tree.files), suspects))

    def newly_counted(self, tree: Measured, debt: list[Debt]) -> Iterable[Place]:
        """Functions that call only each other, and names that a script only has in a comment."""
        names = {one: one.unit.rpartition(".")[2] for one in map(place_of, debt)}
        mentions = tree.revision.mentioning(set(names.values()))
        usage = Usage(tree.change, tree.revision, tree.files)
        for place, name in names.items():
            in_group = any(item.peers and item.label == place.unit for item in tree.files[place.path].unused)
            in_script = any(not is_python(path) and tree.revision.language_of(path) for path in mentions[name])
            if in_group or in_script or closed_group(usage, name):
                yield place

    def let_through(self, tree: Measured, since: Change, blocking: list[GateFinding]) -> Iterable[GateFinding]:
        """Dead code that no change was blamed for, such as an unused name that lost its last mention in the docs."""
        blamed = {found.key for found in _DeadCodeJudge(since).findings() if found.blocking}
        return tree.within_record_before(since, [found for found in blocking if found.key not in blamed])


RULE = DeadCodeRule()


def _is_debt(dead: Dead) -> bool:
    return dead.certainty == "certain" and not dead.item.noqa


def _debt(dead: Iterable[Dead]) -> Iterator[Debt]:
    return counted_debt((Place(METRIC, *_place(one)), one.item.line) for one in dead if _is_debt(one))


class _DeadCodeJudge:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.lineage = Lineage(change)
        before, after = self.files = change.facts_in(PYTHON)
        self._usage = BaseAndHead(Usage(change, change.base, before), Usage(change, change.head, after))
        suspects = BaseAndHead(list(suspects_in(change, before)), list(suspects_in(change, after)))
        self._base_places = {self.lineage.follow(path, unit.label) for path in before for unit in before[path].units}
        affected = self._names_whose_use_changed() | self._names_defined_differently(*suspects)
        untouched = list(suspects_in(change, self._untouched_files(affected))) if affected else []
        self._untouched = {suspect.path for suspect in untouched}
        self.before = find_dead(self._usage.base, _relevant(suspects.base, untouched, affected))
        self.after = find_dead(self._usage.head, _relevant(suspects.head, untouched, affected))

    def findings(self) -> Iterator[GateFinding]:
        def followed(old: Dead) -> Spot:
            return self.lineage.follow(*_place(old))

        rounds: list[MatchingPass[Dead]] = [
            MatchingPass(lambda old: (followed(old), _content(old)), lambda new: (_place(new), _content(new))),
            MatchingPass(followed, _place),
            MatchingPass(_content, _content, self._may_have_moved),
        ]
        # Splitting a dead function makes no new dead code.
        parts = {part for old in self.before for part in self.lineage.parts.get(_place(old), ())}
        for old, new in pair_up(self.before, [dead for dead in self.after if _place(dead) not in parts], rounds):
            yield from self._judge(old, new)

    def _judge(self, old: Dead | None, new: Dead | None) -> Iterator[GateFinding]:
        if new and (not old or _is_deader(old, new)):
            yield self._arisen(new)
        elif old and new and old.path != new.path and new.certainty == "certain":
            origin = "::".join(_place(old))
            yield finding(METRIC, *_place(new), line=new.item.line, base=1, head=1, status="moved", origin=origin)
        elif old and not new and self._was_paid(old):
            yield finding(METRIC, *_place(old), base=1, head=0, status="fixed")

    def debt(self) -> Iterator[Debt]:
        return _debt(one for one in self.after if one.path not in self._untouched)

    def _names_whose_use_changed(self) -> set[str]:
        before, after = (
            {(name, self.change.kind(path) == "test") for path, facts in side.items() for name in facts.uses}
            for side in self.files
        )
        imported_before, imported_after = (
            {(row.module, row.name) for facts in side.values() for row in facts.imports} for side in self.files
        )
        no_longer_imported = {name for _, name in imported_before - imported_after if name}
        return {name for name, _ in before ^ after} | no_longer_imported | self._words_that_changed()

    def _words_that_changed(self) -> set[str]:
        """In manifests, templates and the like. Outside a manifest, only words with an underscore count."""
        words: set[str] = set()
        paths = [file.head_path for file in self.change.files if file.head_path not in self.files.head]
        paths = [path for path in paths if not is_python(path) and can_refer_to_code(self.change, path)]
        for path in paths:
            before, after = (set(side.words.get(path, "").split()) for side in (self.change.base, self.change.head))
            words.update(word for word in before ^ after if "_" in word or path.endswith(_MANIFESTS))
        return words

    def _names_defined_differently(self, before: list[Suspect], after: list[Suspect]) -> set[str]:
        old, new = (
            {(one.item.name, one.path, one.item.label, one.item.kind, one.item.noqa) for one in side}
            for side in (before, after)
        )
        return {name for name, *_ in old ^ new}

    def _untouched_files(self, names: set[str]) -> dict[str, Facts]:
        """The unchanged files where one of these names may have died or come alive."""
        head, changed = self.change.head, self.files.head
        definers = {name: set(paths) - changed.keys() for name, paths in head.defining(names).items()}
        wanted = [name for name, paths in definers.items() if paths]
        before, after = (_states(usage, wanted) for usage in self._usage)
        paths = {path for name in wanted if before[name] != after[name] for path in definers[name]}
        dropped = _imported_from(self.change.base, self.files.base) - _imported_from(head, changed)
        paths.update(path for path, name in dropped if path not in definers.get(name, [path]))  # it only passed it on
        return head.facts(sorted(paths - changed.keys()))

    def _may_have_moved(self, old: Dead, new: Dead) -> bool:
        return (old.path, new.path) in self.lineage.flows or old.item.kind == "variable"

    def _was_paid(self, old: Dead) -> bool:
        parts = self.lineage.parts.get(_place(old))
        lives_on = parts and any(_place(dead) in parts for dead in self.after)
        return _is_debt(old) and not lives_on and not is_unmeasured_at_head(self.change, old.path)

    def _arisen(self, dead: Dead) -> GateFinding:
        item = dead.item
        orphaned = dead.path in self._untouched or (dead.path, item.label) in self._base_places
        certain = dead.certainty == "certain" or (dead.certainty == "likely" and orphaned)
        return finding(
            METRIC,
            *_place(dead),
            line=item.line,
            base=0 if orphaned else None,
            head=1,
            blocking=certain and not item.noqa,
            suppressed=item.noqa,
            problem=_problem(dead, orphaned),
            action=_ACTIONS.get(item.kind, _USUAL_ACTION) if certain and not item.noqa else "",
        )


def _states(usage: Usage, names: list[str]) -> dict[str, tuple[str, bool]]:
    """Who uses each name, and whether those are only functions that it calls itself."""
    return {
        name: (use, use == "production" and bool(closed_group(usage, name))) for name, use in usage.of(names).items()
    }


def _relevant(changed: list[Suspect], untouched: list[Suspect], names: set[str]) -> list[Suspect]:
    """The suspects that the change can have affected. Each other one would cost a search for nothing."""
    kept = [one for one in changed if one.item.kind in LOCAL_KINDS or names.intersection(one.item.names)]
    return kept + [one for one in untouched if one.item.kind not in LOCAL_KINDS and names.intersection(one.item.names)]


def _imported_from(revision: Revision, files: Mapping[str, Facts]) -> set[tuple[str, str]]:
    rows = ((path, row) for path, facts in files.items() for row in facts.imports if row.name)
    return {(source, str(row.name)) for path, row in rows if (source := modules_of(revision).source_of(path, row))}


def _place(dead: Dead) -> Spot:
    return dead.path, dead.item.label


def _content(dead: Dead) -> object:
    facts, item = dead.facts, dead.item
    if item.kind in ("function", "method", "class"):
        return item.name, facts.unit_at(item.line).fingerprint
    return item.kind, item.name, None if item.kind == "import" else facts.statement_at(item.line)


def _is_deader(old: Dead, new: Dead) -> bool:
    return (old.certainty == "tests" and new.certainty != "tests") or (new.item.noqa and not old.item.noqa)


def _problem(dead: Dead, orphaned: bool) -> str:
    item = dead.item
    subject = f"the {_NOUNS.get(item.kind, item.kind)} `{item.name}`"
    if item.kind == "unreachable":
        return "This code can never run."
    if dead.certainty == "tests":
        return f"Only tests use {subject}."
    if item.peers:
        peers = ", ".join(f"`{name}`" for name in item.peers.split())
        return f"Nothing uses {subject} but {peers}, which nothing else uses."
    return f"This change removes the last use of {subject}." if orphaned else f"Nothing uses {subject}."
