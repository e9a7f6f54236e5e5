"""Reading JUnit XML."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.difftest.suite.cases import PASSED, SKIPPED, Case, SuiteRun
from pawlbot.errors import PawlError

MAX_REPORT_BYTES = 2**30

_ROOTS = ("testsuites", "testsuite")
_MOST_MESSAGE_CHARACTERS = 2000
_NODE_CAUSE = re.compile(r"\n  cause: (\w*Error)\b")


@without_cycle_collection()
def read_junit(path: Path, run: SuiteRun, checkout: str) -> None:
    """Add a report's cases to `run`, named `classname::name`, without the path of the `checkout` that made them."""
    if path.stat().st_size > MAX_REPORT_BYTES:
        raise PawlError(f"`{path.name}` is over the limit of {MAX_REPORT_BYTES >> 30} GB")
    suites: list[str] = []
    try:
        for event, element in iterparse(path, ("start", "end")):
            tag = _tag(element)
            if event == "start":
                if not suites and tag not in _ROOTS:
                    raise PawlError(f"`{path.name}` is not JUnit XML: it opens with `<{tag}>`")
                if tag in _ROOTS:
                    suites.append(element.get("name", ""))
            elif tag == "testcase":
                _add_case(element, suites, run, checkout)
                element.clear()
            elif tag in _ROOTS:
                suites.pop()
    except (ParseError, LookupError, ValueError) as error:
        raise PawlError(f"`{path.name}` is not JUnit XML: {error}") from error


def _tag(element: Element) -> str:
    return element.tag if element.tag[0] != "{" else element.tag.rpartition("}")[2]


def _add_case(element: Element, suites: Sequence[str], run: SuiteRun, checkout: str) -> None:
    name = element.get("name", "")
    for child in element:
        # This is how pytest reports a module whose cases it never got to see.
        if child.get("message") in ("collection failure", "collection skipped"):
            group = ".".join(filter(None, (element.get("classname"), name))) or "."
            run.groups[group] = SKIPPED if _tag(child) == "skipped" else Case("failed", _last_error(child))
            return
    owner = _owner(element, suites)
    run.record((f"{owner}::{name}" if owner else name).replace(checkout, "<checkout>"), _outcome(element))


def _outcome(element: Element) -> Case:
    case = SKIPPED if element.get("status") in ("notrun", "disabled", "skipped") else PASSED
    for child in element:
        tag = _tag(child)
        if tag in ("failure", "error"):
            return Case("failed", _message(child))
        if tag == "skipped":
            case = SKIPPED
            if child.get("type") == "todo":  # Node adds the failure that is expected of it
                break
    return case


def _owner(case: Element, suites: Sequence[str]) -> str:
    # Node gives every case this one class, so only the suites around it tell two cases of one name apart.
    if case.get("classname") == "test" and any(suites):
        return "::".join(filter(None, suites))
    return case.get("classname") or suites[-1]


def _message(failure: Element) -> str:
    message = (failure.get("message") or failure.text or "").strip()[:_MOST_MESSAGE_CHARACTERS]
    cause = _NODE_CAUSE.search(failure.text or "")
    kind = cause[1] if cause else failure.get("type", "")
    if kind[-5:] in ("Error", "ption") and not message.startswith(kind):
        return f"{kind}: {message}"
    return f"Error: {message}" if _tag(failure) == "error" else message


def _last_error(failure: Element) -> str:
    errors = [line[1:].strip() for line in (failure.text or "").splitlines() if line.startswith("E ")]
    return errors[-1][:_MOST_MESSAGE_CHARACTERS] if errors else "Error: collection failed"
