"""Reading what `hooks/pawl_pytest.py` wrote during one run of a command."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.difftest.suite.cases import PASSED, SKIPPED, Case, SuiteRun


@dataclass
class PytestJournal:
    run: SuiteRun = field(default_factory=SuiteRun)
    ended: bool = False  # pytest got to the end
    expected: int = 0  # the cases that its last session collected and has not started
    collecting: str = ""  # the file that it was importing when it stopped
    running: set[str] = field(default_factory=set)
    safe: list[str] = field(default_factory=list)  # finished, with their coverage on disk
    _unsaved: list[str] = field(default_factory=list)

    def _progress(self, event: str, name: str, message: str) -> None:
        match event:
            case "started":
                self.running.add(name)
                self.expected -= 1
            case "finished":
                self.running.discard(name)
                self._unsaved.append(name)
            case "saved":
                self.safe += self._unsaved
                self._unsaved.clear()
            case "collecting":
                self.collecting, self.ended = name, False
            case "collected":
                self.collecting, self.expected, self.ended = "", int(message), False
            case "ended":
                self.ended = True

    def add(self, event: str, name: str, message: str) -> None:
        match event:
            case "passed":
                self.run.record(name, PASSED)
            case "skipped":
                self.run.record(name, SKIPPED)
            case "failed":
                self.run.record(name, Case("failed", message))
            case "uncollected":
                self.run.groups[name] = Case("failed", message)
            case "skipped-file":
                self.run.groups[name] = SKIPPED
            case _:
                self._progress(event, name, message)


@without_cycle_collection()
def read_journal(path: Path) -> PytestJournal | None:
    """None if pytest never started."""
    if not path.exists():
        return None
    journal = PytestJournal()
    whole_lines = path.read_bytes().split(b"\n")[:-1]
    for event in json.loads(b"[%s]" % b",".join(whole_lines)):
        journal.add(*event)
    return journal
