"""Copied as `sitecustomize.py`, which the runner's own hook imports as each Python starts."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

if __name__ == "sitecustomize":
    sys.path.remove(str(Path(__file__).parent))
    import_module("pawl_coverage").start()
    if "PAWL_CALLS_PLAN" in os.environ:
        import_module("pawl_calls").start()
    # This module hides the environment's own.
    hiding = sys.modules.pop(__name__)
    with suppress(ImportError):
        import_module(__name__)
    sys.modules.setdefault(__name__, hiding)
