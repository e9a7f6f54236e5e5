"""Findings as marks on lines of code: as plain data, as an Actions job's workflow commands, and as SARIF 2.1.0."""

import json
import os
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from pawlbot import __version__
from pawlbot.report.document import printable
from pawlbot.report.gate import by_unit, describe
from pawlbot.results import gate, review
from pawlbot.results.baseline import BaselineResult

ResultWithFindings = gate.GateResult | BaselineResult | review.ReviewResult
Level = Literal["failure", "warning", "notice"]

_MAX_TITLE = 255
_MAX_MESSAGE = 4000
_COMMANDS = {"failure": "error", "warning": "warning", "notice": "notice"}
_SARIF_LEVELS = {"failure": "error", "warning": "warning", "notice": "note"}
_MOST_SARIF_RESULTS = 25_000  # GitHub refuses a run with more


class Annotation(NamedTuple):
    path: str  # empty for a finding about no file, which only `every_annotation` gives
    line: int
    level: Level
    title: str
    message: str
    rule: str
    key: str
    waived: bool


def annotations(result: ResultWithFindings) -> list[Annotation]:
    """The findings that belong to a file, the most important first."""
    return [annotation for annotation in every_annotation(result) if annotation.path]


def every_annotation(result: ResultWithFindings) -> list[Annotation]:
    return sorted(_annotations(result), key=lambda annotation: list(_COMMANDS).index(annotation.level))


def to_workflow_commands(result: ResultWithFindings) -> str:
    lines = []
    for mark in every_annotation(result):
        place = f"file={_property(mark.path)},line={mark.line}," if mark.path else ""
        lines.append(f"::{_COMMANDS[mark.level]} {place}title={_property(mark.title)}::{_data(mark.message)}\n")
    return "".join(lines)


def to_sarif(result: ResultWithFindings) -> str:
    marks = annotations(result)[:_MOST_SARIF_RESULTS]
    rules = [_sarif_rule(rule) for rule in sorted({mark.rule for mark in marks})]
    run = {
        "tool": {"driver": {"name": "Pawl", "version": __version__, "rules": rules}},
        "automationDetails": {"id": f"pawl/{result.kind}/"},
        "results": [_sarif_result(mark) for mark in marks],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _sarif_rule(rule: str) -> dict[str, Any]:
    from pawlbot.config.manual import rule_url

    described = {"id": rule, "shortDescription": {"text": rule}}
    if not (url := rule_url(rule)):
        return described
    # Some viewers show only `help`.
    return described | {"helpUri": url, "help": {"text": url, "markdown": f"[Meaning and fix](<{url}>)"}}


def _sarif_result(mark: Annotation) -> dict[str, Any]:
    location = {"artifactLocation": {"uri": quote(os.fsencode(mark.path))}, "region": {"startLine": mark.line}}
    return {
        "ruleId": mark.rule,
        "level": _SARIF_LEVELS[mark.level],
        # In a SARIF message, square brackets make a link.
        "message": {"text": mark.message.replace("[", r"\[").replace("]", r"\]")},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"pawlKey/v1": mark.key},
        "suppressions": [{"kind": "external", "justification": "Waived"}] if mark.waived else [],
    }


def _annotations(result: ResultWithFindings) -> Iterator[Annotation]:
    if isinstance(result, review.ReviewResult):
        for remark in result.findings:
            yield _annotation(remark, remark.rule, f"{remark.problem} {remark.impact} {remark.action}")
        return
    for group in by_unit([found for found in result.findings if found.status in ("new", "worse")]):
        yield _annotation(group[0], group[0].metric, f"{describe(group)} {group[0].action}")


def _annotation(found: gate.GateFinding | review.ReviewFinding, rule: str, message: str) -> Annotation:
    return Annotation(
        path=found.path or "",
        line=max(found.line or 1, 1) if found.path else 1,
        level="failure" if found.blocking else "warning" if found.waived else "notice",
        title=(f"{rule} (waived)" if found.waived else rule)[:_MAX_TITLE],
        message=printable(message.strip())[:_MAX_MESSAGE],
        rule=rule,
        key=found.key,
        waived=found.waived,
    )


def _data(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
