"""Samples every thread of this process, or counts its calls. The runner's import hook loads it as each Python starts.

It runs in the user's interpreter, which may be as old as 3.7 and has no Pawl. A thread of its own takes the samples, so
it needs no signal or timer and interrupts no system call. It writes beside this file through a memory map, so nothing
is lost to `os._exit`, `exec` or a signal. `records.py` reads what it writes.
"""

from __future__ import annotations

# ruff: noqa: PTH109, PTH110, PTH115, PTH118, PTH120, PTH123, SIM105
import _signal  # type: ignore[import-not-found]
import atexit
import gc
import os
import sys

# Bound now, before gevent or a test can replace them.
from _functools import partial  # type: ignore[import-not-found]
from _operator import methodcaller
from _thread import allocate_lock, get_ident, start_new_thread
from itertools import accumulate, chain, compress, count, repeat, takewhile, tee
from mmap import mmap
from opcode import opmap
from time import CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID, clock_gettime_ns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from types import CodeType, FrameType
    from typing import Any

_FOLDER = os.path.dirname(__file__)
_OWN_FILES = (__file__, getattr(sys.modules.get("sitecustomize"), "__file__", ""))  # that one imports this
_FIRST_FILE_BYTES = 2**16
_LAST_FILE_BYTES = 2**26
_MOST_COUNTED = 2**16
_MOST_FRAMES = 200
_MOST_TASKS = 200
_MOST_WATCHED = 16
# Microseconds between samples. They grow as a process ages, and so that sampling takes a small part of the time.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1000, 4000
_PAUSES_IN_ITS_AGE = 5000
_PAUSE_PER_COST = 15
# The sampler waits for the GIL as long as the switch interval. If the program lets go of it meanwhile, the sample lands
# there, and not where the time went. So the interval is very short, unless the program's own threads compete.
_SWITCH_ALONE, _SWITCH_CROWDED = 2e-5, 2.5e-4
_RESUME = opmap.get("RESUME")
_SUSPENDS = 0x20 | 0x80 | 0x200  # the flags of generators and coroutines
_CALL = methodcaller("__call__")
_NANOSECONDS = partial(clock_gettime_ns, CLOCK_MONOTONIC)

# Closing a map closes its descriptor, which a daemon may have closed and used again. So each is kept.
_maps: list[mmap] = []


def _now() -> int:
    return int(_NANOSECONDS()) // 1000


def _new_map(name: str, size: int) -> mmap:
    with open(os.path.join(_FOLDER, name), "w+b") as file:
        file.write(bytes(size))  # a hole would turn a full disk into SIGBUS
        file.flush()
        _maps.append(mmap(file.fileno(), size))
    return _maps[-1]


def _just_entered(frame: FrameType) -> bool:
    if _RESUME is None:
        return frame.f_lasti < 0
    code, position = frame.f_code.co_code, frame.f_lasti
    return code[position] == _RESUME and not code[position + 1] & 3


class _SampleLog:
    """One process's lines, in files that double in size."""

    def __init__(self) -> None:
        self.name = f"{os.getpid()}-{_now()}"  # `exec` keeps the process id
        self._map = _new_map(f"{self.name}.{_FIRST_FILE_BYTES}.journal", _FIRST_FILE_BYTES)
        self._codes: dict[int, tuple[int, CodeType]] = {}  # holding the code keeps its id its own
        self._numbers = count()
        self.write(f"P\t{os.getcwd()}\t{os.path.dirname(os.__file__)}")

    def write(self, line: str) -> None:
        content = line.replace("\n", " ").encode("utf-8", "replace") + b"\n"
        if self._map.tell() + len(content) > len(self._map) and len(self._map) < _LAST_FILE_BYTES:
            size = 2 * len(self._map)
            self._map = _new_map(f"{self.name}.{size}.journal", size)
        self._map.write(content)

    def number_of(self, code: CodeType) -> int:
        known = self._codes.get(id(code))
        if known is None:
            known = self._codes[id(code)] = next(self._numbers), code
            name = getattr(code, "co_qualname", code.co_name).replace("\t", " ")
            self.write(f"F\t{known[0]}\t{name}\t{code.co_firstlineno}\t{code.co_filename}")
        return known[0]


def _uncollected(steps: Iterable[Any]) -> Iterator[Any]:
    """The steps, with the garbage collector off. Frames must be fetched so, or Python 3.11 can crash or deadlock.

    Making a frame's object may start a collection, whose finalizers let its thread move on. All of this is iterators
    written in C, so that no other thread runs meanwhile, and none sees that the collector was off.
    """
    was_on, again = tee(map(_CALL, [gc.isenabled]))
    switching_off = chain(compress(was_on, repeat(False)), filter(None, map(_CALL, [gc.disable])))
    return chain(switching_off, steps, filter(None, map(_CALL, compress([gc.enable], again))))


def _with_callers(frame: FrameType) -> list[FrameType]:
    """The innermost first."""
    names: Iterator[Any] = chain([frame], repeat("f_back", _MOST_FRAMES))
    return list(_uncollected(takewhile(bool, accumulate(names, getattr))))


def _attribute(owner: object, name: str) -> Any:
    (value,) = _uncollected(map(getattr, [owner], [name], [None]))
    return value


def _idle_loop(frames: list[FrameType]) -> Any:
    """The event loop that is waiting in these frames, if any."""
    names = [frame.f_code.co_name for frame in frames[:2]]
    if names == ["select", "_run_once"]:
        return _attribute(frames[1], "f_locals").get("self")
    if names[0] == "run" and frames[0].f_code.co_filename.endswith("asyncio/runners.py"):  # such as uvloop's
        variables = _attribute(frames[0], "f_locals")
        return variables.get("loop") or getattr(variables.get("self"), "_loop", None)
    return None


def _awaiting(loop: Any) -> Iterator[tuple[str, list[CodeType], int]]:
    """Each task's name, its chain of coroutines with the innermost first, and the line in that."""
    tasks = list(sys.modules["asyncio"].all_tasks(loop)) if "asyncio" in sys.modules else []
    for task in tasks[:_MOST_TASKS]:
        frames, coroutine = [], getattr(task, "_coro", None)
        frame = _attribute(coroutine, "cr_frame")
        while frame:
            frames.append(frame)
            coroutine = getattr(coroutine, "cr_await", None)
            frame = _attribute(coroutine, "cr_frame")
        if frames:
            yield f"task{id(task)}", [frame.f_code for frame in reversed(frames)], frames[-1].f_lineno or 0


class _Sampler:
    def __init__(self) -> None:
        self._journal = _SampleLog()
        self._main = get_ident()
        self._clocks = _ThreadClocks()
        self._stacks: dict[tuple[int, ...], int] = {}
        self._seen: dict[str, tuple[int, ...]] = {}  # what was last written of each thread
        self._switch = sys.getswitchinterval()
        self._running, self._finished = allocate_lock(), allocate_lock()
        self._running.acquire()
        self._born = _now()
        self._journal.write(f"T\t{self._born}")
        ready = allocate_lock()
        ready.acquire()
        # The thread inherits the mask, so that every signal still goes to a thread of the program's.
        mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, range(1, 32))
        try:
            start_new_thread(self._run, (ready.release,))
        finally:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
        ready.acquire(timeout=1)

    def stop(self) -> None:
        """A thread that wakes while Python shuts down can abort the process."""
        self._running.release()
        self._finished.acquire(timeout=1)

    def _run(self, set_ready: Callable[[], None]) -> None:
        with self._finished:
            try:
                _wake_punctually()
                set_ready()
                self._keep_sampling()
            except Exception:  # the program's output and status must not show it
                pass

    def _keep_sampling(self) -> None:
        born, busy, pause, jitter = self._born, 0, float(_SHORTEST_PAUSE), 0.0
        now = born
        while True:
            jitter = (jitter + 0.618034) % 1  # so that no loop can keep step with the samples
            self._switch_every(_SWITCH_CROWDED if busy > 1 else _SWITCH_ALONE)
            # If it lost the GIL to a long call while it worked, that call has only just ended.
            is_overdue = _now() - now > 2 * pause
            stopped, now, frames = self._frames_after(0 if is_overdue else pause * (0.5 + jitter) / 1e6)
            self._switch_every(_SWITCH_CROWDED)
            spent = clock_gettime_ns(CLOCK_THREAD_CPUTIME_ID)
            busy = self._sample(now, frames, pause)
            if stopped:
                return
            cost = (clock_gettime_ns(CLOCK_THREAD_CPUTIME_ID) - spent) / 1000
            by_age = min(max((now - born) / _PAUSES_IN_ITS_AGE, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            pause = max(by_age, 0.9 * pause + 0.1 * _PAUSE_PER_COST * cost)

    def _frames_after(self, seconds: float) -> tuple[bool, int, dict[int, FrameType]]:
        """Pause, and say whether to stop, the time, and where each thread is.

        `map` makes the calls with no bytecode between them, so no other thread can take the GIL back and move on.
        """
        pausing = map(_CALL, [partial(self._running.acquire, timeout=seconds), _NANOSECONDS])
        stopped, nanoseconds, frames = chain(pausing, _uncollected(map(_CALL, [sys._current_frames])))
        return stopped, nanoseconds // 1000, frames

    def _switch_every(self, seconds: float) -> None:
        if sys.getswitchinterval() == self._switch:  # otherwise the program has set its own
            sys.setswitchinterval(seconds)
            self._switch = sys.getswitchinterval()

    def _sample(self, now: int, frames: dict[int, FrameType], pause: float) -> int:
        """Write down the threads that moved, ran or ended. Returns how many were busy."""
        del frames[get_ident()]
        places, natives = {}, {}
        for ident in list(frames):
            name, natives[name] = self._identify(ident)
            # Frames are let go at once, or the program's variables would outlive their functions.
            places.update(self._places(name, frames.pop(ident)))
        before, self._seen = self._seen, {}
        uses, changed = self._clocks.read(now, natives, pause), []
        for name, place in places.items():
            # Without a clock, a thread is taken to be running if it has moved.
            moved = name in natives and before.get(name, ())[:2] != place
            state = self._seen[name] = place + uses.get(name, (int(pause) if moved else 0, 0))
            if state != before.get(name):
                changed.append(f"{name} {' '.join(map(str, state))}")
        self._journal.write("\t".join([f"T\t{now}", *(before.keys() - places.keys()), *changed]))
        return sum(state[2] > pause / 10 for state in self._seen.values())

    def _identify(self, ident: int) -> tuple[str, int]:
        """A name that tells the thread's kind, and Linux's id for it, or 0."""
        thread = getattr(sys.modules.get("threading"), "_active", {}).get(ident)
        native = os.getpid() if ident == self._main else getattr(thread, "_native_id", None)
        kind = "daemon" if ident != self._main and getattr(thread, "_daemonic", True) else "thread"
        return f"{kind}{ident}", native if native and sys.platform == "linux" else 0

    def _places(self, name: str, frame: FrameType) -> dict[str, tuple[int, int]]:
        """The thread's stack and its line in that. An event loop that waits gives way to its tasks."""
        # A thread hands the GIL over as it enters a function, so the time until then was its caller's.
        frames = _with_callers(frame)
        frames = frames[1:] if len(frames) > 1 and _just_entered(frame) else frames
        codes, loop = [each.f_code for each in frames], _idle_loop(frames)
        awaiting = _awaiting(loop) if loop else ()
        tasks = {task: (self._stack(awaits + codes[1:]), position) for task, awaits, position in awaiting}
        return tasks or {name: (self._stack(codes), frames[0].f_lineno or 0)}

    def _stack(self, codes: list[CodeType]) -> int:
        key = tuple(map(id, codes))
        number = self._stacks.get(key)
        if number is None:
            number = self._stacks[key] = len(self._stacks)
            own = [self._journal.number_of(code) for code in reversed(codes) if code.co_filename not in _OWN_FILES]
            self._journal.write("\t".join(["S", *map(str, own)]))
        return number


class _ThreadClocks:
    """What Linux says that each thread did between two samples."""

    def __init__(self) -> None:
        self._read_at = _now()
        self._cpu: dict[int, int] = {}
        self._queued: dict[int, int] = {}
        self._files: dict[int, int] = {}
        self._watch(os.getpid())

    def read(self, now: int, natives: dict[str, int], pause: float) -> dict[str, tuple[int, int]]:
        """The microseconds in which each ran, and those in which the machine had no CPU for it."""
        elapsed, self._read_at = now - self._read_at, now
        before, self._cpu = self._cpu, {native: _cpu_time(native) for native in natives.values() if native}
        uses = {
            name: (max(self._cpu[native] - before.get(native, self._cpu[native]), 0), 0)
            for name, native in natives.items()
            if native
        }
        # Asking lets go of the GIL, so it is done for one thread at most.
        busiest = max(uses, key=uses.__getitem__, default="")
        used = uses[busiest][0] if busiest else 0
        if used and elapsed - used > 2 * pause:
            uses[busiest] = used, min(self._newly_queued(natives[busiest]), elapsed - used)
        return uses

    def _newly_queued(self, native: int) -> int:
        """On a busy machine these waits would land on whatever happened to be running, and drown the cause."""
        try:
            if native not in self._files:
                self._watch(native)
                return 0
            queued = int(os.pread(self._files[native], 100, 0).split()[1]) // 1000
        except (OSError, IndexError, ValueError):  # the program may have closed the file, and used its number again
            return 0
        before, self._queued[native] = self._queued.get(native, 0), queued
        return max(queued - before, 0)

    def _watch(self, native: int) -> None:
        if len(self._files) < _MOST_WATCHED:
            self._files[native] = -1
            try:
                self._files[native] = os.open(f"/proc/self/task/{native}/schedstat", os.O_RDONLY)
            except OSError:
                pass


def _cpu_time(native: int) -> int:
    try:
        # Linux's id of a thread's clock. `pthread_getcpuclockid` would crash on a thread that has just ended.
        return clock_gettime_ns(~native << 3 | 6) // 1000
    except OSError:
        return 0


def _wake_punctually() -> None:
    """Linux lets this thread's waits run 50 µs over, which is long enough for a sample to slip to another function."""
    try:
        with open(f"/proc/{os.readlink('/proc/thread-self').rpartition('/')[2]}/timerslack_ns", "wb") as file:
            file.write(b"1")
    except OSError:
        pass


class _CallCounter:
    """Counting slows every call, so it has runs of its own."""

    def __init__(self) -> None:
        import threading

        self._journal = _SampleLog()
        self._counts = memoryview(_new_map(f"{self._journal.name}.counts", 8 * _MOST_COUNTED)).cast("Q")
        threading.settrace(self._count)
        sys.settrace(self._count)

    def stop(self) -> None:
        sys.settrace(None)

    def _count(self, frame: FrameType, _event: str, _argument: object) -> None:
        code = frame.f_code
        if not code.co_flags & _SUSPENDS or _just_entered(frame):
            number = self._journal.number_of(code)
            if number < _MOST_COUNTED:
                self._counts[number] += 1


_active: list[_Sampler | _CallCounter] = []


def _start() -> None:
    _active.clear()
    try:
        _active.append(_CallCounter() if os.path.exists(os.path.join(_FOLDER, "count-calls")) else _Sampler())
    except (OSError, RuntimeError):  # no room for a file or a thread
        pass


def _stop() -> None:
    while _active:
        _active.pop().stop()


def _excuse_the_thread() -> None:
    """Since 3.12, `fork` warns of any second thread."""
    if sys.version_info >= (3, 12):
        import warnings

        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)


if __name__ == "pawl_startup":
    atexit.register(_stop)
    os.register_at_fork(before=_excuse_the_thread, after_in_child=_start)
    _start()
