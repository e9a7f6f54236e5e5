"""All the debt in one commit, or in some of its files: the gate's own measurements, with a wider filter."""

from collections import defaultdict
from collections.abc import Collection

from pawlbot.code.change import Change
from pawlbot.code.revision import Revision
from pawlbot.gate.baseline.file import Baseline, Place
from pawlbot.gate.rules.duplicates import all_copies, duplicate_debt, sized_files
from pawlbot.gate.rules.limits import limit_debt, read_limits
from pawlbot.gate.rules.python.cycles import ImportGraph, cycle_debt
from pawlbot.gate.rules.python.dead_code import dead_code_debt
from pawlbot.gate.rules.python.dead_names import find_dead, suspects_in
from pawlbot.gate.rules.python.usage import Usage
from pawlbot.gate.rules.unparsable import refuse_newer_syntax, skipped_files, unparsable_debt
from pawlbot.gate.settings import is_checked, level_of, ruff_selectors
from pawlbot.results.gate import Debt


class Measured:
    def __init__(self, change: Change, revision: Revision, paths: Collection[str] | None = None) -> None:
        self.change = change
        self.revision = revision
        change.find_all_shipped_tests()
        wanted = [path for path in (revision.tree if paths is None else paths) if path.endswith(".py")]
        self.files = revision.facts(path for path in wanted if is_checked(change, path))
        refuse_newer_syntax(change, revision, self.files)
        self.skipped = list(skipped_files(change, self.files))
        # For a metric and a path: the other files that the same copy or cycle puts in debt.
        self.involved: dict[tuple[str, str], Collection[str]] = {}
        self.debt = list(limit_debt(read_limits(change, revision, self.files), self.files))
        measures = {
            "unparsable": lambda: list(unparsable_debt(self.files)),
            "dead-code": self._dead_code,
            "duplicate-code": self._duplicates,
            "import-cycle": self._cycles,
        }
        for metric, measure in measures.items():
            if self.files and level_of(change.config, metric) != "off":
                self.debt += [debt for debt in measure() if debt.path in self.files]
        if ruff_selectors(change.config):
            from pawlbot.gate.rules.python.lint import find_lint, lint_debt

            self.debt += lint_debt(find_lint(change, revision, self.files))

    def as_baseline(self) -> Baseline:
        return {place_of(debt): debt.value for debt in self.debt}

    def _dead_code(self) -> list[Debt]:
        suspects = [one for one in suspects_in(self.change, self.files) if one.item.grade != "doubtful"]
        return list(dead_code_debt(find_dead(Usage(self.change, self.revision, self.files), suspects)))

    def _duplicates(self) -> list[Debt]:
        files = self.revision.facts(path for path in self.revision.python_paths if is_checked(self.change, path))
        copies = all_copies(sized_files(self.change, files))
        originals = defaultdict(set)
        for copy in copies:
            originals["duplicate-code", copy.path].add(copy.original.path)
        self.involved |= originals
        return list(duplicate_debt(copies, files))

    def _cycles(self) -> list[Debt]:
        graph = ImportGraph(self.change, self.revision)
        graph.edges = {path: sorted(graph.targets(path, facts.imports)) for path, facts in self.files.items()}
        cycles = graph.cycles(to for targets in list(graph.edges.values()) for to in targets)
        self.involved |= {("import-cycle", path): group for path, group in cycles.items()}
        return list(cycle_debt(cycles))


def place_of(debt: Debt) -> Place:
    return Place(debt.metric, debt.path, debt.unit)
