"""Waiting for what other processes do."""

import time

import psutil


def wait_until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.02)


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


def still_running(pid_file):
    """Those of the file's process ids, one a line, that are alive."""
    alive = []
    for pid in map(int, lines_of(pid_file)):
        try:
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                alive.append(pid)
        except psutil.NoSuchProcess:
            pass
    return alive
