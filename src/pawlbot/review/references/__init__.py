"""Code and documentation that rely on what a change removed or reshaped."""
