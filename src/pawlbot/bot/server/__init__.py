"""`pawl serve`: webhook intake, the inboxes, their jobs and the sweep."""
