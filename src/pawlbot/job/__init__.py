"""The runner job's entry point."""
