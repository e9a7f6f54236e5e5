"""`tolerance`: a test that now accepts a larger error. It reads the diff's lines, so it works in any language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pawlbot.git.patch import FilePatch, Sign
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed

_NUMBER = r"(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d{1,3})?+"
_NAME = r"[A-Za-z_]\w{0,60}+"
# `atol=1e-3`, `"atol": 1e-3`, `atol: float = 1e-3` and `atol, rtol = 1e-3, 1e-2`, but not `atol=2 * eps`.
_ASSIGNMENT = re.compile(
    rf"(?:^\s*+({_NAME}(?:, {_NAME}){{1,3}}) = |(?<!\w)({_NAME})(?:[\"']: ?|(?:: float)? ?= ?))"
    rf"\(?({_NUMBER}(?:, {_NUMBER}){{0,3}})f?(?!\s*+[-+*/\w.])"
)
_ERROR_ALLOWED = re.compile(r"(?:\w+_)?(?:[ar]|abs|rel)?tol(?:erance)?(?:_\w+)?|rel|abs", re.IGNORECASE)
_DIGITS_REQUIRED = ("places", "decimal")


class _Tolerance(NamedTuple):
    value: str
    line: int


def findings(review: Review) -> Iterator[ReviewFinding]:
    for patch in review.by_kind["test"]:
        if patch.removed and (loosened := list(_loosened(patch))):
            changes = dict.fromkeys(f"`{name}` {old.value} → {new.value}" for name, old, new in loosened)
            wording = Wording(
                f"A test's tolerance is loosened: {listed(list(changes), 3)}.",
                "It may hide a loss of accuracy.",
                "Say why the error grew.",
            )
            yield finding("tolerance", patch.path, Location(patch.path, min(new.line for *_, new in loosened)), wording)


def _loosened(patch: FilePatch) -> Iterator[tuple[str, _Tolerance, _Tolerance]]:
    """A hunk's values are paired in order, and only when it has as many of that name on both sides."""
    for hunk in patch.hunks.split(b"\n@@")[1:]:
        part = patch._replace(hunks=b"\n@@" + hunk)
        before, after = _tolerances(part, b"-"), _tolerances(part, b"+")
        for name, olds in before.items():
            if len(olds) == len(news := after.get(name, [])):
                pairs = zip(olds, news, strict=True)
                yield from ((name, old, new) for old, new in pairs if _is_looser(name, old, new))


def _is_looser(name: str, old: _Tolerance, new: _Tolerance) -> bool:
    before, after = float(old.value), float(new.value)
    return after < before if name in _DIGITS_REQUIRED else after > before


def _tolerances(patch: FilePatch, sign: Sign) -> dict[str, list[_Tolerance]]:
    found: dict[str, list[_Tolerance]] = {}
    lines = patch.text(sign).decode(errors="replace").split("\n")
    for number, line in zip(patch.line_numbers(sign), lines, strict=False):
        for several, one, values in _ASSIGNMENT.findall(re.split("#|//", line, maxsplit=1)[0]):
            for name, value in zip((several or one).split(", "), values.split(", "), strict=False):
                if name in _DIGITS_REQUIRED or _ERROR_ALLOWED.fullmatch(name):
                    found.setdefault(name, []).append(_Tolerance(value, number))
    return found
