"""Paired benchmarks: result formats, sampling and the decision rule."""
