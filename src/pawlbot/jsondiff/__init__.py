"""The difference between two JSON records."""
