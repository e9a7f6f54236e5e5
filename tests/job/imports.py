"""What a command can ever import: at the top of a module, inside a function, or by a name in a string."""

import ast
import re
import sys
from functools import cache

from tests.support.source import MODULES, tree_of

_NAMED = re.compile(r"(?:pawlbot\.|(?=\w+\.))([\w.]+)(?::.*)?")  # rules leave out `pawlbot.`


def modules_reached(roots, never=()):
    """Pawl's modules and third-party packages that `roots` lead to, each with a chain. `never` are not followed."""
    chains = {root: (root,) for root in roots}
    pending = list(roots)
    for module in pending:
        for found in sorted(_imports(module) - chains.keys() - set(never)):
            chains[found] = (*chains[module], found)
            pending += [found] if found in MODULES else []
    return {name: chain for name, chain in chains.items() if name not in sys.stdlib_module_names}


@cache
def _imports(module):
    names = {module.rpartition(".")[0] or module}
    for node in _running_nodes(tree_of(module)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Constant) and (named := _NAMED.fullmatch(str(node.value))):
            names.add(f"pawlbot.{named[1]}")
    own = {name for name in names if name.startswith("pawlbot")}
    return (own & MODULES.keys()) | {name.partition(".")[0] for name in names - own}


def _running_nodes(node):
    yield node
    for_types = isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"
    for child in node.orelse if for_types else ast.iter_child_nodes(node):
        yield from _running_nodes(child)
