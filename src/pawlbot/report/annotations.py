"""Findings as marks on lines of code: as plain data, and as an Actions job's workflow commands."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pawlbot.report.document import printable
from pawlbot.report.gate import describe
from pawlbot.results import gate, review
from pawlbot.results.baseline import BaselineResult

ResultWithFindings = gate.GateResult | BaselineResult | review.ReviewResult
Level = Literal["failure", "warning", "notice"]

_MAX_TITLE = 255
_MAX_MESSAGE = 4000
_COMMANDS = {"failure": "error", "warning": "warning", "notice": "notice"}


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


def _annotations(result: ResultWithFindings) -> Iterator[Annotation]:
    if isinstance(result, review.ReviewResult):
        for remark in result.findings:
            yield _annotation(remark, remark.rule, f"{remark.problem} {remark.impact} {remark.action}")
        return
    for found in result.findings:
        if found.status in ("new", "worse"):
            yield _annotation(found, found.metric, f"{describe(found)} {found.action}")


def _annotation(found: gate.GateFinding | review.ReviewFinding, rule: str, message: str) -> Annotation:
    return Annotation(
        path=found.path or "",
        line=max(found.line or 1, 1) if found.path else 1,
        level="failure" if found.blocking else "warning" if found.waived else "notice",
        title=f"{rule}{' (waived)' * found.waived}"[:_MAX_TITLE],
        message=printable(message.strip())[:_MAX_MESSAGE],
        rule=rule,
        key=found.key,
        waived=found.waived,
    )


def _data(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
