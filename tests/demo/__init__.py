"""What `scripts/demo` runs. It lives beside the fake GitHub, which it needs."""
