"""Rules about the Python packages that a project depends on."""
