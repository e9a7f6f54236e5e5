"""Python as a `Language`, and a revision's Python modules."""

import re
import sys
from collections.abc import Callable, Collection
from weakref import WeakKeyDictionary

from pawlbot.code.facts import Facts, facts_from_json
from pawlbot.code.language import Language
from pawlbot.code.python.modules import Modules, module_of
from pawlbot.code.python.source import decode_leniently, is_python
from pawlbot.code.revision import Revision
from pawlbot.code.store import MAX_FILE_BYTES, Derivation

_MEASURING = "pawlbot.code.python.measuring"
_IMPORTS_A_TEST = re.compile(r"from [\w.]*test|import (?:[\w., ]*|\([^()]*)test")
# Benchmarks, examples, scripts and test runners may borrow from the tests.
_DEVELOPMENT = re.compile(r"(^|/)(bench\w*|examples?|scripts?|tools|bin|\.\w+)/|(^|/)(setup|noxfile)\.py$|test")


class Python(Language):
    name = "python"
    title = "Python"
    facts = Derivation(f"{_MEASURING}:measure", facts_from_json, Facts("too-large"), 150_000, ("radon", "vulture"))
    # A module too large to parse may still be the only user of a name.
    words = Derivation("pawlbot.code.python.source:python_words", str, "", 3_000_000, limit=4 * MAX_FILE_BYTES)
    cognitive = Derivation(f"{_MEASURING}:cognitive_complexities", lambda rows: rows, None, 500_000, ("complexipy",))
    maintainability = Derivation(f"{_MEASURING}:maintainability_index", int, 0, 50_000, ("radon",))
    conventions = "pawlbot.code.python.conventions:PythonConventions"
    too_deep = "is nested deeper than Python's parser allows (200 brackets, 100 blocks)"

    owns = staticmethod(is_python)
    decode = staticmethod(decode_leniently)

    def is_test(self, path: str) -> bool:
        return path.rpartition("/")[2] in ("tests.py", "conftest.py")

    def is_package_front(self, path: str) -> bool:
        return path.endswith("__init__.py")

    def was_always_read(self, path: str) -> bool:
        return path.endswith(".py")

    def shipped_tests(self, revision: Revision, tests: Collection[str], ships: Callable[[str], bool]) -> set[str]:
        suspects = [path for path in _possible_importers(revision, tests) if not _DEVELOPMENT.search(path)]
        sources = revision.sources(filter(ships, suspects))
        importers = [path for path, source in sources.items() if _IMPORTS_A_TEST.search(source)]
        rows = ((path, row) for path, facts in revision.facts(importers).items() for row in facts.imports)
        imported = {modules_of(revision).target_of(path, row) for path, row in rows}
        return {path for path in tests if path in imported}

    def version_problem(self, source: str) -> str | None:
        from pawlbot.code.python.ruff_process import python_that_parses

        needed = python_that_parses(source)
        return needed and (
            f"uses syntax of Python {needed}, and Pawl is running on 3.{sys.version_info.minor}. "
            f"Install Pawl under Python {needed} or newer"
        )


PYTHON = Python()
_modules: WeakKeyDictionary[Revision, Modules] = WeakKeyDictionary()


def modules_of(revision: Revision) -> Modules:
    if revision not in _modules:
        _modules[revision] = Modules(revision.paths_by_language[PYTHON], revision.source_roots)
    return _modules[revision]


def _possible_importers(revision: Revision, tests: Collection[str]) -> set[str]:
    words = list(map(_words_of_an_import, tests))
    mentions = {word: set(paths) for word, paths in revision.mentioning(set().union(*words)).items()}
    holders = (set.intersection(*map(mentions.__getitem__, needed)) for needed in words)
    return set(filter(is_python, set().union(*holders)))


def _words_of_an_import(path: str) -> set[str]:
    """The module's name, and the innermost part of its path that makes it a test."""
    parts = module_of(path).split("/")
    return {parts[-1], *[part for part in parts if "test" in part][-1:]}
