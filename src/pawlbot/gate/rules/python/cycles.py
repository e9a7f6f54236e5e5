"""Import cycles. Only the part of the graph that a changed import can reach is ever read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.facts import MODULE, Facts, Import
from pawlbot.code.graphs import cycles_in
from pawlbot.code.python.language import PYTHON, modules_of
from pawlbot.code.python.source import is_python, stem_of
from pawlbot.code.revision import Revision
from pawlbot.code.store import Derivation
from pawlbot.gate.baseline.file import Baseline, Place, place_of
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.settings import is_checked
from pawlbot.results.gate import Debt, GateFinding, Status

METRIC = "import-cycle"
_TANGLE = 10  # modules. Whatever uses a cycle this large and is used by it joins it, through no fault of its own
_EAGER_IMPORTS: Derivation[list[Import]] = Derivation(
    "pawlbot.code.python.eager_imports:eager_imports", lambda rows: list(map(Import._make, rows)), [], 2_000_000
)


class Edge(NamedTuple):
    importer: str
    imported: str


class ImportGraph:
    def __init__(self, change: Change, revision: Revision, files: Mapping[str, Facts]) -> None:
        self.change = change
        self.revision = revision
        self.edges: dict[str, list[str]] = {}
        self._names: dict[str, set[str]] = {}
        checked = [path for path in files if is_checked(change, path)]
        # The imports of `files`, each with its line.
        self.lines = {
            Edge(path, to): line for path in checked for to, line in self.targets(path, files[path].imports).items()
        }

    def targets(self, path: str, rows: Iterable[Import]) -> dict[str, int]:
        """The files that these imports load at once, with the first line that names each."""
        modules = modules_of(self.revision)
        found = [(to, row) for row in rows if row.eager and (to := modules.target_of(path, row)) and to != path]
        loaded = [(to, row.line) for to, row in found if not self._is_built(path, row, to)]
        return {to: line for to, line in reversed(loaded) if is_checked(self.change, to)}

    def _is_built(self, path: str, row: Import, target: str) -> bool:
        """Whether this is `from package import _C`, for a module that only a build supplies."""
        if row.name in (None, "*") or not target.endswith("__init__.py"):
            return False
        return target == modules_of(self.revision).source_of(path, row) and row.name not in self._defined_in(target)

    def _defined_in(self, path: str) -> set[str]:
        """A module's names, with those that it imports by a star, and without the submodules that it imports."""
        if path not in self._names:
            facts, modules = self.revision.facts([path])[path], modules_of(self.revision)
            sources = [(row, modules.source_of(path, row)) for row in facts.imports if row.top_level]
            own = {row.name for row, source in sources if source == path and not row.alias}
            names = self._names[path] = {name for name in facts.names if name not in own}
            for row, source in sources:
                if row.name == "*" and source:
                    names |= self._defined_in(source)
        return self._names[path]

    def cycles(self, starts: Iterable[str]) -> dict[str, frozenset[str]]:
        """For each file on a cycle that `starts` can reach: all the files that share cycles with it."""
        frontier = {path for path in starts if path in self.revision.tree} - self.edges.keys()
        while frontier:
            imports = self.revision.derive(_EAGER_IMPORTS, sorted(frontier))
            self.edges |= {path: sorted(self.targets(path, imports.get(path, ()))) for path in frontier}
            frontier = {to for path in frontier for to in self.edges[path]} - self.edges.keys()
        return {path: group for group in cycles_in(self.edges) for path in group}

    def cycles_through(self, edges: Collection[Edge]) -> dict[frozenset[str], list[Edge]]:
        importable = self.may_be_imported(importer for importer, _ in edges)
        cycles = self.cycles(imported for importer, imported in edges if importer in importable)
        closing = defaultdict(list)
        for importer, imported in edges:
            if imported in cycles.get(importer, ()):
                closing[cycles[importer]].append(Edge(importer, imported))
        return closing

    def shortest_cycle(self, edge: Edge) -> list[str]:
        importer, imported = edge
        reached_from = {imported: importer}
        queue = [imported]
        for path in queue:
            for to in self.edges[path]:
                if to not in reached_from:
                    reached_from[to] = path
                    queue.append(to)
        cycle = [importer, reached_from[importer]]
        while cycle[-1] != importer:
            cycle.append(reached_from[cycle[-1]])
        return cycle[::-1]

    def may_be_imported(self, paths: Iterable[str]) -> set[str]:
        """Leaves out the files that no other names, such as tests and scripts. No cycle passes through them."""
        stems = {path: stem_of(path) for path in paths}
        mentions = self.revision.mentioning(set(stems.values()))
        importers = {path: [other for other in mentions[stem] if is_python(other)] for path, stem in stems.items()}
        return {path for path, stem in stems.items() if stem == "__init__" or set(importers[path]) - {path}}


class _Growth(NamedTuple):
    edge: Edge
    size: int
    other_size: int  # of the largest overlapping cycle on the other side
    first_member: str


class CycleRule(GateRule):
    spans_files = True
    new_debt = "The module is on an import cycle."

    def findings(self, change: Change, /) -> Iterator[GateFinding]:
        files = change.facts_in(PYTHON)
        base, head = ImportGraph(change, change.base, files.base), ImportGraph(change, change.head, files.head)
        renames = change.renames | {p.base.path: p.head.path for p in change.module_pairs if p.base and p.head}
        undone = {new: old for old, new in renames.items()}
        for growth in _grown(head, base, lambda path: undone.get(path, path)):
            yield _arisen(head, growth)
        if not any(facts.problem for facts in files.head.values()):
            for growth in _grown(base, head, lambda path: renames.get(path, path)):
                status: Status = "improved" if growth.other_size else "fixed"
                yield finding(METRIC, growth.edge.importer, base=growth.size, head=growth.other_size, status=status)

    def debt(self, tree: Measured) -> Iterable[Debt]:
        graph, files = ImportGraph(tree.change, tree.revision, {}), tree.revision.among(PYTHON, tree.files)
        graph.edges = {path: sorted(graph.targets(path, facts.imports)) for path, facts in files.items()}
        cycles = graph.cycles(to for targets in list(graph.edges.values()) for to in targets)
        tree.involved |= {(METRIC, path): group for path, group in cycles.items()}
        return (Debt(metric=METRIC, path=path, unit=MODULE, value=1, line=1) for path in cycles)

    def tolerated(self, tree: Measured, debt: list[Debt], recorded: Baseline) -> Iterable[Place]:
        known = {place.path for place in recorded if place.metric == METRIC}
        return (place_of(one) for one in debt if len(known.intersection(tree.involved[METRIC, one.path])) >= _TANGLE)

    def newly_counted(self, tree: Measured, debt: list[Debt]) -> Iterable[Place]:
        """Cycles in a project below the top folder, whose namespace packages were not found then."""
        modules = modules_of(tree.revision)
        loose = {one.path for one in debt if modules.roots_of_project(modules.root_of(one.path))}
        return (place_of(one) for one in debt if not loose.isdisjoint(tree.involved[METRIC, one.path]))


RULE = CycleRule()


def _arisen(graph: ImportGraph, growth: _Growth) -> GateFinding:
    names = " → ".join(f"`{modules_of(graph.revision).name_of(path)}`" for path in graph.shortest_cycle(growth.edge))
    effect = f"grows a cycle ({growth.other_size} → {growth.size} modules)" if growth.other_size else "closes a cycle"
    return finding(
        METRIC,
        growth.edge.importer,
        identity=growth.first_member,
        line=graph.lines[growth.edge],
        base=growth.other_size or None,
        head=growth.size,
        status="worse" if growth.other_size else "new",
        blocking=growth.other_size < _TANGLE,
        problem=f"This import {effect}: {names}.",
        action="Move what both need into a third module, or import inside the function or under `TYPE_CHECKING`.",
    )


def _grown(graph: ImportGraph, other: ImportGraph, path_there: Callable[[str], str]) -> Iterator[_Growth]:
    """The cycles of `graph` that no one cycle of `other` contains."""
    added = sorted(edge for edge in graph.lines if Edge(*map(path_there, edge)) not in other.lines)
    for group, group_edges in graph.cycles_through(added).items():
        members = set(map(path_there, group))
        old = other.cycles(members)
        largest = max((old.get(path, frozenset()) for path in sorted(members)), key=len)
        if not members <= largest:
            joining = [edge for edge in group_edges if not set(map(path_there, edge)) <= largest]
            yield _Growth((joining or group_edges)[0], len(group), len(largest), min(group))
