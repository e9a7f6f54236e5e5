"""Watching the default branch: its runs, the signed records on `pawl/history`, and the issues for regressions."""
