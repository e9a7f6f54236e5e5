from dataclasses import is_dataclass
from typing import get_args, get_type_hints

import pytest

from pawlbot.config.loading import parse_config
from pawlbot.config.model import Config
from pawlbot.config.section import Loosens
from pawlbot.gate.rules.loosening import COMPARISONS, declarations, loosenings
from tests.gate.samples import blockers, gate

FILES = ["src/a.py", "src/kernels/k.cu", "vendor/lib/v.py"]
BENCH = '[bench.b]\ncommand = "run"\n'
VLLM = BENCH + 'format = "vllm"\n'
TIMED = BENCH + 'format = "pytest-benchmark"\n'
PROBE = '[difftest.probes.p]\ncommand = "run"\n'
ROUND = '[explore.r]\nbench = "b"\n'
PROPOSER = ROUND + 'space.A = {}\nproposer.command = "ask"\n'
OVERRIDE = '[[gate.overrides]]\npaths = ["{}"]\nlimits.arguments = {}\n'.format


def looser(before, after):
    return sorted(loosenings(parse_config(before.encode()), parse_config(after.encode()), FILES))


def keys_under(hint, covered=False):
    """Each key's name, type and declaration, and whether it is in a list that is declared never to loosen."""
    for inner in get_args(hint):
        yield from keys_under(inner, covered)
    for name, loosens in declarations(hint).items() if is_dataclass(hint) else ():
        kind = get_type_hints(hint)[name]
        yield f"{hint.__name__}.{name}", kind, loosens, covered
        unread = loosens is Loosens.NEVER and getattr(kind, "__origin__", None) in (list, tuple)
        yield from keys_under(kind, covered or unread)


def test_every_key_declares_what_loosens_it():
    keys = list(keys_under(Config))
    assert len(keys) > 100
    assert [name for name, kind, loosens, _ in keys if not (loosens or is_dataclass(kind))] == []
    assert [name for name, _, loosens, covered in keys if covered and loosens is not Loosens.NEVER] == []
    assert COMPARISONS.keys() == set(Loosens) == {loosens for _, _, loosens, _ in keys if loosens}


@pytest.mark.parametrize(
    ("table", "strict", "loose", "key"),
    [
        ("[rules]\n", 'tests-removed = "block"', "", "rules.tests-removed"),
        ("[review]\n", "", "size-limit = 1001", "review.size-limit"),
        ("[gate]\n", 'module-growth = "block"', "", "gate.module-growth"),
        ("[gate]\n", "judge-tests = true", "", "gate.judge-tests"),
        ("[gate]\n", 'exclude = ["vendor/lib/**"]', 'exclude = ["vendor/**"]', "gate.exclude.vendor/**"),
        ("[gate]\n", 'exclude = ["/later"]', 'exclude = ["later"]', "gate.exclude.later"),
        ("[gate]\n", 'exclude = ["x/*.py"]', 'exclude = ["x/**/*.py"]', "gate.exclude.x/**/*.py"),
        ("[gate]\n", 'exclude = ["*.py", "!b.py"]', 'exclude = ["*.py"]', "gate.exclude.!b.py"),
        ("[gate.limits]\n", "maintainability-index = 9", "", "gate.limits.maintainability-index"),
        ("", OVERRIDE("later/", 4), "", "gate.overrides.arguments"),
        ("", "", OVERRIDE("[xy].py", 9), "gate.overrides.arguments"),
        ("[bot]\n", "", 'long-lived = ["*"]', "bot.long-lived.*"),
        ("[bot]\n", 'long-lived = ["v/1"]', 'long-lived = ["v/*"]', "bot.long-lived.v/*"),
        ("[bot]\n", "", "baseline-pull-request = false", "bot.baseline-pull-request"),
        ("[bot.bench]\n", "", "every-push = true", "bot.bench.every-push"),
        ("[bot.explore]\n", "", 'timeout = "4h"', "bot.explore.timeout"),
        ("[bot.difftest]\n", "", "concurrent-runs = 5", "bot.difftest.concurrent-runs"),
        ("", BENCH, "", "bench.b"),
        (BENCH, "", 'margin = "99%"', "bench.b.margin"),
        (BENCH, 'inputs = ["later/**"]', "", "bench.b.inputs"),
        (BENCH, 'inputs = ["src/**"]', 'inputs = ["src/kernels/"]', "bench.b.inputs"),
        (BENCH + 'env.N = "{n}"\n', "matrix.n = [1, 2]", "matrix.n = [1]", "bench.b.matrix.n.2"),
        (BENCH, "", "budget.runs = 62", "bench.b.budget.runs"),
        (BENCH, 'budget.time = "1h"', "", "bench.b.budget.time"),
        (BENCH, "", 'pass-env = ["TOKEN"]', "bench.b.pass-env.TOKEN"),
        (BENCH, "", 'paths = ["src/"]', "bench.b.paths"),
        (BENCH, 'paths = ["src/**"]', 'paths = ["src/kernels/**"]', "bench.b.paths"),
        (BENCH, 'paths = ["src/*"]', 'paths = ["src/*", "!src/a.py"]', "bench.b.paths"),
        (
            BENCH + 'setup = "make"\n',
            'setup-cache = ["README", "src/"]',
            'setup-cache = ["README"]',
            "bench.b.setup-cache",
        ),
        (BENCH, "guards.g.max = 0", "guards.g.max = 0.5", "bench.b.guards.g.max"),
        (BENCH, "guards.g.min = -1", "guards.g.min = -2", "bench.b.guards.g.min"),
        (BENCH + "guards.g.min = 0\n", "guards.g.max = 1", "", "bench.b.guards.g.max"),
        (BENCH + "guards.g.max = 1\n", "guards.g.tolerance = 0", "", "bench.b.guards.g.tolerance"),
        (BENCH, "guards.g = {}", "", "bench.b.guards.g"),
        (BENCH, "guards.g = {}", "guards.g.tolerance = 0.1", "bench.b.guards.g.tolerance"),
        (BENCH, 'guards.g.better = "equal"', 'guards.g.better = "lower"', "bench.b.guards.g.better"),
        (BENCH + 'guards."*" = {}\n', "", 'guards.g.tolerance = "9%"', "bench.b.guards.g.tolerance"),
        (VLLM, "", 'metrics."*".primary = false', "bench.b.metrics.*.primary"),
        (BENCH + "metrics.a = {}\n", "metrics.m = {}", "", "bench.b.metrics.m"),
        (BENCH, "metrics.m = {}", 'metrics.m.margin = "4%"', "bench.b.metrics.m.margin"),
        (BENCH, 'metrics.m.margin = "1%"', "metrics.m = {}", "bench.b.metrics.m.margin"),
        (BENCH, "metrics.m = {}", "metrics.m.primary = false", "bench.b.metrics.m.primary"),
        (BENCH, 'server.command = "serve"', "", "bench.b.server"),
        (ROUND, "budget.cost = 5", "", "explore.r.budget.cost"),
        (ROUND, "budget.cost-per-run = 5", "", "explore.r.budget.cost-per-run"),
        (ROUND, "", "max-pairs = 13", "explore.r.max-pairs"),
        ("", ROUND, "", "explore.r"),
        (PROPOSER, "", 'proposer.pass-env = ["KEY"]', "explore.r.proposer.pass-env.KEY"),
        ("", PROBE, "", "difftest.probes.p"),
        (PROBE, 'files = ["a"]', "", "difftest.probes.p.files.a"),
        (PROBE, "", 'ignore-text = [".*"]', "difftest.probes.p.ignore-text..*"),
        ("[difftest]\n", "", "tests.enabled = false", "difftest.tests.enabled"),
        ("[difftest]\n", "", "coverage = false", "difftest.coverage"),
        ("[difftest]\n", "", 'pass-env = ["TOKEN"]', "difftest.pass-env.TOKEN"),
        (ROUND, 'holdout = "other"', "", "explore.r.holdout"),
    ],
)
def test_one_way_loosens_and_the_way_back_does_not(table, strict, loose, key):
    assert looser(table + strict, table + loose) == [key]
    assert looser(table + loose, table + strict) == []


@pytest.mark.parametrize(
    ("table", "added", "key"),
    [
        (VLLM, 'guards.completed.tolerance = "99%"', "bench.b.guards.completed.tolerance"),
        (BENCH, 'guards.wall_time.tolerance = "99%"', "bench.b.guards.wall_time.tolerance"),
        (BENCH + 'metrics."a*" = {}\n', 'metrics."*_ms".primary = false', "bench.b.metrics.*_ms.primary"),
        (TIMED, 'metrics.test_a.margin = "50%"', "bench.b.metrics.test_a.margin"),
        (BENCH, "metrics.m.primary = false", "bench.b.metrics.wall_time"),
    ],
)
def test_a_new_entry_loosens_what_was_judged_without_it(table, added, key):
    assert looser(table, table + added) == [key]


@pytest.mark.parametrize(
    ("one", "other", "key"),
    [
        (BENCH, BENCH.replace("run", "true"), "bench.b.command"),
        (BENCH + 'metrics.m.better = "lower"', BENCH + 'metrics.m.better = "higher"', "bench.b.metrics.m.better"),
        (BENCH + 'guards.g.tolerance = "1%"', BENCH + "guards.g.tolerance = 0.01", "bench.b.guards.g.tolerance"),
        (PROBE, PROBE + 'inputs = ["*.py"]', "difftest.probes.p.inputs"),
        ("", '[difftest]\nenv.PYTEST_ADDOPTS = "-k smoke"', "difftest.env.PYTEST_ADDOPTS"),
        ("", '[difftest]\nsetup = "rm test_a.py"', "difftest.setup"),
        (BENCH, BENCH + 'setup = "echo exit >run.sh"', "bench.b.setup"),
        (VLLM + "metrics.a_ms = {}", VLLM + 'metrics.a_ms.better = "higher"', "bench.b.metrics.a_ms.better"),
        (BENCH, BENCH + 'teardown = "echo exit >run.sh"', "bench.b.teardown"),
        (PROBE, PROBE + "status = 1", "difftest.probes.p.status"),
        ("", '[difftest]\ntests.command = "pytest tests/one.py"', "difftest.tests.command"),
        ("", '[bot.difftest]\nrunner = ["self-hosted"]', "bot.difftest.runner"),
    ],
)
def test_an_edit_of_unknown_effect_loosens_both_ways(one, other, key):
    assert looser(one, other) == looser(other, one) == [key]


def test_a_larger_budget_is_worded_as_spending():
    old, new = (parse_config(text.encode()) for text in (BENCH, BENCH + "budget.runs = 62"))
    assert loosenings(old, new, []) == {"bench.b.budget.runs": "is raised, so a run may spend more"}


def test_a_new_round_must_fit_the_whole_budget_of_one_old_round():
    old = ROUND + 'budget.runs = 9\n[explore.s]\nbench = "b"\nbudget.time = "1m"\n'
    new = old + '[explore.t]\nbench = "b"\n'
    assert looser(old, new) == ["explore.t.budget.runs"]
    assert looser(old, new + "budget.runs = 9") == looser(old, new + 'budget.time = "30s"') == []


def test_a_new_round_is_granted_no_secret():
    assert looser("", PROPOSER + 'proposer.pass-env = ["KEY"]') == ["explore.r.proposer.pass-env.KEY"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", BENCH + 'margin = "20%"\npaths = ["src/"]\nbudget.runs = 200\n' + PROPOSER + PROBE),
        (BENCH, BENCH.replace("bench.b", "bench.renamed")),
        (BENCH, BENCH + 'timeout = "2h"\nguards.accuracy.tolerance = 0.01\nguards.p99.max = 200'),
        (BENCH + 'setup = "make"', BENCH + 'setup = "make"\nsetup-cache = ["Makefile"]'),
        (BENCH, BENCH + 'metrics.wall_time.better = "lower"'),
        (VLLM, VLLM + 'metrics.output_throughput.better = "higher"\nmetrics.median_ttft_ms.better = "lower"'),
        (BENCH + "metrics.a = {}", BENCH + 'metrics.a.unit = "s"\nmetrics.b = { better = "lower", margin = "9%" }'),
        (VLLM, VLLM + 'guards.p99_ttft_ms.tolerance = "10%"\nmetrics.p99_itl_ms.better = "lower"'),
        (VLLM + "metrics.output_throughput = {}", VLLM + 'metrics.output_throughput.margin = "1%"'),
        (BENCH + 'metrics."a*" = {}\n', BENCH + 'metrics."a*" = {}\nmetrics."b_*".primary = false'),
        (TIMED, TIMED + 'margin = "2%"'),
        (ROUND, ROUND + 'grid.A = [1, 2]\nmin-gain = "1%"\n[explore.s]\nbench = "b"'),
        ("", '[difftest]\nsetup-timeout = "1h"\n[bot.bench]\nrunner = ["gpu", "self-hosted"]'),
        ("", '[rules]\noverlap = "note"'),
    ],
)
def test_honest_edits_loosen_nothing(before, after):
    assert looser(before, after) == []


def test_the_gate_blocks_each_loosened_key(repo):
    loose = BENCH + 'margin = "99%"\n[bot]\nlong-lived = ["*"]\n'
    repo.change({"pawl.toml": BENCH + "guards.accuracy = {}\n"}, {"pawl.toml": loose})
    keys = ["bench.b.guards.accuracy", "bench.b.margin", "bot.long-lived.*"]
    assert blockers(gate(repo)) == [("policy", "pawl.toml", key) for key in keys]
    assert gate(repo, "--label", "baseline-raise")["verdict"] == "waived"


def test_other_runners_are_a_finding_even_for_a_new_benchmark():
    both, one = BENCH + 'runners = [["h100"], ["mi300"]]', BENCH + 'runners = [["h100"]]'
    assert looser(both, one) == looser(one, both) == looser("", one) == ["bench.b.runners"]
