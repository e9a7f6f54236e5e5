"""The reports of `pawl bench`."""

from pawlbot.report.bench.comment import document

__all__ = ["document"]
