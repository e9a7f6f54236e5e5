"""Which function or kernel of the change a frame is. Languages are known only through their units."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pawlbot.profiles.model import Frame
from pawlbot.results.common import SideName
from pawlbot.results.profile import MAX_NAME, RowPlace

if TYPE_CHECKING:
    from pawlbot.code.change import Change
    from pawlbot.code.matching import Located, UnitPair

_ANONYMOUS = re.compile(r"\.<\w+>")  # a lambda or comprehension, whose code is its function's
_LIBRARY = re.compile(r"^<|(^|/)(site|dist)-packages/")
# A unit's name may lack a namespace that a macro opens, but a project's `reduce_kernel` is not PyTorch's.
_LIBRARY_NAMESPACES = ("at::", "c10::", "cub::", "cutlass::", "thrust::", "std::")


class _EditedSide(NamedTuple):
    pair: int
    located: "Located"


class EditedFunctions:
    """The functions of the files that a change touches."""

    def __init__(self, pairs: Iterable[tuple["UnitPair", bool]] = ()) -> None:
        self._places: list[RowPlace | None] = []
        self._device_calls: dict[int, Sequence[str]] = {}
        self._by_name: defaultdict[tuple[SideName, str], list[_EditedSide]] = defaultdict(list)
        for index, (pair, edited) in enumerate(pairs):
            head = pair.head if pair.head and len(pair.head.path) <= MAX_NAME and pair.head.path.isprintable() else None
            self._places.append(head and RowPlace(path=head.path, line=max(head.unit.line, 1), edited=edited))
            if head and (head.unit.on_device or head.unit.kernel_decorator):
                self._device_calls[index] = head.unit.calls
            sides: dict[SideName, Located | None] = {"base": pair.base, "head": pair.head}
            for side, located in sides.items():
                if located and located.unit.kind != "class":
                    self._by_name[side, _scopes(located.unit.name)[-1]].append(_EditedSide(index, located))

    def place(self, frame: Frame) -> RowPlace | None:
        """Of a frame at the head."""
        pair = self._pair(frame._replace(name=_ANONYMOUS.sub("", frame.name)), "head")
        return None if pair is None else self._places[next(filter(self._is_edited, self._compiled_into(pair)), pair)]

    def _compiled_into(self, pair: int) -> list[int]:
        """The unit, then the device functions that it calls. Those are part of a kernel, and have no row."""
        found = [pair]
        for caller in found:
            for name in self._device_calls.get(caller, ()):
                callees = (entry.pair for entry in self._by_name.get(("head", name), []))
                found += [callee for callee in callees if callee in self._device_calls and callee not in found]
        return found

    def followed(self, base: Iterable[Frame], head: Iterable[Frame]) -> dict[Frame, Frame]:
        """For each frame of the base that the change renamed or moved, that frame at the head."""
        at_head = {(self._pair(frame, "head"), frame.kind): frame for frame in head}
        pairs = {frame: pair for frame in base if (pair := self._pair(frame, "base")) is not None}
        return {old: new for old, pair in pairs.items() if (new := at_head.get((pair, old.kind), old)) != old}

    def _pair(self, frame: Frame, side: SideName) -> int | None:
        if frame.kind not in ("kernel", "communication", "function") or not self._by_name:
            return None
        scopes = _scopes(frame.name)
        entries = [entry for entry in self._by_name.get((side, scopes[-1]), []) if _may_be(frame, entry.located)]
        entries = [entry for entry in entries if _scopes(entry.located.unit.name) == scopes] or entries
        if len({(entry.located.path, entry.located.unit.name) for entry in entries}) != 1:
            return None
        # Overloads and specialisations fold into one row, which is edited if any of them is.
        return max((entry.pair for entry in entries), key=self._is_edited)

    def _is_edited(self, pair: int) -> bool:
        place = self._places[pair]
        return bool(place and place.edited)


def edits_of(change: "Change") -> EditedFunctions:
    decorated = [pair for pair in change.pairs if pair.identical and any(map(_is_decorated, (pair.base, pair.head)))]
    before = change.base.sources({pair.base.path for pair in decorated if pair.base})
    after = change.head.sources({pair.head.path for pair in decorated if pair.head})

    def is_edited(pair: "UnitPair") -> bool:
        """A fingerprint leaves out defaults and the arguments of decorators, such as a kernel's tuning."""
        if not (pair.base and pair.head and pair.identical):
            return True
        old, new = ([parameter.default for parameter in side.unit.parameters] for side in (pair.base, pair.head))
        return old != new or _decorators(pair.base, before) != _decorators(pair.head, after)

    return EditedFunctions((pair, is_edited(pair)) for pair in (*change.pairs, *change.module_pairs))


def is_library(frame: Frame) -> bool:
    return not frame.path or bool(_LIBRARY.search(frame.path))


def _is_decorated(located: "Located | None") -> bool:
    return bool(located and located.unit.first_line < located.unit.line)


def _decorators(located: "Located", sources: dict[str, str]) -> list[str]:
    if not _is_decorated(located):
        return []
    lines = sources.get(located.path, "").split("\n", located.unit.line)
    return re.findall(r"[^\s,]", "".join(lines[located.unit.first_line - 1 : located.unit.line - 1]))


def _scopes(name: str) -> list[str]:
    return re.split(r"::|\.", name.partition("[")[0].replace(".<locals>", ""))


def _may_be(frame: Frame, located: "Located") -> bool:
    """Profilers give the end of a name, and either the end of a path or more than the repository has."""
    if not _ends_alike(_scopes(frame.name), _scopes(located.unit.name)):
        return False
    if frame.path:
        return not is_library(frame) and _ends_alike(frame.path.split("/"), located.path.split("/"))
    if frame.name.startswith(_LIBRARY_NAMESPACES) and _scopes(frame.name) != _scopes(located.unit.name):
        return False
    return frame.kind == "function" or located.unit.is_kernel


def _ends_alike(one: list[str], other: list[str]) -> bool:
    return all(mine == theirs for mine, theirs in zip(reversed(one), reversed(other), strict=False))
