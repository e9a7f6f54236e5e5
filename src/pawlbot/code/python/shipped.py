"""Asides are files named like tests, benchmarks or examples. Production code may depend on one all the same."""

import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import basename, dirname, join

from pawlbot.code.python.language import modules_of
from pawlbot.code.python.modules import folders_of
from pawlbot.code.python.source import IMPORTS_AN_ASIDE, MANIFESTS
from pawlbot.code.revision import Revision

# Benchmarks, examples, scripts and test runners may borrow from the tests.
_DEVELOPMENT = re.compile(
    r"(^|/)(bench\w*|examples?|scripts?|tools|bin|\.\w+)/|(^|/)(setup|noxfile)\.py$|(?<![a-z])(py|unit|run|doc)?test"
)
_ENTRY_POINT = re.compile(r"=[ \"']*+([\w.]++) *+: *+\w")
_IMPORTED_BY_NAME = re.compile(r"(?:import_module|__import__)\(\s*+[\"']([\w.]++)")


def shipped_asides(revision: Revision, is_aside: Callable[[str], bool], ships: Callable[[str], bool]) -> set[str]:
    """Those that it imports, also through other asides, or installs as a command."""
    commands = set(_entry_points(revision, ships))
    importers = revision.mentioning([IMPORTS_AN_ASIDE])[IMPORTS_AN_ASIDE]
    frontier = {path for path in importers if ships(path) and (path in commands or not _DEVELOPMENT.search(path))}
    frontier.update(filter(is_aside, commands))
    reached = set(frontier)
    while frontier:
        frontier = set(filter(is_aside, _loaded_by(revision, frontier))) - reached
        reached |= frontier
    return set(filter(is_aside, reached))


def _entry_points(revision: Revision, ships: Callable[[str], bool]) -> Iterator[str]:
    manifests = [path for path in revision.tree if basename(path) in MANIFESTS and ships(path)]
    for path, text in revision.sources(manifests).items():
        for name in _ENTRY_POINT.findall(re.sub(r"#.*", "", text)):
            if found := modules_of(revision).find(name, join(dirname(path), "setup.py")):
                yield found


def _loaded_by(revision: Revision, paths: Iterable[str]) -> set[str]:
    """The modules that these files import, and the packages around those."""
    modules, files = modules_of(revision), revision.facts(paths)
    found = {modules.target_of(path, row) for path, facts in files.items() for row in facts.imports}
    dynamic = [path for path, facts in files.items() if {"import_module", "__import__"}.intersection(facts.uses)]
    for path, source in revision.sources(dynamic).items():
        found.update(modules.find(name, path) for name in _IMPORTED_BY_NAME.findall(source))
    loaded = set(filter(None, found))
    return loaded | {package for folder in folders_of(loaded) if (package := f"{folder}/__init__.py") in revision.tree}
