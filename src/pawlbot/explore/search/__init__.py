"""The search: trials of variants on a growing stack, and its confirmation."""
