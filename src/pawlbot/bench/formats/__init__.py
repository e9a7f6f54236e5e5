"""Reading the numbers, and nothing else, from the file that a run wrote."""

from pawlbot.bench.formats.file import read_output, read_results
from pawlbot.bench.formats.records import ResultError

__all__ = ["ResultError", "read_output", "read_results"]
