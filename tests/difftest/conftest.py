import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="module")
def _this_python():
    """`python` is the one that runs these tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        patch.delenv("VIRTUAL_ENV", raising=False)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or every start would compile the hooks again
        yield
