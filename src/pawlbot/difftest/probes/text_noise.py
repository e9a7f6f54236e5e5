"""Setting aside the parts of a text that differ between two runs of the same code."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

# A time, an id, a number or one step of a path is a single token. What is joined to it is not, and is still compared.
_TOKEN = re.compile(
    r"""(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d(?::\d\d)?(?:\.\d+)?\w*
    | \w{8}(?:-\w{4}){3}-\w{12}
    | (?:(?<!\w)[-+])?\d+(?:\.\d+)*(?:e[-+]\d\d(?!\w))?\w*
    | \w+ | \s+ | .""",
    re.DOTALL | re.VERBOSE,
)
# Some random ids hold a hyphen only now and then, so that the runs agree only on these longer tokens.
_JOINED_TOKEN = re.compile(r"\w+(?:[.:+-]\w+)*|\s+|.", re.DOTALL)
_WORD = re.compile(r"\w+")
# Aligning takes quadratic time at worst, so longer stretches are paired by position.
_MOST_ALIGNED_LINES = 2000


def settle_text(first: str, second: str, head: str, noise: list[str]) -> str:
    """`head`, reading as `first` wherever the base's runs `first` and `second` disagree. Adds to `noise` what did."""
    if first == second:
        return head
    first_lines, second_lines, head_lines = first.split("\n"), second.split("\n"), head.split("\n")
    if _reordered(first_lines, second_lines):
        noise.append("the order of lines")
        second_lines, head_lines = _in_order_of(first_lines, second_lines), _in_order_of(first_lines, head_lines)
    if len(first_lines) != len(second_lines):
        noise.append("lines that only some runs print")
    return "\n".join(line for line in _settle_lines(first_lines, second_lines, head_lines, noise) if line is not None)


def _settle_lines(first: list[str], second: list[str], head: list[str], noise: list[str]) -> Iterator[str | None]:
    twins: dict[int, str | None] = {}
    occasional = set()
    for place, twin in _placed(first, second):
        if place is None:
            occasional.add(_skeleton(twin or ""))
        else:
            twins[place] = twin
    for place, line in _placed(first, head):
        if place is not None:
            yield _settle_place(first[place], twins[place], line, noise)
        elif _skeleton(line or "") not in occasional:
            yield line


def _settle_place(first: str, second: str | None, head: str | None, noise: list[str]) -> str | None:
    if second is None:
        return first if head is None or _skeleton(head) == _skeleton(first) else head
    if first == second or head is None:
        return head
    return _settle_line(first, second, head, noise)


def _settle_line(first: str, second: str, head: str, noise: list[str]) -> str:
    one, two, new = (_TOKEN.findall(line) for line in (first, second, head))
    if not len(one) == len(two) == len(new):
        one, two, new = (_JOINED_TOKEN.findall(line) for line in (first, second, head))
    if len(one) == len(two):
        noise.append("".join(a if a == b else "…" for a, b in zip(one, two, strict=True)).strip())
        if len(new) != len(one):
            return head
        return "".join(token if a == b else a for a, b, token in zip(one, two, new, strict=True))
    start, end = _common_ends(one, two)
    opening, ending = "".join(one[:start]), "".join(one[len(one) - end :])
    noise.append(f"{opening}…{ending}".strip())
    return first if head.startswith(opening) and head.endswith(ending) else head


def _placed(first: Sequence[str], other: Sequence[str]) -> Iterator[tuple[int | None, str | None]]:
    """Each place in `first` with the line that `other` has there. Either may be missing."""
    if len(first) == len(other):
        yield from enumerate(other)
        return
    for left, right in aligned_stretches(list(map(_skeleton, first)), list(map(_skeleton, other))):
        yield from zip_longest(left, other[right.start : right.stop])


def aligned_stretches(first: Sequence[str], second: Sequence[str]) -> Iterator[tuple[range, range]]:
    start, end = _common_ends(first, second)
    first_end, second_end = len(first) - end, len(second) - end
    yield range(start), range(start)
    if max(first_end, second_end) - start > _MOST_ALIGNED_LINES:
        yield range(start, first_end), range(start, second_end)
    else:
        for _, i1, i2, j1, j2 in SequenceMatcher(None, first[start:first_end], second[start:second_end]).get_opcodes():
            yield range(start + i1, start + i2), range(start + j1, start + j2)
    yield range(first_end, len(first)), range(second_end, len(second))


def _common_ends(first: Sequence[str], second: Sequence[str]) -> tuple[int, int]:
    shorter = min(len(first), len(second))
    start = next((index for index in range(shorter) if first[index] != second[index]), shorter)
    end = next((index for index in range(shorter - start) if first[-1 - index] != second[-1 - index]), shorter - start)
    return start, end


def _skeleton(line: str) -> str:
    """The line without its numbers and the words that hold one."""
    return _WORD.sub(lambda word: word[0] if word[0].isalpha() else "", line)


def _reordered(first: list[str], second: list[str]) -> bool:
    if Counter(first) == Counter(second):
        return True
    ours, theirs = list(map(_skeleton, first)), list(map(_skeleton, second))
    return ours != theirs and Counter(ours) == Counter(theirs)


def _in_order_of(model: list[str], lines: list[str]) -> list[str]:
    """`lines`, each at the place of its equal in `model`, or else of a line that differs only in numbers."""
    places = [len(model)] * len(lines)
    taken: set[int] = set()
    for digest in (str, _skeleton):
        free: dict[str, list[int]] = {}
        for place in reversed(range(len(model))):
            if place not in taken:
                free.setdefault(digest(model[place]), []).append(place)
        for index, line in enumerate(lines):
            if places[index] == len(model) and (open_places := free.get(digest(line))):
                places[index] = open_places.pop()
                taken.add(places[index])
    return [lines[index] for index in sorted(range(len(lines)), key=places.__getitem__)]
