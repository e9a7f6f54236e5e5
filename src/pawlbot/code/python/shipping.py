"""Files with a test's name that production code imports, and that therefore are production code."""

import re
from collections.abc import Callable, Collection

from pawlbot.code.paths import is_python
from pawlbot.code.revision import Revision

_IMPORTS_A_TEST = re.compile(r"from [\w.]*test|import (?:[\w., ]*|\([^()]*)test")


def imported_by_production(
    revision: Revision, tests: Collection[str], is_production: Callable[[str], bool]
) -> set[str]:
    suspects = filter(is_production, _possible_importers(revision, tests))
    importers = [path for path, source in revision.sources(suspects).items() if _IMPORTS_A_TEST.search(source)]
    rows = ((path, row) for path, facts in revision.facts(importers).items() for row in facts.imports)
    imported = {revision.modules.target_of(path, row) for path, row in rows}
    return {path for path in tests if path in imported}


def _possible_importers(revision: Revision, tests: Collection[str]) -> set[str]:
    words = list(map(_words_of_an_import, tests))
    mentions = {word: set(paths) for word, paths in revision.mentioning(set().union(*words)).items()}
    holders = (set.intersection(*map(mentions.__getitem__, needed)) for needed in words)
    return set(filter(is_python, set().union(*holders)))


def _words_of_an_import(path: str) -> set[str]:
    """The module's name, and the innermost part of its path that makes it a test."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return {parts[-1], *[part for part in parts if "test" in part][-1:]}
