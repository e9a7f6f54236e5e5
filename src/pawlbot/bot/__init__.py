"""The GitHub bot. It parses a pull request's code and never runs it."""
