"""The gate and the serverless bot install only some of Pawl's dependencies. No path of theirs may need another."""

import ast
import re
from importlib.metadata import packages_distributions

import pytest

from tests.job.imports import modules_reached
from tests.support.source import MODULES, SOURCE, tree_of
from tests.test_packaging import PROJECT, names

ROOT = SOURCE.parent
# `job measure` and `job fetch` are the run Action's, which installs everything. Only the first starts a kind of run.
OF_THE_RUNNER = [
    f"pawlbot.{name}" for name in ("job.measure", "job.prepare", "bench.run", "explore.run", "difftest.run")
]
REPORTS = [module for module in MODULES if module.startswith("pawlbot.report.")]  # their names are put together
JOBS = {"gate": "pawlbot.cli.job", "bot/reconcile": "pawlbot.cli.reconcile"}
ESTIMATES = "pawlbot.estimates"


def reached(action):
    return modules_reached(["pawlbot.__main__", JOBS[action], *REPORTS], never=OF_THE_RUNNER)


@pytest.mark.parametrize("action", JOBS)
def test_a_job_installs_exactly_what_it_can_import(action):
    providers = packages_distributions()
    chains = {module: chain for module, chain in reached(action).items() if module not in {*MODULES, "scipy"}}
    needed = {names(providers[module][:1]).pop(): chain for module, chain in chains.items()}
    listed = set(re.findall(r"(?m)^[^#\n]+", (ROOT / action / "packages.txt").read_text()))
    assert {name: needed[name] for name in needed.keys() - listed} == {}
    assert listed == needed.keys() <= names(PROJECT["dependencies"])
    assert '"$GITHUB_ACTION_PATH/packages.txt"' in (ROOT / action / "action.yml").read_text()


@pytest.mark.parametrize("action", JOBS)
def test_no_job_calls_the_function_that_imports_scipy(action):
    """SciPy and NumPy would treble the installation. One function needs them, in a module that the bot uses."""
    trees = {module: tree_of(module) for module in reached(action).keys() & MODULES.keys()}
    estimates = tree_of(ESTIMATES)
    functions = [node for node in ast.walk(estimates) if isinstance(node, ast.FunctionDef)]
    assert not any("scipy" in words(node) for node in estimates.body if isinstance(node, ast.Import | ast.ImportFrom))
    needing = {"scipy"}
    for _ in functions:
        needing |= {function.name for function in functions if needing & words(function)}
    assert "critical_value" in needing
    assert [module for module, tree in trees.items() if module != ESTIMATES and needing & words(tree)] == []


def words(tree):
    fields = (getattr(node, field, None) for node in ast.walk(tree) for field in ("id", "attr", "name", "module"))
    return {word for text in fields if text for word in text.split(".")}


def test_the_names_that_are_put_together_are_known():
    """`modules_reached` sees only whole names. Whoever builds another must add its modules to the roots here."""
    building = re.compile(r"(?:resolve_name|import_module)\(\s*f\"")
    found = {module for action in JOBS for module in reached(action).keys() & MODULES.keys()}
    builders = {module.removeprefix("pawlbot.") for module in found if building.search(MODULES[module].read_text())}
    assert builders == {"cli.main", "config.rules", "report.render"}
