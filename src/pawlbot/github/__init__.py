"""GitHub's API, its events and App authentication."""
