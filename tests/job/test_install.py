"""The Actions' installation script, with stand-ins for interpreters that it meets on runners."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Like setup-python's builds on a self-hosted runner, it starts only if it is told where its library is.
RELOCATED = """#!/usr/bin/env bash
[[ $LD_LIBRARY_PATH == "{home}/lib"* ]] || {{ echo "error while loading shared libraries" >&2; exit 127; }}
if [ "$2" = venv ]; then mkdir -p "$3/bin"; ln -s "$0" "$3/bin/python"; ln -s "$0" "$3/bin/pip"; fi
echo "$LD_LIBRARY_PATH"
"""
# A real Python, whose pip only says what it was asked. It installs a uv that does the same.
WITHOUT_AN_INDEX = """#!/usr/bin/env bash
case "$*" in
"-m pip config list") echo "SETTINGS" ;;
*--target*) uv=$RUNNER_TEMP/pawl-venv-short/uv/bin/uv; mkdir -p "$(dirname "$uv")"
  printf '#!/bin/sh\\necho "uv $*"; exit STATUS' >"$uv"; chmod +x "$uv" ;;
"-m pip"*) shift; echo "$*" ;;
*) exec "REAL" "$@" ;;
esac
"""


@pytest.fixture
def install(tmp_path):
    def install(script, *arguments):
        python = tmp_path / "tool cache/bin/python"
        python.parent.mkdir(parents=True)
        python.write_text(script.format(home=python.parents[1]))
        python.chmod(0o755)
        env = {"PATH": os.environ["PATH"], "PYTHON": python, "LD_LIBRARY_PATH": "/cuda", "RUNNER_TEMP": tmp_path}
        env["GITHUB_OUTPUT"] = tmp_path / "output"
        return subprocess.run([ROOT / "bot/install-pawl", *arguments], env=env, capture_output=True, text=True)

    return install


def test_later_steps_can_start_a_python_that_does_not_find_its_own_library(install, tmp_path):
    done = install(RELOCATED)
    assert done.returncode == 0, done.stderr
    python = (tmp_path / "output").read_text().splitlines()[0].removeprefix("python=")
    found = subprocess.check_output([python], env={"PATH": os.environ["PATH"]}, text=True)
    assert found == f"{tmp_path}/tool cache/lib:/cuda\n"


def test_why_a_python_is_unusable_is_shown(install):
    done = install("#!/bin/sh\necho 'No module named ensurepip' >&2; exit 1")
    assert (done.returncode, "bin/python: No module named ensurepip" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("settings", "uv_status", "installers"),
    [("global.cert='x'", "0", ["uv"]), ("", "1", ["uv", "pip"]), (":env:.index-url='x'", "0", ["pip"])],
    ids=["uv", "uv fails", "pip has an index of its own"],
)
def test_a_short_list_is_installed_with_the_pins(install, tmp_path, settings, uv_status, installers):
    script = WITHOUT_AN_INDEX.replace("SETTINGS", settings).replace("STATUS", uv_status).replace("REAL", sys.executable)
    done = install(script, ROOT / "gate/packages.txt")
    asked = done.stdout.splitlines()
    assert (done.returncode, [line.split()[0] for line in asked]) == (0, installers), done.stderr
    wanted = f"--constraint constraints.txt --requirement {ROOT.resolve()}/gate/packages.txt"
    assert all(line.endswith(wanted) for line in asked)
    found = subprocess.check_output([tmp_path / "pawl-python", "-Ic", "import pawlbot; print(pawlbot.__file__)"])
    assert found.decode() == f"{ROOT}/src/pawlbot/__init__.py\n"


def test_the_image_installs_the_pinned_versions():
    recipe = (ROOT / "bot/Dockerfile").read_text()
    assert "--constraint /source/constraints.txt" in recipe and "constraints.txt README.md LICENSE /source/" in recipe
    assert "!constraints.txt\n" in (ROOT / "bot/Dockerfile.dockerignore").read_text()
