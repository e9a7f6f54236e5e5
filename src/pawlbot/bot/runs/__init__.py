"""Runs on a runner, from the request to the result. Their subject need not be a pull request."""
