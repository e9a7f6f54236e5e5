"""Jupyter notebooks as Python source. Each line of code keeps the number that it has in the notebook's file."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from textwrap import dedent
from typing import Any

from pawlbot.code.facts import Facts
from pawlbot.code.python.measuring import cognitive_complexities, maintainability_index, measure
from pawlbot.code.text import LFS_POINTER, decode_text, words_of

_SOURCE_KEY = re.compile(r'"source"\s*:\s*(?=(\[?\s*))')
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun)")
# `%magic`, `!command`, `name = !command` and `name?`, with any lines that continue them.
_IPYTHON = re.compile(r"^([ \t]*)(?:(?:[\w., ]+= *)?(?:%+[a-z]|!(?!=))(?:.*\\\n)*.*|\?.*|[\w.]+\?+)$", re.MULTILINE)
_NOT_A_NOTEBOOK = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def measure_notebook(content: bytes) -> Facts:
    """Cells run one at a time, so code outside functions has the score of its worst cell."""
    if content.startswith(LFS_POINTER):
        return Facts("link")
    try:
        cells = _cells(content)
    except _NOT_A_NOTEBOOK as error:
        return Facts("syntax", f"it is not a notebook's JSON ({error})", getattr(error, "lineno", None))
    facts = measure(_joined(cells).encode(errors="replace"))
    if facts.problem:
        return facts
    alone = (measure(code.encode(errors="replace")) for _, code in cells)
    module = facts.module._replace(
        complexity=max((cell.module.complexity for cell in alone if not cell.problem), default=1),
        length=sum(len(code.splitlines()) for _, code in cells),
    )
    return replace(facts, definitions=[module, *facts.units], unused=())


def notebook_source(content: bytes) -> str:
    try:
        return _joined(_cells(content))
    except _NOT_A_NOTEBOOK:
        return ""


def notebook_words(content: bytes) -> str:
    return words_of(notebook_source(content))


def notebook_cognitive(content: bytes) -> list[tuple[int, int]] | None:
    return cognitive_complexities(notebook_source(content).encode(errors="replace"))


def notebook_maintainability(content: bytes) -> int:
    return maintainability_index(notebook_source(content).encode(errors="replace"))


def _cells(content: bytes) -> list[tuple[int, str]]:
    """Each Python cell's code, after the number of lines that stand before it in the file."""
    text = decode_text(content)
    notebook = json.loads(text) if text.strip() else {}
    metadata = notebook.get("metadata", {})
    kernel = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
    if not (kernel or "python").lower().startswith("python"):
        return []
    places = _sources_in(text)
    cells = []
    for cell in notebook.get("cells", ()):
        offset = next((offset for offset, source in places if source == cell["source"]), 0)
        code = "".join(cell["source"]).replace("\r\n", "\n")
        if cell["cell_type"] == "code" and not _OTHER_LANGUAGE.match(code):
            cells.append((offset, _as_python(code)))
    return cells


def _sources_in(text: str) -> Iterator[tuple[int, Any]]:
    offset = position = 0
    for key in _SOURCE_KEY.finditer(text):
        offset, position = offset + text.count("\n", position, key.end(1)), key.end(1)
        yield offset, json.JSONDecoder().raw_decode(text, key.end())[0]


def _as_python(code: str) -> str:
    """Without IPython's own syntax. A line alone, such as `pip install x`, is a command if it is not Python."""
    plain = dedent(code)
    if not measure(plain.encode(errors="replace")).problem:
        return plain
    if "\n" not in plain.strip():
        return ""
    return _IPYTHON.sub(lambda found: f"{found[1]}''" + "\n" * found[0].count("\n"), plain)


def _joined(cells: list[tuple[int, str]]) -> str:
    lines: list[str] = []
    for offset, code in cells:
        lines += [""] * (offset - len(lines)) + code.removesuffix("\n").split("\n")
    return "\n".join(lines) + "\n"
