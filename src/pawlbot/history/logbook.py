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
        """The next record, to be filled in with `replace`."""
        series = self.state.find(key)
        return HistoryRecord(
            sequence=self.state.sequence + 1,
            time=int(time.time()),
            event=event,
            benchmark=key.benchmark,
            device=key.device,
            runner=key.runner,
            head=head,
            definition=series.definition if series else "",
            against=series.mark if series else None,
        )

    def add(self, record: HistoryRecord) -> None:
        self._keep(record)
        self.records.append(record)
        self.state = fold([record], self.state)

    def waived(self, key: SeriesKey, span: list[str]) -> dict[str, dict[str, float]]:
        """The ratios that waived pull requests were allowed, by commit, after the first commit of `span`."""
        later = set(span[1:])
        return {each.commit: each.ratios for each in self.state.allowances if each.key == key and each.commit in later}
