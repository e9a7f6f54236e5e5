"""Fields as users name them, in `--key` and `--ignore`."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from pawlbot.jsondiff.values import ABSENT, Object


def column(rows: Sequence[Object], name: str) -> list[Any]:
    """One field of every row. A dotted name reaches into nested objects."""
    if "." not in name:
        return [row.get(name, ABSENT) for row in rows]
    steps = name.split(".")
    return [row[name] if name in row else _follow(row, steps) for row in rows]


def _follow(value: Any, steps: Sequence[str]) -> Any:
    for step in steps:
        value = value.get(step, ABSENT) if type(value) is dict else ABSENT
    return value


def objects_in(value: Any) -> Iterator[Object]:
    if type(value) is dict:
        yield value
    if type(value) in (dict, list):
        for inner in value.values() if type(value) is dict else value:
            yield from objects_in(inner)


class Dropper:
    """Removes the fields whose dotted path ends in one of the patterns."""

    def __init__(self, patterns: Sequence[str], path: str = "") -> None:
        self._patterns = patterns
        self._path = path
        self._below: dict[str, Dropper | None] = {}  # None for a field to drop

    def drop_from(self, value: Any) -> None:
        if type(value) is list:
            for item in value:
                self.drop_from(item)
        elif type(value) is dict and self._patterns:
            for name, inner in list(value.items()):
                below = self._below[name] if name in self._below else self._decide(name)
                if below is None:
                    del value[name]
                elif type(inner) in (dict, list):
                    below.drop_from(inner)

    def _decide(self, name: str) -> "Dropper | None":
        path = f"{self._path}.{name}"
        dropped = any(
            path.endswith(f".{pattern}") or fnmatchcase(path, f"*.{pattern.replace('[]', '')}")
            for pattern in self._patterns
        )
        self._below[name] = None if dropped else Dropper(self._patterns, path)
        return self._below[name]
