"""GitHub's API and App authentication."""
