"""What a runner's job is told of the history. It has no key, so it could not tell which records are the bot's."""

import base64
import zlib

from pawlbot.errors import PawlError
from pawlbot.results.common import Data, to_json
from pawlbot.results.history import HistoryState
from pawlbot.results.loading import MAX_SAVED_BYTES, parse


class Briefing(Data):
    runner: tuple[str, ...]
    state: HistoryState  # of that runner, and of the benchmarks that may run

    def packed(self) -> str:
        """For `RunRequest.briefing`."""
        return base64.b64encode(zlib.compress(to_json(self).encode(), 9)).decode()


def unpack_briefing(text: str) -> Briefing:
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(text), MAX_SAVED_BYTES)
    except (ValueError, zlib.error) as error:
        raise PawlError("The request's `briefing` is damaged.") from error
    return parse(Briefing, content, "The request's `briefing`")
