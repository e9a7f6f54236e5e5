"""The baseline file, and a whole tree measured against it."""
