"""What a Python module defines and uses, and which definition a name means."""
