"""Where the time goes: reading profiles, and the difference between two sides."""
