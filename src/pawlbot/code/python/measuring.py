"""From the bytes of a Python file to its facts. The code is parsed, never run."""

import ast

from pawlbot.code.facts import Facts
from pawlbot.code.python.outline import Outline
from pawlbot.code.python.source import decode_python, parse_python
from pawlbot.code.python.units import measure_units
from pawlbot.code.python.unused import UnusedFinder, exported_names, spelled_names
from pawlbot.code.text import LFS_POINTER

_PARSER_LIMITS = ("too many nested", "too many levels", "too complex")


def measure(content: bytes) -> Facts:
    if content.startswith(LFS_POINTER):
        return Facts("link")
    if b"\0" in content:
        is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        return Facts("syntax", "saved as UTF-16, which Python cannot read") if is_utf16 else Facts("binary")
    try:
        text = decode_python(content)
        return _facts(parse_python(text), text)
    except SyntaxError as error:
        too_deep = any(limit in error.msg for limit in _PARSER_LIMITS)
        return Facts("too-deep" if too_deep else "syntax", error.msg, error.lineno or None)
    except (ValueError, LookupError) as error:  # bytes that the declared encoding cannot decode
        return Facts("syntax", str(error))
    except (RecursionError, MemoryError):
        return Facts("too-deep")


def _facts(tree: ast.Module, text: str) -> Facts:
    lines = text.removesuffix("\n").split("\n")
    outline = Outline(tree)
    units = list(measure_units(outline, lines))
    exports = exported_names(outline)
    finder = UnusedFinder(outline, units, lines, spelled_names(outline, text).union(exports or ()))
    module = outline.scopes[0]
    names = module.stores | {scope.node.name for scope in outline.scopes if scope.parent is module}
    return Facts(
        definitions=units,
        imports=outline.imports,
        names=sorted(names.union(row.bound for row in outline.imports if row.top_level)),
        exports=exports,
        uses=sorted(finder.uses.union(row.name for row in outline.imports if row.name)),
        unused=list(finder.find()),
        statements=outline.statements,
        patterns=outline.patterns,
        statement_lines=outline.statement_lines,
        identifiers=outline.identifiers,
    )


def cognitive_complexities(content: bytes) -> list[tuple[int, int]] | None:
    """Each outermost function's first line and score, or None if complexipy's own parser refuses the file."""
    from complexipy import code_complexity

    try:
        functions = code_complexity(decode_python(content), no_ignore=True).functions
    except ValueError:
        return None
    return [(function.line_start, function.complexity) for function in functions]


def maintainability_index(content: bytes) -> int:
    from radon.metrics import mi_visit

    return int(mi_visit(decode_python(content), multi=True))
