"""A description's claims, checked against the change."""
