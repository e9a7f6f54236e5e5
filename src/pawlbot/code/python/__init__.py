"""Everything that is particular to Python."""
