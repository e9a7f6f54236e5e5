"""One look at one pull request: take a snapshot, plan without I/O, then act."""
