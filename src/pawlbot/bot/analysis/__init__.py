"""Everything that reads a repository's content. It runs off the event loop, and never calls GitHub."""
