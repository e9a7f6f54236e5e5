"""Copied as the start-up module that the runner's own hook imports as each Python starts."""

import os
from importlib import import_module

if __name__ == "pawl_startup":
    import_module("pawl_coverage").start()
    if "PAWL_CALLS_PLAN" in os.environ:
        import_module("pawl_calls").start()
