"""What a runner's job is told of the history. It has no key, so it could not tell which records are the bot's."""

from pawlbot.results.common import Data
from pawlbot.results.history import HistoryState
from pawlbot.results.loading import MAX_SAVED_BYTES, parse
from pawlbot.results.packing import unpacked


class Briefing(Data):
    runner: tuple[str, ...]
    state: HistoryState  # of that runner, and of the benchmarks that may run


def unpack_briefing(text: str) -> Briefing:
    """From `RunRequest.briefing`."""
    subject = "The request's `briefing`"
    return parse(Briefing, unpacked(text, MAX_SAVED_BYTES, subject), subject)
