"""The differential review: what a change claims against what it does."""
