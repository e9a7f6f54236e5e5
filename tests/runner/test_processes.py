import os
import shlex
import signal
import subprocess
import sys

import pytest

from pawlbot.errors import PawlError
from pawlbot.runner.cancelling import Cancelled, OutOfTime
from pawlbot.runner.process import MAX_LOG_BYTES, ShellCommand
from pawlbot.runner.session import open_session
from tests.support.processes import lines_of, still_running, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to a subreaper")

# A plain child, an orphan in its own session with an empty environment, and a child that ignores SIGTERM.
ESCAPEES = """
sleep 300 & echo $! >> pids
(env -i setsid sh -c 'echo $$ >> pids; exec sleep 300' &)
sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 300' &
until [ $(wc -l < pids) -eq 3 ]; do sleep 0.01; done
"""


def shell(folder, text, **options):
    return ShellCommand(text, folder, {"PATH": os.environ["PATH"]}, "test", **options)


@pytest.fixture
def session(tmp_path):
    with open_session(tmp_path / "logs") as opened:
        yield opened


@pytest.mark.parametrize("status", [0, 3])
def test_every_descendant_ends_and_nothing_else(session, tmp_path, status):
    with subprocess.Popen(["sleep", "300"]) as bystander:
        try:
            finished = session.run(shell(tmp_path, f"{ESCAPEES}exit {status}"), 90)
            assert bystander.poll() is None
        finally:
            bystander.kill()
    assert finished.status == status
    assert len(lines_of(tmp_path / "pids")) == 3
    assert still_running(tmp_path / "pids") == []


def test_a_command_leads_its_own_session_on_a_python_whose_posix_spawn_cannot(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import os\nos.posix_spawn = os.posix_spawnp = None\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with open_session(tmp_path / "logs") as session:
        assert session.run(shell(tmp_path, "test $(cut -d ' ' -f 6 /proc/$$/stat) = $$"), 90).ok


def test_a_command_that_hangs_times_out_and_the_next_one_runs(session, tmp_path):
    assert session.run(shell(tmp_path, "sleep 300"), 0.1).timed_out
    assert session.run(shell(tmp_path, "echo fine"), 90).excerpt == "fine"


def test_stopping_one_command_spares_the_orphans_of_another(session, tmp_path):
    server = session.start(shell(tmp_path, "(setsid sleep 300 & echo $! > pids)"))
    assert server.wait(90)
    session.run(shell(tmp_path, "sleep 300 &"), 90)
    assert still_running(tmp_path / "pids")
    session.stop(server)
    assert still_running(tmp_path / "pids") == []


def test_a_signal_ends_the_tree_and_clean_up_commands_still_run(session, tmp_path):
    with pytest.raises(Cancelled):
        session.run(shell(tmp_path, f"{ESCAPEES}kill -TERM {os.getpid()}; sleep 300"), 90)
    assert session.run_regardless(shell(tmp_path, "true"), 90).ok
    wait_until(lambda: not still_running(tmp_path / "pids"))
    with pytest.raises(Cancelled):
        session.run(shell(tmp_path, "true"), 90)


def test_a_signal_to_every_process_is_a_cancel_and_no_failure(session, tmp_path):
    with pytest.raises(Cancelled):
        session.run(shell(tmp_path, f"kill -TERM {os.getpid()} $PPID $$"), 90)


def test_the_tree_ends_even_when_pawl_is_killed(tmp_path):
    script = (
        "import os, sys, pathlib; from pawlbot.runner.session import *\n"
        "with open_session() as s: s.run(ShellCommand(sys.argv[1], pathlib.Path.cwd(), os.environ, 'x'), 300)"
    )
    with subprocess.Popen([sys.executable, "-c", script, f"{ESCAPEES}sleep 300"], cwd=tmp_path) as pawl:
        wait_until(lambda: len(lines_of(tmp_path / "pids")) == 3)
        pawl.send_signal(signal.SIGKILL)
    wait_until(lambda: not still_running(tmp_path / "pids"))


def test_the_time_limit_is_not_the_commands_time_out(session, tmp_path):
    with pytest.raises(OutOfTime), session.within(0.1):
        session.run(shell(tmp_path, "sleep 300"), 90)
    assert session.run(shell(tmp_path, "true"), 90).ok


def test_a_flood_of_output_is_capped_and_keeps_its_end(session, tmp_path):
    finished = session.run(shell(tmp_path, "echo first; yes flood | head -c 12000000; echo last"), 90)
    assert finished.ok
    assert finished.truncated
    assert finished.log.stat().st_size < MAX_LOG_BYTES + 70_000
    assert finished.log.read_text().startswith("first\n")
    assert finished.excerpt.endswith("last")


def test_standard_output_can_go_to_a_file_of_its_own(session, tmp_path):
    finished = session.run(shell(tmp_path, "cat; echo out; echo err >&2", stdout=tmp_path / "out"), 90)
    assert ((tmp_path / "out").read_text(), finished.log.read_text()) == ("out\n", "err\n")


def test_a_script_stops_at_its_first_failing_line(session, tmp_path):
    assert session.run(shell(tmp_path, "false\necho carried on"), 90).status == 1


def test_a_large_command_in_other_scripts_arrives_whole(session, tmp_path):
    text = "速度" * 15_000
    session.run(shell(tmp_path, f"printf %s {shlex.quote(text)} > echoed"), 90)
    assert (tmp_path / "echoed").read_text() == text


def test_a_command_that_cannot_start_is_a_clear_error(session, tmp_path):
    with pytest.raises(PawlError, match=r"Cannot start a command.*No such file"):
        session.run(shell(tmp_path / "absent", "true"), 90)
    assert session.run(shell(tmp_path, "true"), 90).ok


def test_usage_counts_every_descendant_while_it_runs_and_once_it_has_ended(session, tmp_path):
    (tmp_path / "hold.py").write_text(
        "import time\nheld = b'x' * 60_000_000\nwhile time.process_time() < 0.1: pass\n"
        "print(file=open('ready', 'a'), flush=True)\ntime.sleep(300)\n"
    )
    hold = f"{shlex.quote(sys.executable)} hold.py"
    process = session.start(shell(tmp_path, f"({hold} &); exec {hold}"))
    wait_until(lambda: len(lines_of(tmp_path / "ready")) == 2)
    for usage in (process.usage(), session.stop(process).usage):
        assert usage.cpu_seconds >= 0.16 and 120e6 < usage.peak_bytes < 200e6
