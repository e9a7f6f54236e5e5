"""The reports of `pawl profile diff`, and the parts that a benchmark's report and a regression's issue embed."""

from pawlbot.report.profile.comment import document

__all__ = ["document"]
