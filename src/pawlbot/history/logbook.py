"""The records that one command makes, and the state after them."""

import time
from collections.abc import Callable

from pawlbot.history.state import fold
from pawlbot.results.history import Event, HistoryRecord, HistoryState, SeriesKey


class Logbook:
    def __init__(self, state: HistoryState, keep: Callable[[HistoryRecord], None]) -> None:
        self.state = state
        self.records: list[HistoryRecord] = []
        self._keep = keep

    def draft(self, key: SeriesKey, event: Event, head: str) -> HistoryRecord:
        return self.state.next_record(key, event, head, int(time.time()))

    def add(self, record: HistoryRecord) -> None:
        self._keep(record)
        self.records.append(record)
        self.state = fold([record], self.state)

    def waived(self, key: SeriesKey, span: list[str]) -> dict[str, dict[str, float]]:
        """The ratios that waived pull requests were allowed, by commit, after the first commit of `span`."""
        later = set(span[1:])
        return {each.commit: each.ratios for each in self.state.allowances if each.key == key and each.commit in later}
