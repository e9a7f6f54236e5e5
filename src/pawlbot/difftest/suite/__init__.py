"""The project's test suite, run on both sides. Tools would take a folder called `tests` for Pawl's own tests."""
