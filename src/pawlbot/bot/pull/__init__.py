"""One look at a pull request: `read` takes a snapshot, `decide` turns it into actions, and `act` carries them out."""
