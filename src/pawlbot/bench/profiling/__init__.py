"""Profiled pairs, which say why a benchmark got slower. They never count towards a verdict."""

from pawlbot.bench.profiling.explaining import Explanation, profile_commits

__all__ = ["Explanation", "profile_commits"]
