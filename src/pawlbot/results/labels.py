"""The labels that waive findings. Those that start runs are in `runs.RUN_KINDS`."""

BASELINE_RAISE = "baseline-raise"
SIZE_EXCEPTION = "size-exception"
WAIVER_LABELS = (BASELINE_RAISE, SIZE_EXCEPTION)
