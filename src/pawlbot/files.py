"""Writing a file all at once."""

import os
from pathlib import Path


def write_atomically(file: Path, content: bytes) -> None:
    """However this is interrupted, `file` has either its old content or all of the new."""
    draft = file.with_name(f".{file.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
