"""Facts about Python source, their cache, and matching units across revisions."""
