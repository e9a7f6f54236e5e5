"""Programs and files that `.ci/run` installs. Without them a test skips, except in CI, where it fails."""

import os
import shutil
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"


def missing(what):
    reason = f"needs {what}, which .ci/run installs"
    if os.environ.get("PAWL_REQUIRE_EXTRAS"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def need_program(name):
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [TOOLS / "conda/bin", Path(sys.executable).parent, *postgresql, os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or missing(f"the program `{name}`")


def need_file(name):
    return TOOLS / name if (TOOLS / name).exists() else missing(f".tools/{name}")
