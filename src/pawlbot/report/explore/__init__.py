"""The reports of `pawl explore`."""

from pawlbot.report.explore.comment import document

__all__ = ["document"]
