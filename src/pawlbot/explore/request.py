"""What is asked of `run_explore`."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from pawlbot.config.folders import cache_folder
from pawlbot.explore.launch import digest
from pawlbot.git.repository import Repository


@dataclass(frozen=True, kw_only=True)
class ExploreRequest:
    name: str | None = None  # None: the only round
    against_base: bool = False
    full: bool = False  # a full round at the base, whatever the configuration says
    ledger: Path | None = None  # resumed from, and appended to
    time_limit: float | None = None  # seconds, on top of the round's own budget
    logs: Path | None = None
    labels: tuple[str, ...] = ()

    def ledger_path(self, repository: Repository, name: str) -> Path:
        """By default it is outside the repository, and the same for every command in it."""
        folder = cache_folder() / "ledgers" / digest(repository.git_dir.resolve())
        return (self.ledger or folder / f"{quote(name, safe='')[:100]}.jsonl").resolve()
