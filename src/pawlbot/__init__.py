"""Pawl measures what a pull request does to a project's code, behaviour and speed."""

__version__ = "0.1.0"
