"""Data as one short line of text, for a comment or a workflow's input."""

import base64
import zlib

from pawlbot.errors import PawlError
from pawlbot.results.common import to_json


def packed(data: object) -> str:
    return base64.b64encode(zlib.compress(to_json(data).encode(), 9)).decode()


def unpacked(text: str, most_bytes: int, subject: str) -> bytes:
    """The JSON, cut short at `most_bytes`. `subject` names it in the error."""
    try:
        return zlib.decompressobj().decompress(base64.b64decode(text), most_bytes)
    except (ValueError, zlib.error) as error:
        raise PawlError(f"{subject} is damaged.") from error
