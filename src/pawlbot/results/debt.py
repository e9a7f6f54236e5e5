"""The recorded debt over time, as the baseline file's own history has it."""

from pawlbot.results.common import Data


class BaselineVersion(Data):
    commit: str
    time: int  # seconds since 1970
    entries: int
    format: int  # more counts as debt in a later one


class DebtTrend(Data):
    name: str  # of a metric or a folder
    entries: tuple[int, ...]  # in each version


class DebtHistory(Data):
    versions: tuple[BaselineVersion, ...]  # oldest first. Of a long history, the first, the last and some between
    metrics: tuple[DebtTrend, ...]  # the most entries now first
    folders: tuple[DebtTrend, ...]  # likewise. No two count the same entry
    edits: int  # commits that changed the file
    unreadable: int = 0  # versions that were left out, such as one with a merge conflict
    shallow: bool = False  # the clone may lack earlier ones
