"""Reading JUnit XML."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.difftest.suite.cases import PASSED, SKIPPED, Case, CasePlace, SuiteRun
from pawlbot.errors import PawlError

MAX_REPORT_BYTES = 2**30

_ROOTS = ("testsuites", "testsuite")
_MOST_MESSAGE_CHARACTERS = 2000
_NODE_CAUSE = re.compile(r"\n  cause: (\w*Error)\b")
# XML forbids control characters, even as references. Tools write them all the same, most often to colour a message.
_CONTROL = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f](?:(?<=\x1b)\[[\d;]*m)?")
_CONTROL_REFERENCE = re.compile(rb"&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcef]|1[\da-f]));(?:\[[\d;]*m)?", re.I)
_FILE_AND_LINE = re.compile(r"(?!node_modules/)([^:\n]+):\d")
_CHUNK_BYTES = 2**14
_MOST_NAMESAKES = 100


@without_cycle_collection()
def read_junit(path: Path, run: SuiteRun, checkout: str) -> None:
    """Add a report's cases to `run`, named `classname::name`, without the path of the `checkout` that made them."""
    if path.stat().st_size > MAX_REPORT_BYTES:
        raise PawlError(f"`{path.name}` is over the limit of {MAX_REPORT_BYTES >> 30} GB")
    suites: list[str] = []
    seen: Counter[str] = Counter()  # the names in the current suite
    try:
        for event, element in _events(path):
            tag = _tag(element)
            if event == "start":
                if not suites and tag not in _ROOTS:
                    raise PawlError(f"`{path.name}` is not JUnit XML: it opens with `<{tag}>`")
                if tag in _ROOTS:
                    suites.append(element.get("name", ""))
                    seen.clear()
            elif tag == "testcase":
                _add_case(element, suites, seen, run, checkout)
                element.clear()
            elif tag in _ROOTS:
                suites.pop()
    except (ParseError, LookupError, ValueError) as error:
        raise PawlError(f"`{path.name}` is not JUnit XML: {error}") from error


def _events(path: Path) -> Iterator[Any]:
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    with path.open("rb") as file:
        is_wide = file.peek(2).startswith((BOM_UTF16_BE, BOM_UTF16_LE, b"<\0", b"\0<"))
        while chunk := file.read(_CHUNK_BYTES) + file.readline():
            parser.feed(chunk if is_wide else _CONTROL_REFERENCE.sub(b"", _CONTROL.sub(b"", chunk)))
            yield from parser.read_events()
    parser.close()
    yield from parser.read_events()


def _tag(element: Element) -> str:
    return element.tag if element.tag[0] != "{" else element.tag.rpartition("}")[2]


def _add_case(element: Element, suites: Sequence[str], seen: Counter[str], run: SuiteRun, checkout: str) -> None:
    name = element.get("name", "").strip()  # jest starts it with a space, outside a `describe`
    for child in element:
        # This is how pytest reports a module whose cases it never got to see.
        if child.get("message") in ("collection failure", "collection skipped"):
            group = ".".join(filter(None, (element.get("classname"), name))) or "."
            run.groups[group] = SKIPPED if _tag(child) == "skipped" else Case("failed", _last_error(child))
            return
    owner = _owner(element, suites)
    name, case = (f"{owner}::{name}" if owner else name).replace(checkout, "<checkout>"), _outcome(element)
    run.record(name, case)
    seen[name] += 1
    failed = case.status == "failed"
    file = element.get("file", "").removeprefix(f"{checkout}/") or (_failing_file(element, checkout) if failed else "")
    suite = suites[-1].replace(checkout, "<checkout>")
    places = run.places.setdefault(name, [])
    # Jest lists files in the order in which they finish, so a position is counted as narrowly as it can be.
    position = seen[name] if file else 1 + sum(place.suite == suite for place in places[-_MOST_NAMESAKES:])
    places.append(CasePlace(suite, file, position, failed))


def _failing_file(case: Element, checkout: str) -> str:
    """The project's last file in the stack of a failure, which in JavaScript is the test's own."""
    places = map(_FILE_AND_LINE.match, "".join(case.itertext()).split(f"{checkout}/")[:0:-1])
    return next((found[1] for found in places if found), "")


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
    return case.get("classname", "").strip() or suites[-1]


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
