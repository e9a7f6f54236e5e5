"""Explore rounds and their ledgers."""
