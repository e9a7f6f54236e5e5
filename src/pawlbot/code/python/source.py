"""Python files: which paths they have, and their text, words and syntax tree."""

import ast
import io
import re
import tokenize
import warnings

from pawlbot.code.text import decode_text, words_of

# Three patterns, since one that opens with a literal is searched many times faster.
_DEFINITIONS = [re.compile(pattern) for pattern in (r"def\s+(\w+)", r"class\s+(\w+)", r"\n(\w+) *[:=]")]


def is_python(path: str) -> bool:
    return path.endswith(".py")


def stem_of(path: str) -> str:
    """The word by which an import names a Python file."""
    return path.rpartition("/")[2].removesuffix(".py")


def decode_python(content: bytes) -> str:
    """Source as Python reads it: a BOM or `coding:` line is honoured, and every line ends in a line feed."""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
    return io.TextIOWrapper(io.BytesIO(content), encoding).read()


def decode_leniently(content: bytes) -> str:
    try:
        return decode_python(content)
    except (SyntaxError, ValueError, LookupError):
        return decode_text(content)


def python_words(content: bytes) -> str:
    return words_of(decode_leniently(content), _DEFINITIONS)


def parse_python(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as an invalid escape in the measured code
        return ast.parse(text)
