"""Every feature's settings."""
