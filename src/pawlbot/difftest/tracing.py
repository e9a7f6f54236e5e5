"""Asking every Python that a command starts for its coverage, and gathering the answers."""

import json
import re
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from pawlbot.difftest.changed_lines import ChangedLines
from pawlbot.difftest.side import DifftestSide
from pawlbot.results.common import SideName

_PLAN_VARIABLE = "PAWL_COVERAGE_PLAN"


class Tracing:
    """The changed files' lines that one kind of command executed, on either side."""

    def __init__(self, changed: ChangedLines) -> None:
        self.executed: dict[tuple[SideName, str], set[int]] = defaultdict(set)
        self.problems: set[str] = set()
        self._changed = changed
        self._folders: dict[DifftestSide, Path] = {}

    def environment(self, side: DifftestSide) -> dict[str, str]:
        """The variables that turn tracing on. Both sides get them, so that both run under the same conditions."""
        if not self._changed.statements:
            return {}
        if side not in self._folders:
            self._folders[side] = self._prepare(side)
        return {_PLAN_VARIABLE: str(self._folders[side] / "plan")}

    def _prepare(self, side: DifftestSide) -> Path:
        folder = side.session.new_folder()
        # An environment that has no coverage.py borrows Pawl's, and nothing else of Pawl's.
        (folder / "lent").mkdir()
        if (spec := find_spec("coverage")) and spec.origin:
            (folder / "lent/coverage").symlink_to(Path(spec.origin).parent)
        patterns = [pattern for path in self._changed.paths(side.name) for pattern in _patterns(side.root, path)]
        plan = {"folder": str(folder), "lent": str(folder / "lent"), "include": patterns or [str(folder / "none")]}
        (folder / "plan").write_text(json.dumps(plan))
        return folder

    def gather(self) -> None:
        for side, folder in self._folders.items():
            namesakes = defaultdict(list)
            for path in self._changed.paths(side.name):
                namesakes[PurePosixPath(path).name].append(path)
            for file, lines in self._read(folder).items():
                for path in namesakes[file.name]:
                    if lines and _is_copy(file, side.root, path):
                        self.executed[side.name, path] |= lines

    def _read(self, folder: Path) -> dict[Path, set[int]]:
        executed: dict[Path, set[int]] = defaultdict(set)
        for report in (json.loads(path.read_bytes()) for path in folder.glob("*.json")):
            self.problems.update(filter(None, [report["problem"]]))
            for file, lines in report["lines"].items():
                executed[Path(file)].update(lines)
        return executed


def _patterns(root: Path, path: str) -> list[str]:
    """Where the file may be run from: the checkout, or a copy that `setup` installed."""
    parts = PurePosixPath(path).parts
    places = [str(root / path), f"-packages/{parts[-1]}", "/".join(["", *parts[-2:]])]
    own, alone, in_package = (re.sub(r"[][*?]", "?", place) for place in places)
    return [own, f"**/*{alone}", f"**{in_package}"]


def _is_copy(file: Path, root: Path, path: str) -> bool:
    original = root / path
    if file == original:
        return True
    is_installed = any(part.endswith("-packages") for part in file.parts)
    return is_installed and file.is_file() and original.is_file() and file.read_bytes() == original.read_bytes()
