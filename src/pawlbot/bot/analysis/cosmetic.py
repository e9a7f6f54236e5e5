"""Edits that change only comments or layout. They can't cure a failure, so they earn no second try.

Any other language counts as changed. Mistaking a cure for such an edit would only keep a check red.
"""

import ast
import re
from collections.abc import Callable, Collection
from itertools import accumulate, chain
from pathlib import PurePosixPath

from pawlbot.code.python.source import decode_python, parse_python
from pawlbot.config.suffixes import C_HEADERS, C_SOURCES
from pawlbot.git.repository import Repository

_BlobPairs = dict[str, tuple[str, str]]  # by path, before and after
_MOST_BYTES = 2 << 20  # of all the files that are compared
_C_TOKEN = re.compile(
    rb"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|(?P<layout>\\\r?\n|[ \t\r\f]+)|"""
    rb""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|\d[\w'.]*+|\w++|.""",
    re.DOTALL,
)


def _python_program(content: bytes) -> object:
    tree = parse_python(decode_python(content))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[1:] if ast.get_docstring(node, clean=False) is not None else node.body
    return ast.dump(tree)


def _c_program(content: bytes) -> object:
    """Its tokens. The only line ends that count are those of directives."""
    tokens, in_directive = [], False
    for found in _C_TOKEN.finditer(content.removeprefix(b"\xef\xbb\xbf") + b"\n"):
        token = found[0]
        if not found.lastgroup and (token != b"\n" or in_directive):
            tokens.append(token)
            in_directive = token == b"#" or (in_directive and token != b"\n")
    return tokens


_PROGRAMS: dict[str, Callable[[bytes], object]] = {
    ".py": _python_program,
    **dict.fromkeys((*C_SOURCES, *C_HEADERS), _c_program),
}


def is_same_program(path: str, before: bytes, after: bytes) -> bool:
    program = _PROGRAMS.get(PurePosixPath(path).suffix)
    try:
        return program is not None and program(before) == program(after)
    except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError):
        return False


def cosmetic_edits(repository: Repository, before: str, after: str, paths: Collection[str]) -> frozenset[str]:
    """Those of the paths that hold the same program in both trees."""
    known = [path for path in paths if PurePosixPath(path).suffix in _PROGRAMS]
    pairs = _smallest(repository, _blob_pairs(repository, before, after, known)) if known else {}
    contents = repository.read_blobs(chain(*pairs.values()))
    return frozenset(path for path, (old, new) in pairs.items() if is_same_program(path, contents[old], contents[new]))


def _blob_pairs(repository: Repository, before: str, after: str, paths: Collection[str]) -> _BlobPairs:
    """Of the paths that are regular files on both sides."""
    olds, news = repository.tree(before), repository.tree(after)
    both = [path for path in paths if path in olds and path in news]
    return {path: (olds[path].blob, news[path].blob) for path in both if olds[path].is_file and news[path].is_file}


def _smallest(repository: Repository, pairs: _BlobPairs) -> _BlobPairs:
    sizes = repository.blob_sizes(chain(*pairs.values()))
    weights = {path: sizes[old] + sizes[new] for path, (old, new) in pairs.items()}
    paths = sorted(pairs, key=lambda path: (weights[path], path))
    totals = accumulate(weights[path] for path in paths)
    return {path: pairs[path] for path, total in zip(paths, totals, strict=True) if total <= _MOST_BYTES}
