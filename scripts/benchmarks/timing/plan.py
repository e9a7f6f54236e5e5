"""What one run of the script times, and how often. Inputs are made when a topic first asks for them."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from timing.projects import Project, clone, commit
from timing.tenfold import tenfold

SIZES = ("small", "large", "tenfold")


@dataclass(eq=False)
class Plan:
    scratch: Path
    small: list[Path]
    large: list[Path]
    exclude: list[str]
    sizes: list[str]
    runs: int
    changes: int
    full: bool
    jscpd: str | None
    postgres: bool
    _projects: dict = field(default_factory=dict)

    @property
    def settings(self):
        return f"gate.exclude = {json.dumps(self.exclude)}\n"

    def scaled(self, small, large):
        """Each wanted size of a made-up input, with its count."""
        return [each for each in zip(SIZES, (small, large, 10 * large), strict=True) if each[0] in self.sizes]

    def runs_at(self, size):
        return self.runs if size != "tenfold" or self.full else 1

    def changes_of(self, project):
        return project.typical_changes(self.changes if project.size != "tenfold" or self.full else 1)

    def projects(self, *, every=False):
        """One of each size, or `every` one that was given."""
        most = None if every or self.full else 1
        for size, sources in zip(SIZES, (self.small[:most], self.large[:most], self.large[:1]), strict=True):
            if size in self.sizes:
                yield from (self._project(source, size) for source in sources)

    def _project(self, source, size):
        if (source, size) not in self._projects:
            if size == "tenfold":
                made = tenfold(self._project(source, "large"), self.scratch)
            else:
                made = Project(source.name, size, clone(source, self.scratch))
                if self.exclude:
                    commit(made.folder, {"pawl.toml": self.settings})
            self._projects[source, size] = made
        return self._projects[source, size]
