"""A worker process: it reads pickled calls from standard input, and writes what each returned or raised."""

import os
import pickle
import shutil
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from pawlbot.errors import PawlError

LENGTH_BYTES = 8


def frame(value: object) -> bytes:
    data = pickle.dumps(value)
    return len(data).to_bytes(LENGTH_BYTES) + data


def load(module: str) -> None:
    import_module(module)


def _answer(request: bytes) -> tuple[Any, Exception | None]:
    try:
        function, arguments, environment, seconds = pickle.loads(request)
        os.environ.update(environment)
        signal.alarm(seconds)  # the server enforces the time limit; this does if the server has been killed
        return function(*arguments), None
    except (PawlError, OSError) as error:
        return None, error
    except Exception:
        return None, RuntimeError(traceback.format_exc())
    finally:
        signal.alarm(0)


def _give_way(niceness: int) -> None:
    """Let the server have the processor first, and be the first to go if the machine runs out of memory."""
    os.nice(niceness)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> None:
    scratch, niceness = sys.argv[1:]
    _give_way(int(niceness))
    signal.signal(signal.SIGALRM, lambda *_: os.killpg(0, signal.SIGKILL))
    # A service manager may signal every process at once. The server decides when this one has drained.
    signal.signal(signal.SIGTERM, lambda *_: None)
    # Private copies, so that nothing which a function prints or starts can touch the conversation.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(BrokenPipeError), answers:
        while length := requests.read(LENGTH_BYTES):
            answers.write(frame(_answer(requests.read(int.from_bytes(length)))))
            answers.flush()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
