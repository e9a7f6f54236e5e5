"""Cycles in a graph of names."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping


def cycles_in(edges: Mapping[str, Collection[str]]) -> Iterator[frozenset[str]]:
    """The strongly connected components with several members, by Kosaraju's two passes."""
    sources = defaultdict(list)
    for node, targets in edges.items():
        for to in targets:
            sources[to].append(node)
    placed: set[str] = set()
    for root in reversed(_finishing_order(edges)):
        group = [] if root in placed else [root]
        placed.add(root)
        for node in group:
            new = [source for source in sources[node] if source not in placed]
            placed.update(new)
            group += new
        if len(group) > 1:
            yield frozenset(group)


def _finishing_order(edges: Mapping[str, Collection[str]]) -> list[str]:
    order = []
    seen = set()
    stack = [(node, False) for node in edges]
    while stack:
        node, finished = stack.pop()
        if finished:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((to, False) for to in edges[node] if to not in seen)]
    return order
