"""The reports of `pawl history`."""

from pawlbot.report.history.night import document

__all__ = ["document"]
