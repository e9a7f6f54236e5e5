"""Tests and probes, run on both sides of a change."""
