"""Folded stacks: `outer;inner 12` on each line, as perf's scripts, py-spy and Pawl's own sampler write them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pawlbot.errors import PawlError
from pawlbot.profiles.model import Profile, Timings
from pawlbot.profiles.names import sampled_frame, secret_hider

MAX_STACKS = 1_000_000
_WEIGHT = re.compile(r"\d{1,18}(\.\d+)?")
_OWN_HEADER = re.compile(r"# pawl: microseconds, tick=(\d{1,9})(, python)?")
# py-spy's roots for `--subprocesses` and `--threads`, which differ from run to run.
_PROCESS = re.compile(r'process \d+:"[^"]*";|thread \(\w+\)[^;]*;')


def looks_folded(opening: str) -> bool:
    first = next((line for line in opening.splitlines() if line and not line.startswith("#")), "")
    return bool(_OWN_HEADER.match(opening) or _stack_and_weight(first))


def read_stacks(lines: Iterable[str]) -> Profile:
    timings, is_python, scale = Timings(unit="samples", tick=1), False, 1.0
    hide_secrets = secret_hider()
    frame_of = lru_cache(maxsize=2**16)(lambda raw: sampled_frame(hide_secrets(raw)))
    for number, line in enumerate(map(str.strip, lines), 1):
        if header := _OWN_HEADER.match(line):
            scale, is_python = 1e-6, bool(header[2])
            timings.unit, timings.tick = "seconds", int(header[1]) * scale
        elif line and not line.startswith("#"):
            if not (found := _stack_and_weight(line)):
                raise PawlError(f"line {number} does not end in a count, as folded stacks do")
            stack, weight = found
            timings.own[tuple(map(frame_of, _PROCESS.sub("", stack).split(";")))] += weight * scale
        if len(timings.own) > MAX_STACKS:
            raise PawlError(f"it has more than {MAX_STACKS:,} distinct stacks")
    return Profile({"python" if is_python else "stacks": timings} if any(timings.own.values()) else {})


def _stack_and_weight(line: str) -> tuple[str, float] | None:
    *stack, weight = line.rsplit(None, 1) or [""]
    return ("".join(stack) or "(no stack)", float(weight)) if _WEIGHT.fullmatch(weight) else None
