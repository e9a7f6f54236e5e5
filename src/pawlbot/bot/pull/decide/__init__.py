"""From a snapshot to actions. Nothing in this package does I/O or reads a clock. Start at `steps`."""
