"""The measures that need a parse of their own, so that only the files being judged pay for them."""

from pawlbot.code.text import decode_python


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
