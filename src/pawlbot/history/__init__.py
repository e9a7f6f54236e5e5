"""The speed of a branch over time: marks, records and bisecting."""
