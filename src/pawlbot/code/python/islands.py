"""Functions that call each other, and that nothing else in their file names."""

from collections import defaultdict
from collections.abc import Iterator

from pawlbot.code.graphs import cycles_in
from pawlbot.code.python.outline import Outline, Scope


def islands_in(outline: Outline) -> Iterator[frozenset[str]]:
    """Each group's short names. As everywhere in dead code, names are matched by their spelling."""
    functions: dict[str, list[Scope]] = defaultdict(list)
    for scope in outline.scopes:
        if scope.is_function:
            functions[scope.node.name].append(scope)
    calls = {name: set().union(*(one.calls for one in same)) & functions.keys() for name, same in functions.items()}
    for group in cycles_in(calls):
        if _stands_alone(outline, group, [scope for name in group for scope in functions[name]]):
            yield group


def _stands_alone(outline: Outline, group: frozenset[str], members: list[Scope]) -> bool:
    inside = {index for scope in members for index in range(scope.start - 1, scope.stop)}
    outside = (words for index, words in enumerate(outline.identifiers) if index not in inside)
    return not any(scope.is_local for scope in members) and all(group.isdisjoint(words.split()) for words in outside)
