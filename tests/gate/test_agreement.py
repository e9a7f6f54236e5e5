"""The gate reads few files, and must still say what a scan of both whole trees says."""

import random

import pytest

from pawlbot.code.change import Change
from pawlbot.gate.baseline.survey import survey
from pawlbot.gate.run import run_gate
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository
from tests.gate.samples import branchy, steps

MODULES = [f"m{number}" for number in range(5)]


def random_module(name, chance):
    others = [other for other in MODULES if other != name]
    source = "".join(f"import {other}\nprint({other})\n" for other in others if chance.random() < 0.2)
    source += "".join(f"print(x._{other}_work)\n" for other in others if chance.random() < 0.25)
    source += f"# _{chance.choice(others)}_work\n" + branchy(f"_{name}_work", chance.choice([2, 22, 24]), word=name)
    return source + steps(f"__{name}__", 12, word=chance.choice(["apple", "pear", "plum", "fig", "lime"]))


@pytest.mark.parametrize("seed", range(12))
def test_empty_cache_warm_cache_and_whole_tree_agree(repo, tmp_path, seed):
    chance = random.Random(seed)
    base = {f"{name}.py": random_module(name, chance) for name in MODULES}
    repo.change(base, {f"{name}.py": random_module(name, chance) for name in chance.sample(MODULES, 1)})
    with open_repository(repo.path) as repository:
        comparison = compare(repository, "main", "change")
        cold, warm = (run_gate(Change(comparison, tmp_path / "cache")) for _ in range(2))
        trees = [survey(repository, side, cache=tmp_path / "cache") for side in (comparison.base, comparison.head)]
        assert cold == warm == run_gate(Change(comparison, tmp_path / "cache"))
    before, after = (tree.as_baseline() for tree in trees)
    grown = {place for place, value in after.items() if value > before.get(place, 0)}
    blocked = {(found.metric, found.path, found.entry) for found in cold.findings if found.blocking}
    # A whole tree charges every member of a copy or a cycle, and the gate only the newcomer.
    shared = ("duplicate-code", "import-cycle")
    assert {place for place in blocked if place[0] not in shared} == {
        place for place in grown if place[0] not in shared
    }
    assert {place[0] for place in grown} <= {place[0] for place in blocked}
    assert blocked <= after.keys()


def test_check_says_why_debt_that_the_gate_passed_is_only_a_note(repo):
    repo.commit({"pawl-baseline.txt": "# pawl baseline, format 2\n", "a.py": "def f(a): ...\nf(1)\n"})
    repo.commit({"a.py": f"def f(a, {', '.join(f'{name}=0' for name in 'bcdefghij')}): ...\nf(1)\n"})
    checked = repo.pawl("baseline", "check")
    assert (checked.status, "limit 8 (the gate allows it)" in checked.stdout) == (0, True)
