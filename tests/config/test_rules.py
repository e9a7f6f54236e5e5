import re
import subprocess
import sys
from pathlib import Path

import pawlbot
from pawlbot.config.gate import Limits, limits_by_metric
from pawlbot.config.rules import GATE_REGISTRY, GATE_RULES, LIMITS, REVIEW_REGISTRY, REVIEW_RULES
from pawlbot.gate.rule import GateRule

SOURCE = Path(pawlbot.__file__).parent
ENTRIES = (*GATE_REGISTRY, *REVIEW_REGISTRY)


def test_every_rule_module_is_registered_and_the_reverse():
    files = [*SOURCE.glob("gate/**/*.py"), *SOURCE.glob("review/**/*.py")]
    rules = [file for file in files if re.search(r"^(def findings\(|class \w+\(GateRule\))", file.read_text(), re.M)]
    modules = sorted(".".join(file.relative_to(SOURCE).with_suffix("").parts) for file in rules)
    assert modules == sorted(entry.target.partition(":")[0] for entry in ENTRIES)
    assert all(callable(entry.load().findings) for entry in ENTRIES)
    assert all(isinstance(entry.load(), GateRule) for entry in GATE_REGISTRY)


def test_each_name_has_one_rule_and_each_limit_a_name():
    names = GATE_RULES + REVIEW_RULES
    assert len(set(names)) == len(names)
    assert tuple(limits_by_metric(Limits())) == (*LIMITS, "duplicate-code")


def test_reading_the_registry_imports_no_rule():
    program = "import sys, pawlbot.config.rules; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert [name for name in imported if name.startswith(("pawlbot.gate", "pawlbot.review", "pawlbot.code"))] == []
