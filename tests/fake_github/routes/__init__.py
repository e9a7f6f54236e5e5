"""One module for each part of GitHub's API. The server imports them all."""
