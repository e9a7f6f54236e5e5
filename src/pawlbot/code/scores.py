"""The measures that need a parse of their own, so that only the files being judged pay for them."""

from pawlbot.code.text import decode_python


def cognitive_complexities(content: bytes) -> list[tuple[int, int]]:
    """Each outermost function's first line and score. Closures count towards the function around them."""
    from complexipy import code_complexity

    functions = code_complexity(decode_python(content), no_ignore=True).functions
    return [(function.line_start, function.complexity) for function in functions]


def maintainability_index(content: bytes) -> int:
    from radon.metrics import mi_visit

    return int(mi_visit(decode_python(content), multi=True))
