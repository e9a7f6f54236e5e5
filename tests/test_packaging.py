import ast
import re
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

from tests.support.source import MODULES, tree_of

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
# These run inside a measured project's own pytest.
BORROWED = {"pytest", "_pytest", *(path.stem for path in (ROOT / "src/pawlbot/difftest/hooks").glob("pawl_*.py"))}


def names(requirements):
    return {re.sub(r"[_.]", "-", re.match(r"[\w.-]+", each)[0].lower()) for each in requirements}


def imported_packages():
    found = set()
    for module in MODULES:
        for node in ast.walk(tree_of(module)):
            if isinstance(node, ast.Import):
                found |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found.add(node.module.partition(".")[0])
    return found - sys.stdlib_module_names - BORROWED - {"pawlbot"}


def test_the_dependencies_are_what_the_source_imports():
    providers = packages_distributions()
    imported = names(providers.get(package, [package])[0] for package in imported_packages())
    assert imported == names([*PROJECT["dependencies"], *EXTRAS["optuna"], *EXTRAS["postgres"]])


def test_every_dependency_is_pinned():
    pins = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line]
    assert names([*PROJECT["dependencies"], *chain(*EXTRAS.values())]) - {"pawlbot"} <= names(pins)


def test_a_class_name_has_one_meaning():
    modules = map(tree_of, MODULES)
    counts = Counter(node.name for module in modules for node in module.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
