"""Python files: which paths they have, and their text, words and syntax tree."""

import ast
import io
import re
import tokenize
import warnings

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.code.text import decode_text, words_of

# Three patterns, since one that opens with a literal is searched many times faster.
_DEFINITIONS = [re.compile(pattern) for pattern in (r"def[ \t]+(\w+)", r"class[ \t]+(\w+)", r"\n(\w+) *[:=]")]
_ASIDE_WORDS = ("test", "bench", "example", "tutorial", "demo", "doc")
_ASIDE = rf"(?<![a-z])(?:conf)?(?:{'|'.join(_ASIDE_WORDS)})(?:mark|data)?s?(?![a-z])"
_IMPORTS_OF_ASIDES = [
    re.compile(pattern + _ASIDE)
    for pattern in (r"from [\w.]*", r"import(?: [\w., ]*| \([^()]*|(?:_module|__)\(\s*.[\w.]*)")
]

IMPORTS_AN_ASIDE = "<imports-an-aside>"  # among the words of a file that may import a test, benchmark or example
MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")


def is_python(path: str) -> bool:
    """Whether the file is a module. Scripts and notebooks are Python too, and nothing can import them."""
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
    text = decode_leniently(content)
    may_import = any(word in text for word in _ASIDE_WORDS) and any(one.search(text) for one in _IMPORTS_OF_ASIDES)
    return (f" {IMPORTS_AN_ASIDE}" if may_import else "") + words_of(text, _DEFINITIONS)


def parse_python(text: str) -> ast.Module:
    """Silent about such things as an invalid escape in the measured code."""
    # In Python 3.11.7, a finalizer that runs meanwhile and parses too causes a SystemError (python/cpython#106905).
    with warnings.catch_warnings(action="ignore"), without_cycle_collection():
        return ast.parse(text)
