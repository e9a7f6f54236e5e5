"""`pawl doctor`: checks of an installation, one module for each topic."""
