"""Other work on the same code: on the base branch, or in open pull requests."""
