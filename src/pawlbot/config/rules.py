"""Which rules exist, and `[rules]`: whether each blocks, is a note, or is off.

A new rule is one module and one line here. Its module is imported only when it runs.
"""

import re
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, NamedTuple, Protocol, TypeVar

from pawlbot.config.section import Parsed
from pawlbot.errors import did_you_mean

Level = Literal["block", "note", "off"]
Evidence = Literal["code", "a moved base", "a description", "other pull requests"]
Subject_contra = TypeVar("Subject_contra", contravariant=True)
Finding_co = TypeVar("Finding_co", covariant=True)


class RuleCheck(Protocol[Subject_contra, Finding_co]):
    """A rule's code, as a module or an object. The caller applies the levels and the waivers to what it finds."""

    def findings(self, subject: Subject_contra, /) -> Iterable[Finding_co]: ...


class RuleEntry(NamedTuple):
    target: str  # its `RuleCheck` inside `pawlbot`: `module`, or `module:object`
    names: tuple[str, ...]  # under `[rules]` and in findings; several when one pass finds them all
    advisory: tuple[str, ...] = ()  # those that make only notes, unless `[rules]` sets them to "block"
    needs: Evidence = "code"  # a review that lacks it does not import the rule
    cue: str = ""  # nor does one where this pattern is in no changed file's path followed by its hunks

    def load(self) -> Any:
        module, _, name = self.target.partition(":")
        return resolve_name(f"pawlbot.{module}:{name}")  # without a colon, it would swallow an import error


LIMITS = (
    "cyclomatic-complexity",
    "cognitive-complexity",
    "function-lines",
    "nested-blocks",
    "arguments",
    "module-lines",
    "maintainability-index",
)
UNPARSABLE = "unparsable"  # the gate's rule, which the review reports too
GATE_REGISTRY = (
    RuleEntry("gate.rules.limits:RULE", LIMITS),
    RuleEntry("gate.rules.unparsable:RULE", (UNPARSABLE,)),
    RuleEntry("gate.rules.python.dead_code:RULE", ("dead-code",)),
    RuleEntry("gate.rules.duplicates:RULE", ("duplicate-code",)),
    RuleEntry("gate.rules.python.cycles:RULE", ("import-cycle",)),
    RuleEntry("gate.rules.python.lint:RULE", ("ruff",)),
    RuleEntry("gate.rules.policy:RULE", ("policy",)),
)
MANIFEST = (
    r"\A(?:[^\n]*/)?(?:pyproject\.toml|setup\.(?:py|cfg)"
    r"|(?:[^/\n]*(?:requirements|constraints)[^/\n]*|requirements/[^\n]+)\.(?:txt|in))(?![^\n])"
)
_NO_LINES = r"\A[^\n]*+\Z"
# In the order that a review lists its findings.
REVIEW_REGISTRY = (
    RuleEntry("review.merging.conflict", ("conflict", "overlap"), advisory=("overlap",), needs="a moved base"),
    RuleEntry(
        "review.references.broken_code",
        ("stale-reference", "broken-import", "undefined-name", "replaced-definition", "signature"),
    ),
    RuleEntry("review.references.stale_binding", ("stale-binding",)),
    RuleEntry("review.references.missing_file", ("missing-file",)),
    RuleEntry("review.description.absent_name", ("absent-name",), needs="a description"),
    RuleEntry("review.description.wrong_number", ("wrong-number",), needs="a description"),
    RuleEntry("review.description.undeclared_effect", ("undeclared-effect",), needs="a description"),
    RuleEntry("review.size", ("size",)),
    RuleEntry("review.api_break", ("api-break",), advisory=("api-break",)),
    RuleEntry(
        "review.tolerance", ("tolerance",), advisory=("tolerance",), cue=r"\n-.*(?:tol|TOL|rel|abs|places|decimal)"
    ),
    RuleEntry("review.dependencies.declared", ("dependency",), advisory=("dependency",), cue=MANIFEST),
    RuleEntry(
        "review.dependencies.undeclared", ("undeclared-import",), advisory=("undeclared-import",), cue=r"\n\+.*import "
    ),
    RuleEntry("review.submodule", ("submodule",), advisory=("submodule",), cue=r"\n\+Subproject commit"),
    RuleEntry("review.large_binary", ("large-binary",), advisory=("large-binary",), cue=_NO_LINES),
    RuleEntry("review.removed_tests", ("tests-removed",), advisory=("tests-removed",)),
    RuleEntry(
        "review.merging.open_overlap", ("open-overlap",), advisory=("open-overlap",), needs="other pull requests"
    ),
)
GATE_RULES = tuple(name for entry in GATE_REGISTRY for name in entry.names)
REVIEW_RULES = tuple(name for entry in REVIEW_REGISTRY for name in entry.names)
ADVISORY_RULES = tuple(name for entry in (*GATE_REGISTRY, *REVIEW_REGISTRY) for name in entry.advisory)
RUFF_SELECTOR = "[A-Z]+[0-9]*"
_RUFF_RULE = f"ruff:{RUFF_SELECTOR}"


def _parse_rule_name(name: str) -> str:
    known = GATE_RULES + REVIEW_RULES
    if name not in known and not re.fullmatch(_RUFF_RULE, name):
        raise ValueError(f"is not a rule.{did_you_mean(name, known)}")
    return name


RuleName = Annotated[
    str, Parsed(_parse_rule_name, {"anyOf": [{"enum": [*GATE_RULES, *REVIEW_RULES]}, {"pattern": f"^{_RUFF_RULE}$"}]})
]
