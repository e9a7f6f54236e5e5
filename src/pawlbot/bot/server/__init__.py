"""`pawl serve`: webhook intake, the inboxes, worker processes and the sweep."""
