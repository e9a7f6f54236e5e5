"""Data-only results, a module per feature."""
