"""Modules that are copied into the measured Python. They import nothing of Pawl's, and run on Python 3.8 and newer."""
