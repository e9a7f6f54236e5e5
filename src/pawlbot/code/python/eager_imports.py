"""The imports that run when a module is imported, for a fraction of the cost of its facts.

Following a cycle can visit hundreds of files. Nearly all their text is strings and function bodies, so that is cut
before parsing.
"""

import re
from contextlib import suppress

from pawlbot.code.facts import Import
from pawlbot.code.python.outline import Outline
from pawlbot.code.python.source import decode_python, parse_python

_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+(?:"""|\\?\Z)|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^'\\]++|\\.|'(?!''))*+(?:'''|\\?\Z)|'(?:[^'\\\n]++|\\.)*+'?|#[^\n]*+""",
    re.DOTALL,
)
# A definition and its block: the blank lines, the deeper lines, and the bracket that closes its signature.
_DEFINITION = re.compile(r"\n([ \t]*+)((?:async )?def|class) [^\n]*+(?:\n(?:\1[ \t)\]][^\n]*+|[ \t]*+(?=\n)))*+")


def eager_imports(content: bytes) -> list[Import]:
    """Empty for a file that cannot be imported at all."""
    with suppress(SyntaxError, ValueError, LookupError, RecursionError, MemoryError):
        text = decode_python(content)
        try:
            tree = parse_python(_skeleton(text))
        except SyntaxError:  # unusual layout
            tree = parse_python(text)
        return [row._replace(line=0) for row in Outline(tree).imports if row.eager]
    return []


def _skeleton(text: str) -> str:
    bare = _STRING_OR_COMMENT.sub(lambda found: "" if found[0][0] == "#" else '"" ', text)
    return _DEFINITION.sub(_emptied, f"\n{bare}\n")


def _emptied(definition: re.Match[str]) -> str:
    """A class's body runs on import, so one that imports outside its methods is kept."""
    if definition[2] == "class" and "import " in definition[0]:
        without_methods = "\n" + _DEFINITION.sub(_emptied, definition[0][1:])
        if "import " in without_methods:
            return without_methods
    return f"\n{definition[1]}class _: pass"
