"""The ratchet: judging a change's metrics, its policy and the baseline file."""
