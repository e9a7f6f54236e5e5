"""Setting aside the parts of a text that differ between two runs of the same code."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from math import isfinite
from typing import NamedTuple

from pawlbot.difftest.probes.number_noise import NumberNoise
from pawlbot.difftest.probes.text_numbers import number_in, numbers_in, reads_as_time, without_numbers
from pawlbot.jsondiff.numbers import EXACT, Closeness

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


class _Noise(NamedTuple):
    found: list[str]
    numbers: NumberNoise


def settle_text(first: str, second: str, head: str, noise: list[str], closeness: Closeness = EXACT) -> str:
    """`head`, reading as `first` wherever the base's runs `first` and `second` disagree. Adds to `noise` what did.

    A number reads as in `first` only if it is within their jitter, or within `closeness`.
    """
    numbers = NumberNoise(closeness)
    settled = settle_words(first, second, head, noise, numbers)
    again = numbers.needs_second_pass(is_settled=settled == first)
    return settle_words(first, second, head, [], numbers) if again else settled


def settle_words(first: str, second: str, head: str, noise: list[str], numbers: NumberNoise) -> str:
    """One of the passes that `numbers` needs."""
    if first == second and numbers.is_learning:
        return head
    first_lines, second_lines, head_lines = first.split("\n"), second.split("\n"), head.split("\n")
    if first != second and _reordered(first_lines, second_lines):
        noise.append("the order of lines")
        second_lines, head_lines = _in_order_of(first_lines, second_lines), _in_order_of(first_lines, head_lines)
    if len(first_lines) != len(second_lines):
        noise.append("lines that only some runs print")
    lines = _settle_lines(first_lines, second_lines, head_lines, _Noise(noise, numbers))
    return "\n".join(line for line in lines if line is not None)


def _settle_lines(first: list[str], second: list[str], head: list[str], noise: _Noise) -> Iterator[str | None]:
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


def _settle_place(first: str, second: str | None, head: str | None, noise: _Noise) -> str | None:
    if second is None:
        return first if head is None or _skeleton(head) == _skeleton(first) else head
    if head is None or first == (second if noise.numbers.is_learning else head):
        return head
    return _settle_line(first, second, head, noise)


def _settle_line(first: str, second: str, head: str, noise: _Noise) -> str:
    one, two, new = (_TOKEN.findall(line) for line in (first, second, head))
    if not len(one) == len(two) == len(new):
        if _differ_only_in_floats(first, second, head):
            return _settle_floats(first, second, head, noise)
        one, two, new = (_JOINED_TOKEN.findall(line) for line in (first, second, head))
    if len(one) == len(two):
        noise.found.append("".join(a if a == b else "…" for a, b in zip(one, two, strict=True)).strip())
        return "".join(_settle_tokens(one, two, new, noise.numbers)) if len(new) == len(one) else head
    return first if _has_steady_ends(one, two, head, noise) else head


def _has_steady_ends(one: list[str], two: list[str], head: str, noise: _Noise) -> bool:
    """For runs that differ even in their number of tokens: whether `head` starts and ends as both do."""
    start, end = _common_ends(one, two)
    opening, ending = "".join(one[:start]), "".join(one[len(one) - end :])
    noise.found.append(f"{opening}…{ending}".strip())
    gains_nan = not _all_finite(head) and _all_finite("".join([*one, " ", *two]))
    return head.startswith(opening) and head.endswith(ending) and not gains_nan


def _settle_tokens(one: list[str], two: list[str], new: list[str], numbers: NumberNoise) -> Iterator[str]:
    label = ""  # the last word, which stands for the field of the numbers after it
    for index, (first, second, head) in enumerate(zip(one, two, new, strict=True)):
        if first == second == head:
            label = first if first.isalpha() else label
            yield head
        elif first != second and reads_as_time(one, index):
            yield first if _all_finite(head) else head
        else:
            yield first if _is_excused(first, second, head, label, numbers) else head


def _is_excused(first: str, second: str, head: str, label: str, numbers: NumberNoise) -> bool:
    one, two, new = number_in(first), number_in(second), number_in(head)
    if one is None or two is None:
        return first != second
    if new is None:
        return first != second and float not in (type(one), type(two))  # a random id may have had only digits
    if first == second and one == new:
        return bool(numbers.closeness)  # another spelling, such as 1.0 for 1
    return numbers.excuses(label, one, two, new)


def _differ_only_in_floats(first: str, second: str, head: str) -> bool:
    """Such lines may split into other tokens, since columns of floats are padded to fit their signs."""
    words = {"".join(without_numbers(line).split()) for line in (first, second, head)}
    return len(words) == 1 and any(type(number) is float for number in numbers_in(first))


def _settle_floats(first: str, second: str, head: str, noise: _Noise) -> str:
    noise.found.append(without_numbers(first).strip())
    triples = zip(*map(numbers_in, (first, second, head)), strict=False)
    beyond = [triple for triple in triples if not (len(set(triple)) == 1 or noise.numbers.excuses("", *triple))]
    return head if beyond else first


def _all_finite(line: str) -> bool:
    return all(map(isfinite, numbers_in(line)))


def is_all_noise(first: str, second: str) -> bool:
    """Whether two runs of the base share no word, and few of their numbers are even close."""
    if first == second or not _WORD.search(first):
        return False
    ours = set(_words(first))
    if any(word in ours for word in _words(second)):
        return False
    pairs = list(zip(numbers_in(first), numbers_in(second), strict=False))
    return 4 * sum(abs(a - b) <= abs(a) / 10 for a, b in pairs) <= len(pairs)


def _words(text: str) -> Iterator[str]:
    return (token for token in _TOKEN.findall(text) if token[0].isalnum() and number_in(token) is None)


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
