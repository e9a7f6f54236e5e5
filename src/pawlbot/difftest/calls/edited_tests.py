"""Which tests a change edits, themselves or through their helpers, fixtures or data."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import PurePosixPath

from pawlbot.code.change import Change
from pawlbot.code.python.source import is_python, parse_python

_EVERYTHING = "*"  # stands for code that applies to a whole file without being named
_IMPLICIT = re.compile(r"(?i)set_?up|tear_?down|pytest")
_WORD = re.compile(r"\w+")

Definitions = dict[str, str]  # qualified names, to their code without comments or layout


class EditedTests:
    def __init__(self, change: Change, renames: Mapping[str, str]) -> None:
        self._change = change
        modules = {PurePosixPath(old).stem: PurePosixPath(new).stem for old, new in change.renames.items()}
        self._renames = {**modules, **renames}
        self._edited: dict[str, set[str]] = {}

    def includes(self, case: str, path: str) -> bool:
        rest = case.partition("[")[0].partition("::")[2]
        if self._change.kind(path) != "test" and not rest.rpartition("::")[2].startswith("test"):
            return self._change.touches([path])  # a doctest
        folders = PurePosixPath(path).parents
        if any(_EVERYTHING in self._edited_in(str(folder / "conftest.py")) for folder in folders):
            return True
        owner = rest.rpartition("::")[0].replace("::", ".")
        return not self._edited_in(path).isdisjoint([_EVERYTHING, rest.replace("::", "."), f"{owner}.{_EVERYTHING}"])

    @cached_property
    def _shared(self) -> set[str]:
        """The words that lead to an edit in the files which tests share: data, helpers and fixtures."""
        paths = [file.head_path for file in self._change.files if self._change.kind(file.head_path) == "test"]
        words = {word for path in paths if not is_python(path) for word in _data_words(path)}
        conftests = [path for path in self._change.head.tree if path.endswith("conftest.py")]
        for path in [*filter(_is_helper, paths), *conftests]:
            words |= {name.partition(".")[0] for name in self._reached(path, words)}
        return words - {_EVERYTHING}

    def _edited_in(self, path: str) -> set[str]:
        if path not in self._edited:
            self._edited[path] = self._reached(path, self._shared)
        return self._edited[path]

    def _reached(self, path: str, words: set[str]) -> set[str]:
        """The file's definitions that were edited, and those that name an edited one."""
        if not words and not self._change.touches([path]):
            return set()
        before = _definitions(self._change.base.sources([path]).get(path, ""))
        after = _definitions(self._change.head.sources([path]).get(path, ""))
        edited = {name for name in before | after if not self._is_same(before.get(name, ""), after.get(name, ""))}
        mentions = {name: set(_WORD.findall(code)) for name, code in after.items()}
        while True:
            leads = words | {word for name in edited for word in name.split(".")[-1:]} | _whole_classes(edited)
            if not (more := {name for name in mentions.keys() - edited if mentions[name] & leads}):
                return edited
            edited |= more

    def _is_same(self, before: str, after: str) -> bool:
        return after in (before, _WORD.sub(lambda word: self._renames.get(word[0], word[0]), before))


def _whole_classes(edited: set[str]) -> set[str]:
    """The classes in which more than a test was edited."""
    members = (name.rpartition(".") for name in edited)
    return {owner for owner, _, member in members if owner and not member.startswith("test")}


def _is_helper(path: str) -> bool:
    return is_python(path) and not PurePosixPath(path).name.startswith("test_")


def _data_words(path: str) -> set[str]:
    file = PurePosixPath(path)
    return set(_WORD.findall(f"{file.parent.name} {file.stem}")) - {"test", "tests"}


def _definitions(source: str) -> Definitions:
    found: Definitions = {}
    try:
        for name, node in _named(parse_python(source).body, ""):
            found[name] = found.get(name, "") + ast.unparse(node)
    except (SyntaxError, ValueError, RecursionError):
        return {_EVERYTHING: source}
    return found


def _named(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from ((f"{prefix}{node.name}.{_EVERYTHING}", part) for part in (*node.bases, *node.decorator_list))
            yield from _named(node.body, f"{prefix}{node.name}.")
        else:
            yield from ((prefix + (_EVERYTHING if _IMPLICIT.match(name) else name), node) for name in _bound(node))


def _bound(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return [_EVERYTHING if "autouse" in "".join(map(ast.unparse, node.decorator_list)) else node.name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return []
    return [_EVERYTHING]
