import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _this_python(monkeypatch):
    """`python` is the one that runs these tests, and its pytest starts without the plugins installed beside it."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or every start would compile the hooks again
