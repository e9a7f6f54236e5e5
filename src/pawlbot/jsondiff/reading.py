"""Reading a JSON or JSON Lines file."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from pawlbot.errors import PawlError, not_utf8
from pawlbot.jsondiff.values import holds_rows

MAX_RECORD_BYTES = 2**30

ArrayFormat = Literal["npy", "npz", "safetensors"]

_SPACE = re.compile(r"\s*")
_LINES_SUFFIXES = (".jsonl", ".ndjson")


@dataclass(frozen=True)
class Stream:
    """The JSON values in a file, one after another."""

    values: list[Any]
    is_lines: bool
    torn: PawlError | None = None  # what is wrong with a last line that its writer never finished


def read_bounded(path: Path) -> bytes:
    with path.open("rb") as file:
        # A pipe has no size to ask for.
        content = b"" if (too_big := path.stat().st_size > MAX_RECORD_BYTES) else file.read(MAX_RECORD_BYTES + 1)
    if too_big or len(content) > MAX_RECORD_BYTES:
        raise PawlError(f"{path} is over the limit of {MAX_RECORD_BYTES >> 30} GB.")
    return content


def array_format(content: bytes, name: str) -> ArrayFormat | None:
    """By how the file starts, since `$PAWL_OUT` has no suffix, or else by its name."""
    if content.startswith(b"\x93NUMPY"):
        return "npy"
    if content.startswith(b"PK\3\4") and content[30 : 30 + int.from_bytes(content[26:28], "little")].endswith(b".npy"):
        return "npz"
    if content[4:10] == b'\0\0\0\0{"':
        return "safetensors"
    return next((kind for kind in get_args(ArrayFormat) if name.endswith(f".{kind}")), None)


def parse_stream(content: bytes, name: str) -> Stream:
    try:
        values, torn = _values(content.decode(json.detect_encoding(content)), name)
    except UnicodeDecodeError as error:
        raise PawlError(not_utf8(name, error)) from error
    except RecursionError as error:
        raise PawlError(f"{name} is nested too deeply to compare.") from error
    except ValueError as error:
        raise PawlError(f"{name} holds a value that cannot be read: {error}.") from error
    if not values and name.endswith(".json"):
        raise PawlError(f"{name} is empty, so it holds no JSON.")
    return Stream(values, len(values) != 1 or name.endswith(_LINES_SUFFIXES), torn)


def _values(text: str, name: str) -> tuple[list[Any], PawlError | None]:
    # Read as one array, the rows of JSON Lines share their field names, which nearly halves their size in memory.
    with suppress(json.JSONDecodeError):
        if len(rows := json.loads("[" + text.strip().replace("\n", ",\n") + "]")) == text.strip().count("\n") + 1:
            return rows, None
    decode = json.JSONDecoder().raw_decode
    values: list[Any] = []
    position = 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decode(text, position)
        except json.JSONDecodeError as error:
            start = text.count("\n", 0, position) + 1
            within = "" if start in (1, error.lineno) else f", in the value that starts on line {start}"
            where = f"line {error.lineno}, column {error.colno}{within}"
            problem = PawlError(f"{name} is not JSON or JSON Lines: {error.msg.removesuffix(' at')} at {where}.")
            if values and "\n" not in text[position:]:
                return values, problem
            raise problem from error
        values.append(value)
    return values, None


def as_records(*streams: Stream) -> list[Any]:
    """Each file as one value. Beside JSON Lines, a file with a single object is a list of one row."""
    if not any(stream.is_lines for stream in streams):
        return [stream.values[0] for stream in streams]
    return [_rows(stream) for stream in streams]


def _rows(stream: Stream) -> list[Any]:
    only = stream.values[0] if len(stream.values) == 1 else None
    # A lone array is the rows themselves, unless it is one line of JSON Lines whose lines are arrays of values.
    return only if isinstance(only, list) and (not stream.is_lines or holds_rows(only)) else stream.values
