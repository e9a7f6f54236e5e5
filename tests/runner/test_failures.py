"""A run that failed is never taken for a fast one, and is blamed on what caused it."""

import json
import subprocess
import sys

import pytest

from tests.support.benchmarks import bench, classed, config
from tests.support.extras import missing, need_program


@pytest.mark.parametrize("command", ["sh b.sh | tee log", "sh b.sh; echo done", "sh b.sh 2>&1 | cat | cat"])
def test_a_crash_is_not_hidden_by_the_rest_of_the_command(repo, command):
    repo.change({"pawl.toml": config("warmup = 0", command=command), "b.sh": "sleep 0.01"}, {"b.sh": "exit 3"})
    status, benchmark = bench(repo)
    assert (status, classed(benchmark)) == (1, ("head", "run", "exit", "change"))


def test_a_command_with_a_pipe_is_read_as_before_and_all_of_a_teardown_runs(repo, tmp_path):
    teardown = f"teardown = 'false; touch {tmp_path}/torn-down'"
    command = f"echo 'a\\tb' {{c,d}} | cat > {tmp_path}/printed; exit 1"
    repo.change({"pawl.toml": config(teardown, command=command)}, {"a": "1"})
    bench(repo)
    expected = subprocess.run(["/bin/sh", "-c", "echo 'a\\tb' {c,d}"], capture_output=True, text=True).stdout
    assert (tmp_path / "printed").read_text() == expected
    assert (tmp_path / "torn-down").exists()


def test_a_pipe_that_is_closed_early_says_so(repo):
    repo.change({"pawl.toml": config(command="yes | head -1")}, {"a": "1"})
    assert "such as `head`" in bench(repo)[1]["failure"]["message"]


@pytest.mark.parametrize("fill", ["cat /dev/zero > big 2>/dev/null || true", "cat /dev/zero > big; rm big; exit 1"])
def test_a_disk_that_the_head_fills_is_not_the_bases_failure(repo, tmp_path, fill):
    files = {"pawl.toml": config(command="sh b.sh"), "b.sh": "head -c 9000 /dev/zero >> small 2>/dev/null"}
    repo.change(files, {"b.sh": fill})
    (small := tmp_path / "small").mkdir()
    mount = f'mount -t tmpfs -o size=8m none {small} && "$@"'
    on_a_small_disk = [need_program("unshare"), "-rm", "sh", "-c", mount, "sh"]
    if subprocess.run([*on_a_small_disk, "true"]).returncode:
        missing("permission to mount a small disk")
    command = ["env", f"PAWL_CACHE_DIR={small}", sys.executable, "-m", "pawlbot", "bench", "--format", "json"]
    done = subprocess.run([*on_a_small_disk, *command], cwd=repo.path, capture_output=True, text=True)
    [benchmark] = json.loads(done.stdout)["benchmarks"]
    side, _, error, cause = classed(benchmark)
    assert (done.returncode, error, cause) == (2, "disk-full", "environment") and side != "base"
