"""`[rules]`: whether each metric and review rule blocks, is a note, or is off."""

import re
from typing import Annotated, Literal

from pawlbot.config.section import Parsed
from pawlbot.errors import did_you_mean

Level = Literal["block", "note", "off"]

GATE_RULES = (
    "cyclomatic-complexity",
    "cognitive-complexity",
    "function-lines",
    "nested-blocks",
    "arguments",
    "module-lines",
    "maintainability-index",
    "dead-code",
    "duplicate-code",
    "import-cycle",
    "ruff",
    "unparsable",
    "policy",
)
REVIEW_RULES = (
    "conflict",
    "overlap",
    "stale-reference",
    "signature",
    "absent-name",
    "wrong-number",
    "undeclared-effect",
    "size",
    "tests-removed",
    "open-overlap",
)
_RUFF_RULE = r"ruff:[A-Z]+[0-9]*"


def _parse_rule_name(name: str) -> str:
    known = GATE_RULES + REVIEW_RULES
    if name not in known and not re.fullmatch(_RUFF_RULE, name):
        raise ValueError(f"is not a rule.{did_you_mean(name, known)}")
    return name


RuleName = Annotated[
    str, Parsed(_parse_rule_name, {"anyOf": [{"enum": [*GATE_RULES, *REVIEW_RULES]}, {"pattern": f"^{_RUFF_RULE}$"}]})
]
