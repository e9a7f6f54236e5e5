"""What each key means, read from the string under its declaration.

Pydantic can read those strings too, but would then parse the source whenever it validates a configuration.
"""

import ast
import inspect
from itertools import pairwise


def descriptions_of(section: type) -> dict[str, str]:
    """By field name. A field without its own has that of a base class, or of the class in `described_like`."""
    owners = getattr(section, "described_like", section).__mro__
    ours = [owner for owner in reversed(owners) if owner.__module__.startswith("pawlbot.")]
    return {name: text for owner in ours for name, text in _declared_in(owner).items()}


def _declared_in(owner: type) -> dict[str, str]:
    module = ast.parse(inspect.getsource(inspect.getmodule(owner) or owner))
    [declaration] = (node for node in module.body if isinstance(node, ast.ClassDef) and node.name == owner.__name__)
    found = {}
    for pair in pairwise(declaration.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found
