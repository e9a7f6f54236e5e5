"""Settings of the test run that spare every test some time, and change no outcome."""

import compileall
import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import pawlbot

_MEMORY = Path("/dev/shm")
_LEAST_FREE_BYTES = 4 << 30


def pytest_configure(config):
    # Container images often set PYTHONDONTWRITEBYTECODE, and each of the tests' processes would compile Pawl again.
    compileall.compile_dir(pawlbot.__path__[0], quiet=2)
    sys.dont_write_bytecode = False
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, in every process that loads NumPy
    gc.set_threshold(100_000)
    if "TMPDIR" not in os.environ and _has_room_in_memory():
        _keep_files_in_memory(config)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since the tests of the server mostly wait."""
    return (yield) + 1


def _has_room_in_memory():
    if not os.access(_MEMORY, os.W_OK):
        return False
    disk = os.statvfs(_MEMORY)
    return disk.f_bavail * disk.f_frsize >= _LEAST_FREE_BYTES and not disk.f_flag & os.ST_NOEXEC


def _keep_files_in_memory(config):
    """Tests make and delete a great many small files, and some disks wait on each. Set TMPDIR to keep them."""
    folder = Path(tempfile.mkdtemp(prefix="tests-", dir=_MEMORY))
    folder.chmod(0o711)  # PostgreSQL may run as another user
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
