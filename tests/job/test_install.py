"""The Actions' installation script, with stand-ins for interpreters that it meets on runners."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Like setup-python's builds on a self-hosted runner, it starts only if it is told where its library is.
RELOCATED = """#!/usr/bin/env bash
[[ $LD_LIBRARY_PATH == "{home}/lib"* ]] || {{ echo "error while loading shared libraries" >&2; exit 127; }}
if [ "$2" = venv ]; then mkdir -p "$3/bin"; ln -s "$0" "$3/bin/python"; ln -s "$0" "$3/bin/pip"; fi
echo "$LD_LIBRARY_PATH"
"""


@pytest.fixture
def install(tmp_path):
    def install(script):
        python = tmp_path / "tool cache/bin/python"
        python.parent.mkdir(parents=True)
        python.write_text(script.format(home=python.parents[1]))
        python.chmod(0o755)
        env = {"PATH": os.environ["PATH"], "PYTHON": python, "LD_LIBRARY_PATH": "/cuda", "RUNNER_TEMP": tmp_path}
        env["GITHUB_OUTPUT"] = tmp_path / "output"
        return subprocess.run([ROOT / "bot/install-pawl"], env=env, capture_output=True, text=True)

    return install


def test_later_steps_can_start_a_python_that_does_not_find_its_own_library(install, tmp_path):
    done = install(RELOCATED)
    assert done.returncode == 0, done.stderr
    python = (tmp_path / "output").read_text().removeprefix("python=").strip()
    found = subprocess.check_output([python], env={"PATH": os.environ["PATH"]}, text=True)
    assert found == f"{tmp_path}/tool cache/lib:/cuda\n"


def test_why_a_python_is_unusable_is_shown(install):
    done = install("#!/bin/sh\necho 'No module named ensurepip' >&2; exit 1")
    assert (done.returncode, "bin/python: No module named ensurepip" in done.stderr) == (2, True)


def test_the_image_installs_the_pinned_versions():
    recipe = (ROOT / "bot/Dockerfile").read_text()
    assert "--constraint /source/constraints.txt" in recipe and "constraints.txt README.md LICENSE /source/" in recipe
    assert "!constraints.txt\n" in (ROOT / "bot/Dockerfile.dockerignore").read_text()
