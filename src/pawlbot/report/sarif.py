"""Findings as SARIF 2.1.0, for code scanning."""

import json
import os
from typing import Any
from urllib.parse import quote

from pawlbot import __version__
from pawlbot.report.annotations import Annotation, ResultWithFindings, annotations

_MOST_RESULTS = 25_000  # GitHub refuses a run with more
_LEVELS = {"failure": "error", "warning": "warning", "notice": "note"}


def to_sarif(result: ResultWithFindings) -> str:
    marks = annotations(result)[:_MOST_RESULTS]
    rules = [{"id": rule, "shortDescription": {"text": rule}} for rule in sorted({mark.rule for mark in marks})]
    run = {
        "tool": {"driver": {"name": "Pawl", "version": __version__, "rules": rules}},
        "automationDetails": {"id": f"pawl/{result.kind}/"},
        "results": [_result(mark) for mark in marks],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _result(mark: Annotation) -> dict[str, Any]:
    location = {"artifactLocation": {"uri": quote(os.fsencode(mark.path))}, "region": {"startLine": mark.line}}
    return {
        "ruleId": mark.rule,
        "level": _LEVELS[mark.level],
        # In a SARIF message, square brackets make a link.
        "message": {"text": mark.message.replace("[", r"\[").replace("]", r"\]")},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"pawlKey/v1": mark.key},
        "suppressions": [{"kind": "external", "justification": "Waived"}] * mark.waived,
    }
