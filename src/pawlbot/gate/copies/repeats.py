"""The hashes that occur more than once, among millions."""

from array import array
from collections import Counter
from collections.abc import Iterable

_BUCKETS = 61  # counted one at a time, since a counter takes ten times the room of an array


def repeated(hashes: Iterable[int]) -> set[int]:
    buckets = [array("q") for _ in range(_BUCKETS)]
    for value in hashes:
        buckets[value % _BUCKETS].append(value)
    return {value for bucket in buckets for value, count in Counter(bucket).items() if count > 1}
