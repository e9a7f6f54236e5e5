"""The Python sampler, in real processes that a checkout starts."""

import os
import re
import sys
from collections import Counter
from pathlib import Path
from textwrap import dedent

import pytest

from pawlbot.git.repository import open_repository
from pawlbot.profiles.formats.folded import read_stacks
from pawlbot.profiles.sampling.recording import PythonRecording, folded
from pawlbot.profiles.sampling.records import SampledFunction, SourceNames, ThreadState, Tick
from pawlbot.profiles.sampling.timeline import LoadWindow, divide_time
from pawlbot.runner.checkout import Checkout, Recipe
from pawlbot.runner.session import open_session

# Others can be named, separated by spaces.
PYTHONS = os.environ.get("TEST_PYTHONS", sys.executable).split()
PRELUDE = """
import os, sys, time

def cause():
    time.sleep(0.25)

"""


@pytest.fixture(params=PYTHONS, ids=lambda python: Path(python).parents[1].name)
def record(repo, request):
    def run(program, *, counting=False, sampled=True):
        commit = repo.commit({"main.py": PRELUDE + dedent(program)})
        with open_repository(repo.path) as repository, open_session() as session:
            checkout = Checkout(session, repository, "head", commit, Recipe())
            recording = PythonRecording(session.new_folder(), SourceNames(checkout.root), counting=counting)
            startup = recording.folder if sampled else None
            finished = session.run(checkout.command(f"exec {request.param} main.py", "run", startup=startup), 60)
            found = recording.calls() if counting else recording.spent().microseconds
            return finished.status, finished.log.read_text(), found

    return run


def by_function(stacks):
    """Time by the project's innermost function. The top of a script has the imports, which a busy machine draws out."""
    spent = Counter()
    for stack, time in stacks.items():
        own = [function.name for function in stack if function.is_the_projects]
        if own and own[-1] != "<module>":
            spent[own[-1]] += time
    return spent


PLACES = {
    "a pool's worker, beside idle ones and a heartbeat": """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        def heartbeat():
            while True:
                time.sleep(0.01)
        def bystander():
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(time.sleep, [0] * 8))
                pool.submit(cause).result()
        threading.Thread(target=heartbeat, daemon=True).start()
        bystander()
        """,
    "a daemon that is joined, beside one that beats": """
        import threading
        def heartbeat():
            while True:
                time.sleep(0.01)
        worker = threading.Thread(target=cause, daemon=True)
        worker.start(), time.sleep(0.02), threading.Thread(target=heartbeat, daemon=True).start(), worker.join()
        """,
    "a wait for another program and a pause, beside a heartbeat": """
        import subprocess, threading
        def heartbeat():
            while True:
                time.sleep(0.01)
        def cause():
            subprocess.run(["sleep", "0.1"]), threading.Event().wait(0.15)
        threading.Thread(target=heartbeat, daemon=True).start()
        cause()
        """,
    "a daemon that loads batches without end": """
        import queue, threading
        batches = queue.Queue()
        def load():
            while True:
                batches.put(cause())
        def bystander():
            batches.get(), time.sleep(0.01)
        threading.Thread(target=load, daemon=True).start()
        bystander()
        """,
    "a task": """
        import asyncio
        async def cause():
            await asyncio.sleep(0.25)
        async def bystander():
            await asyncio.gather(cause())
        asyncio.run(bystander())
        """,
    "a C call that keeps the GIL while it blocks": """
        import ctypes
        libc = ctypes.PyDLL(None)
        def cause():
            libc.usleep(50000)
        def bystander():
            time.sleep(0.005)
        for _ in range(5):
            cause(), bystander()
        """,
    "a loop before a call that frees the GIL": """
        def cause():
            for _ in range(20000):
                pass
        def bystander():
            os.getcwd()
        for _ in range(400):
            cause(), bystander()
        """,
    "a forked child that leaves by os._exit": """
        import multiprocessing
        def bystander():
            child = multiprocessing.get_context("fork").Process(target=cause)
            child.start(), child.join()
        bystander()
        """,
    "a spawned child": """
        import multiprocessing
        if __name__ == "__main__":
            child = multiprocessing.get_context("spawn").Process(target=cause)
            child.start(), child.join()
        """,
    "what ran before an exec": "cause(), os.execvp('true', ['true'])",
    "what an exec started": "cause() if sys.argv[1:] else os.execv(sys.executable, [sys.executable, 'main.py', '2'])",
    "a process that is killed": "cause(), os.kill(os.getpid(), 9)",
}


@pytest.mark.parametrize("place", PLACES)
def test_the_time_goes_to_its_cause(record, place):
    _, output, stacks = record(PLACES[place])
    spent = by_function(stacks)
    assert output == ""
    assert spent["cause"] > spent.total() / 2, spent


def test_the_program_sees_no_difference(record):
    program = """
        import ctypes, gc, signal, threading
        rang = []
        signal.signal(signal.SIGALRM, lambda *_: rang.append("alarm"))
        print(signal.getitimer(signal.ITIMER_PROF), signal.getsignal(signal.SIGPROF), signal.getsignal(signal.SIGTERM))
        print("not interrupted:", ctypes.CDLL(None).usleep(30000))
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        while not rang:
            time.sleep(0.01)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)  # fatal if another thread can take it
        time.sleep(0.01)
        print(rang, signal.sigwait([signal.SIGUSR1]), threading.active_count(), gc.isenabled())
        gc.disable(), sys.setswitchinterval(0.5), os.closerange(3, 99), time.sleep(0.02)
        print(gc.isenabled(), sys.getswitchinterval(), "pawl-startup" in str(sys.path), flush=True)
        os.wait() if os.fork() else os._exit(0)
        sys.exit(7)
        """
    status, output, stacks = record(program)
    assert stacks
    assert (status, output) == record(program, sampled=False)[:2]
    assert (status, "not interrupted: 0" in output) == (7, True)


def test_the_sampler_sets_off_no_collection_while_it_reads_a_stack(record):
    """A finalizer lets the program's thread go on, and Python 3.11 then crashes on the frame that it has left."""
    program = """
        import _thread, gc
        def collecting(phase, _):
            if _thread.get_ident() != main:
                time.sleep(0.002)
        def down(depth):
            return down(depth - 1) if depth else sum(range(20000))
        main = _thread.get_ident()
        gc.callbacks.append(collecting), gc.set_threshold(60)
        for round in range(900):
            down(round % 150)
        """
    assert record(program)[:2] == (0, "")


def test_calls_are_counted_exactly_in_threads_and_children(record):
    program = """
        import threading
        def counted():
            yield 1
            yield 2
        def work():
            for _ in range(100):
                list(counted())
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        os.wait() if os.fork() else (work(), os._exit(0))
        """
    calls = record(program, counting=True)[2]
    assert {function.name: count for function, count in calls.items() if function.path == "main.py"} == {
        "<module>": 1,
        "work": 2,
        "counted": 200,
    }


def test_a_file_has_one_name_on_both_sides(tmp_path):
    (tmp_path / "src/mine").mkdir(parents=True)
    (tmp_path / "src/mine/a.py").touch()
    names = SourceNames(tmp_path, [tmp_path / "src"])
    expected = {
        "run.py": "benchmarks/run.py",
        f"{tmp_path}/.venv/lib/python3.9/site-packages/torch/x.py": "site-packages/torch/x.py",
        f"{tmp_path}/.venv/lib/python3.9/site-packages/mine/a.py": "src/mine/a.py",
        "/opt/python/lib/json/decoder.py": "<stdlib>/json/decoder.py",
        "<frozen importlib._bootstrap>": "<stdlib>/importlib/_bootstrap.py",
        "/cache/of/one/side/kernel.py": "<elsewhere>/kernel.py",
    }
    assert {file: names.of(file, f"{tmp_path}/benchmarks", "/opt/python/lib") for file in expected} == expected


def test_every_line_of_the_raw_profile_ends_in_a_count_as_speedscope_requires():
    text = folded({(SampledFunction("main", "app.py", 1),): 1500.4}, tick=1000)
    assert re.fullmatch(r"(.+ \d+\n){2}", text)
    assert list(read_stacks(text.splitlines()).sources["python"].own.values()) == [0.0015]


def doing(name, load=1.0, presence=1.0):
    return ThreadState((SampledFunction(name, "app.py", 1),), 0, load, presence)


def divided(changes, windows=None):
    spent = divide_time([Tick(ms * 1000, each) for ms, each in changes.items()], windows)
    return {stack[-1].name: round(time / 1000) for stack, time in spent.microseconds.items()}


def test_each_moment_is_counted_once_and_queueing_for_a_cpu_not_at_all():
    changes = {
        10: {"a": doing("left"), "b": doing("right"), "c": doing("asleep", 0)},
        110: {"a": None, "b": doing("right", presence=0.1)},
        210: {"b": None},
        240: {"c": None},
    }
    assert divided(changes) == {"left": 50, "right": 60, "asleep": 30}


def test_a_server_counts_only_under_load_and_not_where_it_idles():
    changes = {
        10: {"a": doing("boot")},
        500: {"a": doing("poll")},
        1100: {"a": doing("handle", 0)},
        1200: {"a": doing("poll")},
        1400: {"a": doing("shut_down")},
        1500: {"a": None},
    }
    assert divided(changes, [LoadWindow(1_000_000, 1_300_000)]) == {"handle": 100}


def test_pawls_hook_is_left_out_and_the_users_own_is_not(record, tmp_path, monkeypatch):
    (hooks := tmp_path / "hooks").mkdir()
    (hooks / "sitecustomize.py").write_text("import time\ndef prepare():\n    time.sleep(0.25)\nprepare()\n")
    monkeypatch.setenv("PYTHONPATH", str(hooks))
    *_, stacks = record("")
    in_hooks = {function.name for stack in stacks for function in stack if function.path.endswith("sitecustomize.py")}
    assert in_hooks == {"<module>", "prepare"}
