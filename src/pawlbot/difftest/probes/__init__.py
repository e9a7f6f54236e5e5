"""Probes: commands whose output is compared between the sides."""
